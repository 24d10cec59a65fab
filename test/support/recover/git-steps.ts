// Ordinary uses of git. None of them discards uncommitted work: one that meets a conflict is aborted.

import path from "node:path";
import { Checkout, chosen, STORE } from "./checkout.ts";
import { doWork, set, taskFile, tasksIn } from "./writes.ts";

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

/** Removing a worktree also removes its ignored files, so one that has any is left in place. */
function removeIfAllCommitted(checkout, other) {
  if (Object.keys(other.readStore()).length === other.askGit(`ls-files ${STORE}`).length)
    checkout.mustRun(`git worktree remove ../${path.basename(other.root)}`);
}

/** The task that a random number picks among those that are both on the disk and in git's index. */
export function trackedTask(checkout, pick) {
  const tracked = checkout.askGit(`ls-files ${STORE}/tasks`);
  return chosen(
    tasksIn(checkout.readStore()).filter(({ taskId }) => tracked.includes(`${STORE}/${taskFile(taskId)}`)),
    pick,
  );
}

/** git refuses to remove a task that has uncommitted changes, so this loses none. */
export function stageRemoval(checkout, pick) {
  const record = trackedTask(checkout, pick);
  if (record) checkout.sh(`git rm -q ${STORE}/${taskFile(record.taskId)}`);
}

/** Two worktrees do the same work from one commit, and only the other one commits it. */
export function repeatInWorktree(checkout, { work, pick, value }) {
  checkout.commitAll();
  const other = addWorktree(checkout, true);
  // With other values, the same steps create a different task under the same id.
  const otherWork = pick % 3 === 0 ? work.map((step) => ({ ...step, value: step.value + 1 })) : work;
  const isOtherFirst = value % 2 === 0;
  if (!isOtherFirst) doWork(checkout, work);
  doWork(other, otherWork);
  const date = value % 3 === 0 ? " --date=2090-01-01T00:00:00Z" : "";
  other.mustRun(`git add -A && git commit -q --allow-empty${date} -m ${checkout.newName("c")}`);
  if (isOtherFirst) doWork(checkout, work);
  if (pick % 2 === 0) removeIfAllCommitted(checkout, other);
}

/** Starts a branch, commits the work on it, and returns its name and whether there was anything to commit. */
export function commitOnBranch(checkout, work) {
  const branch = checkout.newName("b");
  checkout.mustRun(`git switch -qc ${branch}`);
  doWork(checkout, work);
  return { branch, hasCommit: checkout.commitAll() };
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
      commitOnBranch(checkout, work);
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
      // By default, a rebase drops a commit whose change the other branch has also made.
      const flags = checkout.shared.isPruning ? "-q --reapply-cherry-picks --empty=keep" : "-q";
      if (branch) runOrAbort(checkout, "rebase", `${flags} ${branch}`);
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
  leaveWorkInWorktree: { run: (checkout, { work }) => doWork(addWorktree(checkout, true), work) },
  commitRemoval: {
    run(checkout, { pick }) {
      stageRemoval(checkout, pick);
      checkout.commitAll();
    },
  },
};

/** Once the reflog is gone, only the commits that git can reach show what was committed, and not in which worktree. */
export const PRUNING_STEPS = {
  // git dates commits in whole seconds. Without the reflog, nothing shows that a commit came before a write of the same
  // second, so the next step waits.
  prune: { weight: 4, run: (checkout) => checkout.mustRun(`${PRUNE} && sleep 1`) },
  commitOtherTitleInWorktree: {
    weight: 2,
    run(checkout, { pick }) {
      const other = addWorktree(checkout, true);
      const record = trackedTask(other, pick);
      if (record) set(other, "task", record.taskId, `title=${checkout.newName("Title")}`);
      other.commitAll();
      removeIfAllCommitted(checkout, other);
    },
  },
};

/** These drop commits, or let another worktree commit a change that this one may also make. */
export const REFLOG_STEPS = {
  commitInWorktree: {
    weight: 2,
    run(checkout, { work }) {
      const other = addWorktree(checkout, true);
      doWork(other, work);
      other.commitAll();
      removeIfAllCommitted(checkout, other);
    },
  },
  repeatInWorktree: { weight: 2, run: repeatInWorktree },
  dropBranch: {
    weight: 2,
    run(checkout, { work }) {
      const { branch } = commitOnBranch(checkout, work);
      checkout.mustRun(`git switch -q - && git branch -qD ${branch}`);
    },
  },
  squash: {
    weight: 3,
    run(checkout, { work, value }) {
      const { branch, hasCommit } = commitOnBranch(checkout, work.slice(0, 1));
      if (hasCommit && value % 2 === 0) checkout.mustRun("git revert --no-edit HEAD");
      doWork(checkout, work.slice(1));
      checkout.commitAll();
      checkout.mustRun(`git switch -q - && git merge -q --squash ${branch}`);
      checkout.mustRun(`git commit -q --allow-empty -m squashed && git branch -qD ${branch}`);
    },
  },
  amend: {
    weight: 3,
    run(checkout, { work, value }) {
      doWork(checkout, work.slice(0, 1));
      if (!checkout.commitAll()) return;
      if (value % 2 === 0) checkout.sh(`git restore --source=HEAD^ --staged --worktree ${STORE}`);
      doWork(checkout, work.slice(1));
      checkout.mustRun("git add -A && git commit -q --amend --allow-empty --no-edit");
    },
  },
};
