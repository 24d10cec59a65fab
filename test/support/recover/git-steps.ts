// Ordinary uses of git. None of them discards work: one that meets a conflict is aborted.

import path from "node:path";
import { Checkout, chosen, STORE } from "./checkout.ts";
import { doWork } from "./writes.ts";

export const PRUNE =
  "git reflog expire --expire=now HEAD $(git for-each-ref --format='%(refname)' refs/heads) && git gc -q --prune=now";

function otherBranch(checkout, pick) {
  const branches = checkout.askGit("branch --format=%(HEAD)%(refname:short)");
  return chosen(
    branches.filter((line) => !line.startsWith("*")),
    pick,
  )?.trim();
}

/** git protects an uncommitted edit, but it silently writes a deleted file again. That would discard the deletion. */
function wouldDiscardDeletion(checkout, range) {
  const deleted = checkout.askGit("diff --name-only --no-renames --diff-filter=D HEAD");
  if (deleted.length === 0) return false;
  return checkout.askGit(`diff --name-only --no-renames ${range}`).some((file) => deleted.includes(file));
}

/** Aborting a merge or a revert may also reset other uncommitted changes, so these start from a clean tree. */
function runOrAbort(checkout, verb, words) {
  checkout.commitAll();
  if (!checkout.sh(`git ${verb} ${words}`).isDone) checkout.sh(`git ${verb} --abort`);
}

/** Returns whether there was anything to stash. */
export function stash(checkout, flags) {
  const before = checkout.askGit("stash list").length;
  checkout.sh(`git stash -q ${flags}`.trim());
  return checkout.askGit("stash list").length > before;
}

/** After a conflict git keeps the stash, so clearing the tree loses nothing. */
function popStash(checkout) {
  if (checkout.askGit("stash list").length === 0) return;
  checkout.commitAll();
  if (!checkout.sh("git stash pop -q").isDone) checkout.mustRun("git reset -q --hard && git clean -qfd");
}

export function addWorktree(checkout, isOnBranch) {
  const name = checkout.newName("w");
  checkout.mustRun(`git worktree add -q ${isOnBranch ? `-b ${name}` : "--detach"} ../${name} HEAD`);
  return new Checkout(path.join(checkout.root, "..", name), checkout.shared);
}

export const GIT_STEPS = {
  commit: { weight: 4, run: (checkout) => checkout.commitAll() },
  commitTasks: {
    run(checkout) {
      if (checkout.askGit(`status --porcelain ${STORE}/tasks`).length === 0) return;
      checkout.sh(`git add -A ${STORE}/tasks && git commit -qm ${checkout.newName("c")}`);
    },
  },
  stage: { run: (checkout) => checkout.mustRun("git add -A") },
  newBranch: { weight: 2, run: (checkout) => checkout.mustRun(`git switch -qc ${checkout.newName("b")}`) },
  workOnBranch: {
    weight: 3,
    run(checkout, { work }) {
      checkout.mustRun(`git switch -qc ${checkout.newName("b")}`);
      doWork(checkout, work);
      checkout.commitAll();
      checkout.mustRun("git switch -q -");
    },
  },
  switch: {
    weight: 4,
    run(checkout, { pick }) {
      const branch = otherBranch(checkout, pick);
      if (branch && !wouldDiscardDeletion(checkout, `HEAD ${branch}`)) checkout.sh(`git switch -q ${branch}`);
    },
  },
  fastForward: {
    run(checkout, { pick }) {
      const branch = otherBranch(checkout, pick);
      if (branch && !wouldDiscardDeletion(checkout, `HEAD ${branch}`)) checkout.sh(`git merge -q --ff-only ${branch}`);
    },
  },
  merge: {
    weight: 3,
    run(checkout, { pick }) {
      const branch = otherBranch(checkout, pick);
      if (branch) runOrAbort(checkout, "merge", `-q --no-edit ${branch}`);
    },
  },
  rebase: {
    weight: 3,
    run(checkout, { pick }) {
      const branch = otherBranch(checkout, pick);
      if (branch) runOrAbort(checkout, "rebase", `-q ${branch}`);
    },
  },
  revert: {
    weight: 3,
    run(checkout, { pick }) {
      checkout.commitAll();
      const commits = checkout.askGit("log -2 --min-parents=1 --max-parents=1 --format=%H");
      if (commits.length === 0) return;
      const [name] = checkout.askGit(`name-rev --name-only --refs=refs/heads/* ${chosen(commits, pick)}`);
      runOrAbort(checkout, "revert", `--no-edit ${name}`);
    },
  },
  stash: { weight: 2, run: (checkout, { value }) => stash(checkout, chosen(["", "-u"], value)) },
  pop: { weight: 2, run: popStash },
  workUnderStash: {
    run(checkout, { work }) {
      if (!stash(checkout, "-u")) return;
      doWork(checkout, work);
      popStash(checkout);
    },
  },
  prune: { weight: 2, run: (checkout) => checkout.mustRun(PRUNE) },
  leaveWorkInWorktree: { run: (checkout, { work }) => doWork(addWorktree(checkout, true), work) },
  commitInWorktree: {
    weight: 2,
    run(checkout, { work }) {
      const other = addWorktree(checkout, true);
      doWork(other, work);
      other.commitAll();
      // Removing a worktree also removes its ignored files.
      const isAllCommitted = Object.keys(other.readStore()).length === other.askGit(`ls-files ${STORE}`).length;
      if (isAllCommitted) checkout.mustRun(`git worktree remove ../${path.basename(other.root)}`);
    },
  },
};
