// Keeps what commits, or another branch's work, have added to a record since its last entry.

import path from "node:path";
import { realPathOf } from "../base/paths.ts";
import { findCheckout } from "../git/checkout.ts";
import { committedIn, type GitFolder, openGitFolder } from "../git/tree.ts";
import { mergeFiles } from "../store/merge.ts";
import { isSameRecord, soundRecord } from "../store/source.ts";

/** All that a file's entries left and found, newest first. Undefined stands for no file. */
export type Versions = readonly (Buffer | undefined)[];

export interface Commits {
  head: GitFolder;
  /** Whether some commit up to HEAD has had this content. */
  includes(content: Buffer): boolean;
  /** The same for every branch. */
  includesAnywhere(content: Buffer): boolean;
}

export function openCommits(store: string): Commits | undefined {
  const checkout = findCheckout(store);
  if (!checkout) return undefined;
  const { top } = checkout;
  const place = path.relative(top, realPathOf(store));
  return {
    head: openGitFolder(top, "HEAD", [place]),
    includes: committedIn(top, place, "HEAD"),
    includesAnywhere: committedIn(top, place, "--all"),
  };
}

/**
 * What the last entry left, merged with `newer` where the entries never saw that. `newer` wins a conflict.
 * With `isApart`, `newer` is another branch's. Otherwise it is HEAD's, which may also predate all the entries.
 */
export function withNewerWork(
  versions: Versions,
  newer: Buffer | undefined,
  commits: Commits,
  isApart: boolean = false,
): Buffer | undefined {
  const [left] = versions;
  if (!soundRecord(newer) || versions.some((version) => isSameRecord(version, newer))) return left;
  const base = versions.find((version) => version && commits.includes(version));
  if (!base && !isApart && left) return left;
  return mergeFiles(base ?? versions.at(-1), newer, left)?.content ?? newer;
}
