// A quick test that sets most gaps aside without building a timeline. After a year, many files have a gap, because a
// pull has changed them since their last entry. Nearly always, the worktree's next commit after that entry has the file
// byte for byte as the entry left it, and so the gap cannot have lost anything.

import { findCheckout, repoPathOf } from "../git/checkout.ts";
import { indexOfMoveBefore, readHeadMoves } from "../git/reflog.ts";
import { readObjectsIfThere } from "../git/tree.ts";
import type { WorktreeHistory } from "../history/git-links.ts";
import { isSameContent } from "../store/file-change.ts";
import type { Comparison } from "./gaps.ts";

/** The files with a gap that this test cannot set aside. `store` is one that exists, in any worktree. */
export function filesThatMayHaveLost(gaps: readonly Comparison[], history: WorktreeHistory, store: string): string[] {
  const checkout = findCheckout(store);
  if (!checkout || gaps.length === 0) return gaps.map(({ file }) => file);
  const repoPath = repoPathOf(checkout, store);
  const moves = readHeadMoves(history.reflog, undefined);
  const names = gaps.map(({ entry, file }) => {
    const moveBefore = indexOfMoveBefore(moves, entry.closing);
    const next = moveBefore < 0 ? undefined : moves.find(({ isCommit }, index) => index > moveBefore && isCommit);
    return next && `${next.commit}:${repoPath}/${file}`;
  });
  const committed = readObjectsIfThere(
    checkout.top,
    names.filter((name) => name !== undefined),
  );
  const isCommittedWhole = ({ gap }: Comparison, index: number): boolean =>
    gap?.before !== undefined && isSameContent(gap.before, committed.get(names[index] ?? ""));
  return gaps.filter((gap, index) => !isCommittedWhole(gap, index)).map(({ file }) => file);
}
