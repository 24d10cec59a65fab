// The ways to lose work. `prepare` does the last work before the wipe, and returns the function that wipes.
// It also returns the store that recover must give, where that is not simply this worktree's store.

import path from "node:path";
import { chosen, STORE } from "./checkout.ts";
import { addWorktree, stash } from "./git-steps.ts";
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
  dropCommit: {
    prepare(checkout, { work }) {
      doWork(checkout, work);
      checkout.mustRun("git add -A && git commit -q --allow-empty -m dropped");
      return { wipe: () => checkout.mustRun("git reset -q --hard HEAD^") };
    },
  },
  deleteBranch: {
    prepare(checkout, { work }) {
      checkout.mustRun("git switch -qc dropped");
      doWork(checkout, work);
      checkout.commitAll();
      return { wipe: () => checkout.mustRun("git switch -q - && git branch -qD dropped") };
    },
  },
  abortRebase: {
    weight: 2,
    prepare(checkout, { work, value }) {
      checkout.commitAll();
      checkout.mustRun("GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD");
      doWork(checkout, work);
      if (value % 3 === 0) checkout.commitAll();
      return { wipe: () => checkout.mustRun("git rebase --abort") };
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
        wipe: () => checkout.mustRun(`git worktree remove --force ../${path.basename(other.root)}`),
      };
    },
  },
};
