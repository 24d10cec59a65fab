// git reset --hard, and a forced checkout or switch, which replace every tracked file.

import { listed } from "../../base/text/phrases.ts";
import { type Checkout, headOf, isOnBranch, worktreesOf } from "../../git/checkout.ts";
import { askGit } from "../../git/run.ts";
import { subjectOfFile } from "../../report/changes.ts";
import type { BranchSwitch, Reset } from "./command.ts";
import type { StoreInGit } from "./uncommitted.ts";
import { unfinishedOperation } from "./unfinished.ts";
import type { Fix, GitWipe } from "./wipe.ts";

/** A fix that names more files than this is too long to read. */
const MOST_SPARED_BY_NAME = 20;
const MOST_NAMED = 3;

/** Whether git refuses the switch for a reason that force does not overcome. */
function isRefused({ newBranch, needsBranch, detaches }: BranchSwitch, target: string, checkout: Checkout): boolean {
  const isBranch = (name: string): boolean =>
    askGit(checkout.top, "show-ref", "--verify", `refs/heads/${name}`) !== undefined;
  if (newBranch) {
    if (detaches || askGit(checkout.top, "check-ref-format", "--branch", newBranch.name) === undefined) return true;
    if (!newBranch.mayExist && isBranch(newBranch.name)) return true;
  } else if (detaches) return false;
  else if (needsBranch && !isBranch(target)) return true;
  const [, ...otherWorktrees] = worktreesOf(checkout);
  return otherWorktrees.some((worktree) => isOnBranch(headOf(worktree), newBranch?.name ?? target));
}

/** An untracked file is replaced too, if the target has one of that name. */
function filesReplaced(store: StoreInGit, target: string): string[] {
  return [store.version("HEAD"), store.version(), store.version(target)].flatMap(({ entries }) => [...entries.keys()]);
}

function changedByTarget(store: StoreInGit, target: string): string[] {
  return store.version(target).changedSince(store.version("HEAD"));
}

/** The files that have uncommitted changes, and that the target changes too. */
function changedByBoth(store: StoreInGit, target: string): string[] {
  return changedByTarget(store, target).filter((file) => store.work.has(file));
}

/**
 * Where the target changes other records, only the files with uncommitted work are left out.
 * Leaving out the whole store would keep the old version of those others, which the next commit would bring back.
 */
function exclusionsFor(store: StoreInGit, target: string): string[] | undefined {
  if (changedByTarget(store, target).every((file) => store.work.has(file))) return [store.exclusion()];
  const spared = [...store.work]
    .filter(([file, status]) => status !== "ignored" || store.version(target).entries.has(file))
    .map(([file]) => store.exclusion(file));
  return spared.length <= MOST_SPARED_BY_NAME ? spared : undefined;
}

function fixFor(program: readonly string[], reset: Reset, stores: readonly StoreInGit[]): Fix | undefined {
  const { target, branchSwitch } = reset;
  const restore = [...program, "restore", `--source=${target}`, "--staged", "--worktree", "--", ":/"];
  const clashing = stores.flatMap((store) => changedByBoth(store, target));
  if (branchSwitch) {
    // Without force, git refuses to switch where the other branch changes a file that has uncommitted changes.
    if (clashing.length > 0) return undefined;
    const restoreOthers = [...restore, ...stores.map((store) => store.exclusion())];
    return { commands: [restoreOthers, [...program, ...branchSwitch.unforced]] };
  }
  for (const store of stores) {
    const exclusions = exclusionsFor(store, target);
    if (!exclusions) return undefined;
    restore.push(...exclusions);
  }
  const commands = target === "HEAD" ? [restore] : [restore, [...program, "reset", "-q", target, "--"]];
  if (clashing.length === 0) return { commands };
  const names = listed(clashing.map(subjectOfFile), MOST_NAMED);
  return {
    commands,
    note: `The commit that you are moving to has another version of ${names}. The fix keeps yours, so compare the two with git diff afterwards.`,
  };
}

/** Undefined where git would refuse the command, or where it gives up an unfinished merge or the like. */
export function wipeByReset(program: readonly string[], reset: Reset, checkout: Checkout): GitWipe | undefined {
  const { target, branchSwitch } = reset;
  if (!askGit(checkout.top, "rev-parse", "--verify", "--quiet", `${target}^{commit}`)) return undefined;
  if (branchSwitch && isRefused(branchSwitch, target, checkout)) return undefined;
  // A reset is the usual way out of a merge, and no other command does the same. The snapshot keeps any work beside it.
  if (unfinishedOperation(checkout)) return undefined;
  return {
    recordsLost: (store) =>
      store.unsavedRecords(filesReplaced(store, target)).filter((file) => store.differs(file, target)),
    fixSparing: (stores) => fixFor(program, reset, stores),
  };
}
