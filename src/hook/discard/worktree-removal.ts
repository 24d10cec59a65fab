// Finds the worktrees that a command removes, and the records that would go with them.

import path from "node:path";
import { isSameValue } from "../../base/json/value.ts";
import { isInside, readBytesIfFile, realPathOf } from "../../base/paths.ts";
import type { ProjectView } from "../../check/project-view.ts";
import { isRecordFile } from "../../forge/entities.ts";
import { findRoot, type Project } from "../../forge/project.ts";
import { commitOf, findCheckout, headOf } from "../../git/checkout.ts";
import { askGit, splitAtNuls } from "../../git/run.ts";
import { uncommittedFiles } from "../../git/status.ts";
import { committedIn } from "../../git/tree.ts";
import { branchToKeep, lastingRefs } from "../../git/unheld-commits.ts";
import { findLostWork } from "../../lost/find.ts";
import { soundRecord } from "../../store/source.ts";
import type { DiscardCommand, Discarding } from "./command.ts";
import { dryRun, foldersNamed } from "./losses.ts";
import { inEachWorktree, type WorktreeProject } from "./projects.ts";
import { StoreInGit } from "./uncommitted.ts";

interface WorktreeRemoval {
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

/** Without force, git refuses to remove a worktree that has changed or untracked files. */
function isClean({ top }: WorktreeProject): boolean {
  return [...(uncommittedFiles(top, "")?.values() ?? [])].every((status) => status === "ignored");
}

function foldersRemovedBy(discarding: Discarding, cwd: string): string[] {
  if (discarding.type === "clean") return dryRun(discarding, cwd) ?? [];
  return discarding.type === "remove" ? discarding.paths.flatMap((operand) => foldersNamed(operand, cwd)) : [];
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
    return named && isInRepository && (discarding.isForced || isClean(named)) ? [named] : [];
  }
  const folders = worktrees.length > 1 ? foldersRemovedBy(discarding, cwd) : [];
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

/** A worktree's commits that no branch will hold. */
interface UnheldCommits {
  commit: string;
  /** A free name for a branch that would hold them. */
  branch: string;
  /** The records whose work is in those commits. */
  files: string[];
}

/** What would go with one worktree. Each list has the files of records, relative to the store. */
export interface WorktreeLoss {
  top: string;
  /** The project that stays, into which the work can come. */
  view: ProjectView;
  /** `store-guard recover --worktree` would bring the uncommitted changes to these. */
  recoverable: string[];
  /** The project that stays has other records with the same ids, or would get them from another removed worktree. */
  clashing: string[];
  /** These have uncommitted changes, which cannot come until a merge has brought the records themselves. */
  unmerged: string[];
  unheld: UnheldCommits | undefined;
}

function unheldCommitsOf(
  { top, project }: WorktreeProject,
  view: ProjectView,
  deletesBranch: boolean,
  recoverable: readonly string[],
): UnheldCommits | undefined {
  const checkout = findCheckout(top);
  const commit = checkout && commitOf(checkout);
  if (!checkout || !commit) return undefined;
  const head = headOf(checkout);
  const deletedBranch = deletesBranch && head.type === "branch" ? head.name : undefined;
  const branch = branchToKeep(top, commit, top, deletedBranch);
  if (!branch) return undefined;

  const store = new StoreInGit(project.store, checkout);
  const refs = lastingRefs(deletedBranch);
  const log = ["log", "-z", "--format=", "--name-only", "--no-renames", "--root", commit, "--not", ...refs];
  const changed = store.filesAmong(splitAtNuls(askGit(top, ...log, "--", `:(literal)${store.repoPath}/`)));
  // After a squash merge or a cherry-pick, a branch has the same version of a record in a commit of its own.
  const isOnBranch = committedIn(top, store.repoPath, refs);
  const isOnlyThere = (file: string): boolean => {
    const content = store.version("HEAD").read(file);
    return content !== undefined && !isOnBranch(content);
  };
  // A record that `recover` has brought over, or would bring, tells of work whose code is only in those commits.
  const recordIn = (folder: string, file: string): unknown => soundRecord(readBytesIfFile(`${folder}/${file}`));
  const wasBrought = (file: string): boolean =>
    store.work.get(file) !== "ignored" && isSameValue(recordIn(store.folder, file), recordIn(view.project.store, file));
  const files = new Set([...changed.filter(isOnlyThere), ...recoverable, ...[...store.work.keys()].filter(wasBrought)]);
  return { commit, branch, files: [...files].filter(isRecordFile) };
}

/** `view` is the project in the worktree that stays. Earlier steps bring the work of the `recovered` worktrees into it. */
export function lossesBy(
  { removed }: WorktreeRemoval,
  view: ProjectView,
  deletesBranch: boolean,
  recovered: readonly string[],
): WorktreeLoss[] {
  const [, ...others] = inEachWorktree(view.project);
  const goingFirst = others.filter(({ top }) => recovered.includes(top) && !removed.some((one) => one.top === top));
  // The records that the worktrees so far would add to the store that stays.
  const added = new Map<string, unknown>();
  const losses = [...goingFirst, ...removed].map((worktree) => {
    const { top } = worktree;
    const { changes, leftOut } = findLostWork(view, { worktree: top });
    const leftOutFor = (obstacle: string): string[] =>
      leftOut.filter((item) => item.obstacle === obstacle && isRecordFile(item.file)).map(({ file }) => file);
    const recoverable: string[] = [];
    const clashing = leftOutFor("other-record");
    for (const { file, before, after } of changes.filter(({ file }) => isRecordFile(file))) {
      if (!before && !added.has(file)) added.set(file, soundRecord(after));
      if (before || isSameValue(added.get(file), soundRecord(after))) recoverable.push(file);
      else clashing.push(file);
    }
    const unheld = unheldCommitsOf(worktree, view, deletesBranch, recoverable);
    return { top, view, recoverable, clashing, unmerged: leftOutFor("no-record"), unheld };
  });
  return losses.slice(goingFirst.length);
}
