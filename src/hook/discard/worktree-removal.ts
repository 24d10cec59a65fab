// Finds the worktrees that a command removes, and the records that would go with them.

import path from "node:path";
import { isInside, realPathOf } from "../../base/paths.ts";
import type { ProjectView } from "../../check/project-view.ts";
import { isRecordFile } from "../../forge/entities.ts";
import { findRoot, type Project } from "../../forge/project.ts";
import { findCheckout } from "../../git/checkout.ts";
import { findLostWork } from "../../lost/find.ts";
import type { DiscardCommand } from "./command.ts";
import { foldersNamed } from "./removal.ts";
import { inEachWorktree, type WorktreeProject } from "./worktrees.ts";

export interface WorktreeRemoval {
  removed: WorktreeProject[];
  /** The worktree that can take their work: the one that the command runs in if it stays, or else the main one. */
  remaining: WorktreeProject;
}

/** Reads a name as `git worktree remove` does: it is the end of exactly one worktree's path, or else a path itself. */
function worktreeNamed(name: string, cwd: string, worktrees: readonly WorktreeProject[]): WorktreeProject | undefined {
  const endingInName = worktrees.filter(({ top }) => top.endsWith(`/${name}`));
  if (endingInName.length === 1) return endingInName[0];
  const target = realPathOf(path.resolve(cwd, name));
  return worktrees.find(({ top }) => top === target);
}

function removedBy(
  { discarding }: DiscardCommand,
  cwd: string,
  worktrees: readonly WorktreeProject[],
): WorktreeProject[] {
  if (discarding.type === "remove-worktree") {
    const named = worktreeNamed(discarding.name, cwd, worktrees);
    // git removes only the worktrees of the repository that it runs in.
    const isInRepository = worktrees.some(({ top }) => top === findCheckout(cwd)?.top);
    return named && isInRepository ? [named] : [];
  }
  const operands = discarding.type === "remove" ? discarding.paths : [];
  const folders = operands.flatMap((operand) => foldersNamed(operand, cwd));
  return worktrees.filter(({ top }) => folders.some((folder) => isInside(top, folder)));
}

/**
 * Returns one removal for each project that loses linked worktrees to the command. If the main worktree goes too, so
 * does the repository, and there is nowhere to bring the work. That case is judged as a plain `rm -r`.
 */
export function worktreeRemovalsBy(
  command: DiscardCommand,
  cwd: string,
  projects: readonly Project[],
): WorktreeRemoval[] {
  const removals: WorktreeRemoval[] = [];
  const seenStores = new Set<string>();
  for (const worktrees of projects.map(inEachWorktree)) {
    // `projects` may list one project twice, once for each of two worktrees.
    if (worktrees.some(({ project }) => seenStores.has(project.store))) continue;
    for (const { project } of worktrees) seenStores.add(project.store);
    const removed = removedBy(command, cwd, worktrees);
    const remaining = worktrees.find((worktree) => !removed.includes(worktree) && findRoot(worktree.project.base));
    if (remaining && removed.length > 0 && removed.every(({ isLinked }) => isLinked))
      removals.push({ removed, remaining });
  }
  return removals;
}

/** The records that `store-guard recover --worktree` would change in the view's store. */
export function recordsOnlyIn(worktree: string, view: ProjectView): string[] {
  return findLostWork(view, { worktree })
    .changes.map(({ file }) => file)
    .filter(isRecordFile);
}
