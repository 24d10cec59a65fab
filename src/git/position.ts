// Where git stands when a change is made. The change's entry keeps this, so that recover can tell the commits that
// came before the change from those that may have kept it.

import fs from "node:fs";
import { linesBackwards } from "../base/lines-backwards.ts";
import { isFolder, statOf } from "../base/paths.ts";
import { type Checkout, commitOf, commonFolderOf, findCheckout, type Head, headOf, worktreesOf } from "./checkout.ts";

export interface GitPosition {
  /** The stored form of what was checked out. `storedBranch` writes it, and `recordedHead` names its three cases. */
  branch?: string | null;
  /** The commit that HEAD was at. */
  commit?: string;
  /**
   * Other commits and stashes that were made just before the change, within the same second. git keeps a commit's time
   * in whole seconds, so their times cannot show that they came first.
   */
  commitsJustBefore?: string[];
}

/** What was checked out when an entry was made. It is unrecorded outside git, and in the entries of version 1.1. */
export type RecordedHead = Head | { type: "unrecorded" };

export function recordedHead({ branch }: GitPosition): RecordedHead {
  if (branch === undefined) return { type: "unrecorded" };
  return branch === null ? { type: "detached" } : { type: "branch", name: branch };
}

/** Histories store a branch by its name, and a detached HEAD as null. */
export function storedBranch(head: Head): string | null {
  return head.type === "branch" ? head.name : null;
}

/** A line of a reflog has the old id, the new id, a name with an address in angle brackets, and the time. */
const REFLOG_LINE = /^\w+ (\w+) [^>]*> (\d+) /;

/** Lists the commits that a reflog has gained in or after a second, which is counted from 1970. */
function commitsLoggedSince(reflog: string, second: number): string[] {
  if ((statOf(reflog)?.mtimeMs ?? 0) < second * 1000) return [];
  const commits: string[] = [];
  const descriptor = fs.openSync(reflog, "r");
  try {
    for (const line of linesBackwards(descriptor)) {
      const [, commit, loggedAt] = REFLOG_LINE.exec(line) ?? [];
      if (commit === undefined || Number(loggedAt) < second) break;
      commits.push(commit);
    }
  } finally {
    fs.closeSync(descriptor);
  }
  return commits;
}

/**
 * A removed worktree takes its HEAD's reflog with it, so only its branch's reflog still lists its commits.
 * There can be many branches, so their reflogs are listed only if a worktree may have been removed in this second.
 */
function reflogsLeftByRemovedWorktrees(commonFolder: string, second: number): string[] {
  // git deletes the folder of worktrees together with the last one.
  const folder = statOf(`${commonFolder}/worktrees`) ?? statOf(commonFolder);
  const branchLogs = `${commonFolder}/logs/refs/heads`;
  if ((folder?.mtimeMs ?? 0) < second * 1000 || !isFolder(branchLogs)) return [];
  const names = fs.readdirSync(branchLogs, { recursive: true }) as string[];
  return names.map((name) => `${branchLogs}/${name}`).filter((reflog) => !isFolder(reflog));
}

/** Lists the commits that any worktree has made, stashed or moved to in this second. */
function commitsOfSecond(checkout: Checkout, second: number): Set<string> {
  const commonFolder = commonFolderOf(checkout);
  const reflogs = worktreesOf(checkout).map(({ gitFolder }) => `${gitFolder}/logs/HEAD`);
  reflogs.push(`${commonFolder}/logs/refs/stash`);
  try {
    reflogs.push(...reflogsLeftByRemovedWorktrees(commonFolder, second));
    return new Set(reflogs.flatMap((reflog) => commitsLoggedSince(reflog, second)));
  } catch {
    // A reflog that is unreadable, or that git has just removed, must not stop a write.
    return new Set();
  }
}

/** `now` is in milliseconds since 1970. */
export function gitPositionOf(store: string, now: number): GitPosition {
  const checkout = findCheckout(store);
  if (!checkout) return {};
  const head = headOf(checkout);
  const commit = commitOf(checkout, head);
  const others = [...commitsOfSecond(checkout, Math.floor(now / 1000))].filter((other) => other !== commit);
  return { branch: storedBranch(head), commit, commitsJustBefore: others.length > 0 ? others : undefined };
}
