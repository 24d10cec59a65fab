// Follows one worktree's HEAD. Each entry of the history keeps where HEAD stood, and the reflog lists where it has been
// since, in order. Together they tell the commits that came before a change from those that may have kept it.

import fs from "node:fs";
import { linesBackwards } from "../base/lines-backwards.ts";
import { readBytesIfFile, statOf } from "../base/paths.ts";
import { branchOf, type Checkout, commitOf, commonFolderOf, findCheckout } from "./checkout.ts";
import { askGit, splitAtNuls } from "./run.ts";

export interface GitPosition {
  /** It is null for a detached HEAD, and undefined outside git and in the entries of version 1.1. */
  branch?: string | null;
  /** The commit that HEAD was at. */
  commit?: string;
  /** The length in bytes of HEAD's reflog. The lines beyond it are the moves of HEAD that came after the change. */
  reflogSize?: number;
  /**
   * The other commits and stashes that were made just before the change, within the same second. git keeps a commit's
   * time in whole seconds, so their times cannot show that they came first.
   */
  commitsJustBefore?: string[];
}

/** A line of a reflog has the old id, the new id, a name with an address in angle brackets, the time and a message. */
const REFLOG_LINE = /^(\w+) (\w+) [^>]*> (\d+) \S+\t?(.*)/;

/** A time in whole seconds, which is how git keeps one. */
export function secondOf(time: number): number {
  return Math.floor(time / 1000);
}

function commitsLoggedSince(reflog: string, second: number): string[] {
  if ((statOf(reflog)?.mtimeMs ?? 0) < second * 1000) return [];
  const commits: string[] = [];
  try {
    const descriptor = fs.openSync(reflog, "r");
    for (const line of linesBackwards(descriptor)) {
      const [, , commit, loggedAt] = REFLOG_LINE.exec(line) ?? [];
      if (commit === undefined || Number(loggedAt) < second) break;
      commits.push(commit);
    }
    fs.closeSync(descriptor);
  } catch {
    // A reflog that is unreadable, or that git has just removed, must not stop a write.
  }
  return commits;
}

/** Where git stands now. `time` is in milliseconds since 1970. */
export function gitPositionOf(store: string, time: number = Date.now()): DatedPosition {
  const checkout = findCheckout(store);
  if (!checkout) return { time };
  const branch = branchOf(checkout);
  const commit = commitOf(checkout, branch);
  const headLog = `${checkout.gitFolder}/logs/HEAD`;
  const reflogs = [headLog, `${commonFolderOf(checkout)}/logs/refs/stash`];
  const others = new Set(reflogs.flatMap((reflog) => commitsLoggedSince(reflog, secondOf(time))));
  others.delete(commit ?? "");
  return {
    time,
    branch,
    commit,
    reflogSize: statOf(headLog)?.size,
    commitsJustBefore: others.size > 0 ? [...others] : undefined,
  };
}

/** One move of HEAD. */
export interface HeadMove {
  /** The commit that HEAD moved to. */
  commit: string;
  second: number;
  /** The reflog's length in bytes after this move. */
  reflogSize?: number;
  /** The move is a plain commit, which stores what the files held. Any other move may have changed the files. */
  isCommit?: boolean;
  /** Some moves just before this one are not known, because `git gc` has dropped their lines or their commits. */
  followsUnknown?: boolean;
}

/** An entry's time and what it recorded of git. */
export type DatedPosition = GitPosition & { time: number };

const PLAIN_COMMIT = /^commit( \((amend|initial)\))?:/;
const NO_COMMIT = /^0+$/;

/** A repository in the reftable format has no reflog files, so git must list the moves. */
function movesFromGit({ top, gitFolder }: Checkout): HeadMove[] {
  if (!fs.existsSync(`${gitFolder}/reftable`)) return [];
  const listing = askGit(top, "log", "--walk-reflogs", "--date=unix", "--format=%H %gd %gs", "HEAD", "--") ?? "";
  const lines = [...listing.matchAll(/^(\w+) HEAD@\{(\d+)\} (.*)/gm)].reverse();
  return lines.map(([, commit = "", second, message = ""]) => ({
    commit,
    second: Number(second),
    isCommit: PLAIN_COMMIT.test(message),
  }));
}

/** Returns the moves oldest first. A removed worktree has no `checkout`. */
export function readHeadMoves(reflog: string, checkout: Checkout | undefined): HeadMove[] {
  const text = readBytesIfFile(reflog)?.toString("latin1");
  if (text === undefined) return checkout ? movesFromGit(checkout) : [];
  const moves: HeadMove[] = [];
  let reflogSize = 0;
  for (const line of text.split("\n")) {
    reflogSize += line.length + 1;
    const [, from = "", commit, second, message = ""] = REFLOG_LINE.exec(line) ?? [];
    if (commit === undefined || NO_COMMIT.test(commit)) continue;
    const followsUnknown = from !== (moves.at(-1)?.commit ?? from) && !NO_COMMIT.test(from);
    moves.push({ commit, second: Number(second), reflogSize, isCommit: PLAIN_COMMIT.test(message), followsUnknown });
  }
  return moves;
}

/**
 * Finds the last move before an entry, and returns -1 if the reflog does not reach back that far. The reflog's size
 * tells exactly. Times must do for an entry of an earlier release, and once `git gc` has rewritten the reflog.
 */
export function indexOfMoveBefore(moves: readonly HeadMove[], { commit, reflogSize, time }: DatedPosition): number {
  const exact = reflogSize
    ? moves.findLastIndex((move) => move.reflogSize === reflogSize && move.commit === commit)
    : -1;
  if (exact >= 0) return exact;
  const second = secondOf(time);
  if ((moves[0]?.second ?? second) >= second) return -1;
  // A move in the entry's own second may have come after it. It counts as later, so that no commit is overlooked.
  return moves.findIndex(
    (move, at) => (moves[at + 1]?.second ?? second) >= second && move.commit === (commit ?? move.commit),
  );
}

/**
 * Returns the files that a merge, switch, reset or the like has changed under `folder`, relative to `folder`. It returns
 * "any" if git cannot tell. git is not started while HEAD is still at the same commit.
 */
export function filesBroughtByGit(folder: string, since: DatedPosition): ReadonlySet<string> | "any" {
  const files = new Set<string>();
  const checkout = findCheckout(folder);
  if (!checkout || commitOf(checkout) === since.commit) return files;
  const moves = readHeadMoves(`${checkout.gitFolder}/logs/HEAD`, checkout);
  const start = indexOfMoveBefore(moves, since);
  if (start < 0) return "any";
  for (const [index, { commit, isCommit }] of moves.entries()) {
    const from = moves[index - 1]?.commit ?? commit;
    if (index <= start || isCommit || from === commit) continue;
    const names = askGit(folder, "diff-tree", "-r", "-z", "--name-only", "--relative", from, commit, "--", ".");
    if (names === undefined) return "any";
    for (const name of splitAtNuls(names)) files.add(name);
  }
  return files;
}
