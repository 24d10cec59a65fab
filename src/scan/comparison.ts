// What the parts of one check of a commit, a push or a pull request all need to know.

import { CommitDiff, type StoreInGit } from "./commit-diff.ts";
import { type CommitFilter, hasCommitsToFollow, newCommits, type Versions } from "./git-versions.ts";

export interface Comparison extends StoreInGit {
  versions: Versions;
  /** All of the new commits taken as one commit, whose parents are the bases. */
  whole: CommitDiff;
}

/** The new commits that change the store, one at a time and newest first. */
export function* diffsOfNewCommits(comparison: Comparison, filter: CommitFilter): Generator<CommitDiff> {
  const { top, versions, storePath } = comparison;
  if (!hasCommitsToFollow(versions)) return;
  for (const commit of newCommits(top, versions, storePath, filter)) yield new CommitDiff(commit, comparison);
}
