// The ways to lose work. `prepare` does the last work before the wipe, and returns the function that wipes.
// It also returns the store that recover must give, where that is not simply this worktree's store.
// `isCommitted` says that the wipe drops only committed work, which recover must leave to git.

import path from "node:path";
import { chosen, STORE } from "./checkout.ts";
import { damageTask, restoreAsAgent } from "./damage.ts";
import { addWorktree, commitOnBranch, repeatInWorktree, stageRemoval, stash } from "./git-steps.ts";
import { doWork } from "./writes.ts";

/** A wipe by one line of shell. The line may fail, as `git restore` does in an ignored store, and then wipes nothing. */
function byCommand(line, weight = 1) {
  const prepare = (checkout, { work }) => {
    doWork(checkout, work);
    return { wipe: () => checkout.sh(line) };
  };
  return { weight, prepare };
}

/**
 * Adds the first worktree's ignored files, which are all events, to a removed worktree's store. The removed worktree
 * never had them, and recover must leave them in place.
 */
function withIgnoredFiles(store, checkout) {
  const tracked = checkout.askGit(`ls-files ${STORE}`);
  const joined = { ...store };
  for (const [name, content] of Object.entries(checkout.readStore())) {
    if (tracked.includes(`${STORE}/${name}`)) continue;
    joined[name] = name.endsWith(".log") ? [...content, ...(store[name] ?? [])] : content;
  }
  return joined;
}

function workInRebase(checkout, work) {
  checkout.commitAll();
  checkout.mustRun("GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD");
  doWork(checkout, work);
}

export const WIPES = {
  reset: byCommand("git reset -q --hard", 3),
  restore: byCommand(`git restore ${STORE}`),
  restoreTasks: byCommand(`git checkout -q HEAD -- ${STORE}/tasks`),
  forcedCheckout: byCommand("git checkout -qf"),
  clean: byCommand("git clean -qfdx", 2),
  resetAndClean: byCommand("git reset -q --hard && git clean -qfdx", 3),
  removeStore: byCommand(`rm -r ${STORE}`, 3),
  removeTasks: byCommand(`rm -r ${STORE}/tasks`),
  dropStash: {
    weight: 2,
    prepare(checkout, { work, value }) {
      doWork(checkout, work);
      return { wipe: () => stash(checkout, chosen(["", "-u"], value)) && checkout.mustRun("git stash drop -q") };
    },
  },
  abortRebase: {
    weight: 2,
    prepare(checkout, { work }) {
      workInRebase(checkout, work);
      return { wipe: () => checkout.mustRun("git rebase --abort") };
    },
  },
  restoreDamaged: {
    weight: 5,
    prepare(checkout, step) {
      doWork(checkout, step.work);
      return {
        wipe() {
          damageTask(checkout, step);
          restoreAsAgent(checkout, STORE);
        },
      };
    },
  },
  restoreAroundStagedRemoval: {
    weight: 2,
    prepare(checkout, { work, pick }) {
      doWork(checkout, work);
      stageRemoval(checkout, pick);
      return { wipe: () => checkout.sh(`git restore ${STORE}; git clean -qfd`) };
    },
  },
  removeWorktree: {
    weight: 3,
    prepare(checkout, step) {
      // Where git ignores the whole store, a new worktree has no records to work on.
      if (checkout.shared.ignored === "store") return WIPES.clean.prepare(checkout, step);
      checkout.commitAll();
      const other = addWorktree(checkout, step.value % 2 === 0);
      doWork(other, step.work);
      return {
        workedIn: other,
        store: withIgnoredFiles(other.readStore(), checkout),
        wipe() {
          if (step.pick % 2 === 0) damageTask(other, { ...step, pick: step.pick / 2 });
          checkout.mustRun(`git worktree remove --force ../${path.basename(other.root)}`);
        },
      };
    },
  },
};

/** Only the reflog shows which of the work that these wipes remove was committed in this worktree. */
export const REFLOG_WIPES = {
  dropCommit: {
    prepare(checkout, { work }) {
      doWork(checkout, work);
      checkout.mustRun("git add -A && git commit -q --allow-empty -m dropped");
      return { isCommitted: true, wipe: () => checkout.mustRun("git reset -q --hard HEAD^") };
    },
  },
  deleteBranch: {
    prepare(checkout, { work }) {
      const { branch } = commitOnBranch(checkout, work);
      return { isCommitted: true, wipe: () => checkout.mustRun(`git switch -q - && git branch -qD ${branch}`) };
    },
  },
  abortRebaseWithCommit: {
    prepare(checkout, { work }) {
      workInRebase(checkout, work);
      checkout.commitAll();
      return { isCommitted: true, wipe: () => checkout.mustRun("git rebase --abort") };
    },
  },
  resetRepeatedWork: {
    weight: 5,
    prepare(checkout, step) {
      repeatInWorktree(checkout, step);
      return { wipe: () => checkout.mustRun("git reset -q --hard && git clean -qfd") };
    },
  },
};
