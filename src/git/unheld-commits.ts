// Finds out whether a worktree's commits would go with it, as those of a detached HEAD do.

import path from "node:path";
import { askGit } from "./run.ts";

const SHORT_ID_LENGTH = 7;

/** Arguments for git log that name each ref which outlives a worktree. `deletedBranch` goes with that worktree. */
export function lastingRefs(deletedBranch?: string): string[] {
  return [...(deletedBranch ? [`--exclude=${deletedBranch}`] : []), "--branches", "--tags", "--remotes"];
}

/**
 * Returns a free name for a branch at the commit, if git has the commit and no branch, tag or remote branch reaches it.
 * The name has the commit's id in it, so that two worktrees whose folders have the same name get different branches.
 */
export function branchToKeep(
  top: string,
  commit: string,
  worktreePath: string,
  deletedBranch?: string,
): string | undefined {
  const unheld = askGit(top, "rev-list", "-1", commit, "--not", ...lastingRefs(deletedBranch), "--");
  if (!unheld) return undefined;
  const stem = `kept-${path.basename(worktreePath).replace(/\W+/g, "-")}-${unheld.slice(0, SHORT_ID_LENGTH)}`;
  let name = stem;
  // The pattern also matches a branch such as `name/x`, which would keep git from making `name`.
  for (let count = 2; askGit(top, "for-each-ref", `refs/heads/${name}`); count += 1) name = `${stem}-${count}`;
  return name;
}
