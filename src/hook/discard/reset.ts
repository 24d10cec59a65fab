// Works out what would be lost to `git reset --hard`, or to a forced checkout or switch. These replace every tracked
// file with the version in a commit, which is called the target here.

import { listed } from "../../base/text/message.ts";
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
  // A branch cannot be checked out in two worktrees at once.
  const [, ...otherWorktrees] = worktreesOf(checkout);
  return otherWorktrees.some((worktree) => isOnBranch(headOf(worktree), newBranch?.name ?? target));
}

/**
 * The store's files in HEAD, in the index and in the target. An untracked file is replaced if the target has its name.
 */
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
 * The pathspecs that keep a store's uncommitted work out of a `git restore`, or undefined if there would be too many.
 *
 * Usually one pathspec leaves out the whole store. But if the target changes a record that has no uncommitted work,
 * that record must be restored, or else the next commit would bring its old version back. Then each file is named
 * instead.
 */
function exclusionsFor(store: StoreInGit, target: string): string[] | undefined {
  if (changedByTarget(store, target).every((file) => store.work.has(file))) return [store.exclusion()];
  const spared = [...store.work]
    .filter(([file, status]) => status !== "ignored" || store.version(target).entries.has(file))
    .map(([file]) => store.exclusion(file));
  return spared.length <= MOST_SPARED_BY_NAME ? spared : undefined;
}

/** The start of a command that gives every file in the worktree the target's version. Exclusions are appended to it. */
function restoreEverything(program: readonly string[], target: string): string[] {
  return [...program, "restore", `--source=${target}`, "--staged", "--worktree", "--", ":/"];
}

/** Restores everything but the stores, and then switches without force, which carries their changes along. */
function fixForSwitch(
  program: readonly string[],
  target: string,
  { unforced }: BranchSwitch,
  stores: readonly StoreInGit[],
): Fix | undefined {
  // Without force, git refuses to switch where the other branch changes a file that has uncommitted changes.
  if (stores.some((store) => changedByBoth(store, target).length > 0)) return undefined;
  const restore = [...restoreEverything(program, target), ...stores.map((store) => store.exclusion())];
  return { commands: [restore, [...program, ...unforced]] };
}

/**
 * Restores everything but the stores' uncommitted work, and then moves the branch with a reset that changes no file.
 */
function fixForReset(program: readonly string[], target: string, stores: readonly StoreInGit[]): Fix | undefined {
  const restore = restoreEverything(program, target);
  for (const store of stores) {
    const exclusions = exclusionsFor(store, target);
    if (!exclusions) return undefined;
    restore.push(...exclusions);
  }
  const commands = target === "HEAD" ? [restore] : [restore, [...program, "reset", "-q", target, "--"]];
  const clashing = stores.flatMap((store) => changedByBoth(store, target));
  if (clashing.length === 0) return { commands };
  const names = listed(clashing.map(subjectOfFile), MOST_NAMED);
  return {
    commands,
    note: `The commit that you are moving to has another version of ${names}. The fix keeps yours, so compare the two with git diff afterwards.`,
  };
}

/** Returns undefined if git would refuse the command, or if the command gives up an unfinished merge or the like. */
export function wipeByReset(program: readonly string[], reset: Reset, checkout: Checkout): GitWipe | undefined {
  const { target, branchSwitch } = reset;
  if (!askGit(checkout.top, "rev-parse", "--verify", "--quiet", `${target}^{commit}`)) return undefined;
  if (branchSwitch && isRefused(branchSwitch, target, checkout)) return undefined;
  // A reset is the usual way to give up a merge, and no fix could do that while it spares the store. So it is allowed,
  // and the snapshot keeps any other uncommitted work.
  if (unfinishedOperation(checkout)) return undefined;
  return {
    recordsLost: (store) =>
      store.unsavedRecords(filesReplaced(store, target)).filter((file) => store.differs(file, target)),
    fixSparing: (stores) =>
      branchSwitch ? fixForSwitch(program, target, branchSwitch, stores) : fixForReset(program, target, stores),
  };
}
