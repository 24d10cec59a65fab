// What the parts of one check of a commit, a push or a pull request all need to know.

import type { ProjectView } from "../check/project-view.ts";
import { CommitDiff, type OpenStore } from "./commit-diff.ts";
import { type CommitFilter, hasCommitsToFollow, newCommits, type Versions } from "./git-versions.ts";

export interface Comparison {
  /** The top folder of the repository. */
  top: string;
  versions: Versions;
  /** All of the new commits taken as one commit, whose parents are the bases. */
  whole: CommitDiff;
  /** The store's path from the repository's top. */
  storePath: string;
  open: OpenStore;
  view: ProjectView;
}

/** The new commits that change the store, one at a time and newest first. */
export function* diffsOfNewCommits(comparison: Comparison, filter: CommitFilter): Generator<CommitDiff> {
  const { top, versions, storePath, open, view } = comparison;
  if (!hasCommitsToFollow(versions)) return;
  for (const commit of newCommits(top, versions, storePath, filter)) yield new CommitDiff(top, commit, open, view);
}
