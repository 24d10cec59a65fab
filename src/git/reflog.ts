// Lists the commits that one worktree's HEAD has been at, in order, and finds where an entry was made among them.

import fs from "node:fs";
import { readBytesIfFile } from "../base/paths.ts";
import type { Checkout } from "./checkout.ts";
import { type GitPosition, REFLOG_LINE, secondOf } from "./position.ts";
import { askGit } from "./run.ts";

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
    (move, at) => move.commit === (commit ?? move.commit) && (moves[at + 1]?.second ?? second) >= second,
  );
}
