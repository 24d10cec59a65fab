// Each worktree has its own copy of a record. This decides which copy status judges, and which its commands change.

import { findCheckout, repoPathOf } from "../git/checkout.ts";
import { committedIn } from "../git/tree.ts";
import { readPresent } from "../timeline/store-files.ts";
import type { RecordChange } from "./activity.ts";
import { isLive, type LiveWorktree } from "./worktrees.ts";

/** Gives the worktree whose copy of the record carries on from a change. */
export type CurrentCopy = (change: RecordChange) => LiveWorktree;

/**
 * That is the worktree in which the change was made, unless it has been removed, or its copy has been merged into the
 * user's own. A merged worktree is often left lying about, and its copy then says nothing of how the work went on.
 */
export function currentCopyFinder(own: LiveWorktree, since: number): CurrentCopy {
  const recentCommits = [`--max-age=${Math.floor(since / 1000)}`, "HEAD"];
  const { store } = own.view.project;
  const checkout = findCheckout(store);
  const isCommittedHere = checkout && committedIn(checkout.top, repoPathOf(checkout, store), recentCommits);
  return ({ file, entry: { madeIn } }) => {
    if (madeIn.isOwn || !isLive(madeIn)) return own;
    const copy = readPresent(madeIn.view.project.store, file);
    return copy && isCommittedHere?.(copy) ? own : madeIn;
  };
}
