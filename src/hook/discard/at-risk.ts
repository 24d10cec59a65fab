// Finds the stores that need a snapshot before a command. A store is included when in doubt, which costs only time.

import fs from "node:fs";
import path from "node:path";
import { filesMatching, isFolder, realPathOf } from "../../base/paths.ts";
import { findProject, type Project } from "../../forge/project.ts";
import type { ShellStep } from "../shell/steps.ts";
import { rootsBelow, rootsInCheckout } from "./projects.ts";
import {
  discardsByPath,
  discardsInWholeTree,
  hasHiddenPaths,
  type NamedPaths,
  overlaps,
  pathsNamed,
} from "./quick-test.ts";
import { inEachWorktree } from "./worktrees.ts";

function eachStoreOnce(projects: readonly Project[]): Project[] {
  return [...new Map(projects.map((project) => [realPathOf(project.store), project])).values()];
}

/** The folders and existing paths that the text names, and those that only the steps show, as through a variable. */
function pathsReached(command: string, steps: readonly ShellStep[], sessionFolder: string): NamedPaths {
  const { workingFolders, targets } = pathsNamed(command, sessionFolder);
  for (const step of steps) {
    if (step.type !== "discard" || !step.cwd) continue;
    const { folder, discarding } = step.command;
    const cwd = path.resolve(step.cwd, folder);
    workingFolders.push(cwd);
    if (discarding.type === "remove")
      targets.push(...discarding.paths.flatMap((name) => filesMatching(path.resolve(cwd, name))));
  }
  return {
    workingFolders: [...new Set(workingFolders)],
    targets: [...new Set(targets)].filter((target) => fs.existsSync(target)),
  };
}

/** The projects at the command's folders or below them, and for a git command those anywhere in the same checkout. */
function projectsNear(command: string, { workingFolders, targets }: NamedPaths): Project[] {
  const folders = targets.filter(isFolder);
  const otherRoots = folders.flatMap(rootsBelow);
  if (/\bgit\b/.test(command)) otherRoots.push(...workingFolders.flatMap(rootsInCheckout));
  return eachStoreOnce([...workingFolders, ...folders, ...otherRoots].map(findProject));
}

export function projectsAtRisk(command: string, steps: readonly ShellStep[], sessionFolder: string): Project[] {
  const isInWholeTree = discardsInWholeTree(command);
  const isByPath = discardsByPath(command);
  if (!isInWholeTree && !isByPath) return [];
  const reached = pathsReached(command, steps, sessionFolder);
  const near = projectsNear(command, reached);
  const worktrees = near.flatMap(inEachWorktree);
  const atRisk: Project[] = [];
  if (isInWholeTree || hasHiddenPaths(command)) atRisk.push(...near);
  // The text may not show which worktree goes: git accepts the end of a path as a name, and a loop may remove several.
  // So every worktree that git could remove counts.
  if (/\bworktree\s+remove\b/.test(command))
    atRisk.push(...worktrees.filter(({ isLinked }) => isLinked).map(({ project }) => project));
  if (isByPath) {
    const all = [...near, ...worktrees.map(({ project }) => project)];
    atRisk.push(...all.filter(({ store }) => reached.targets.some((target) => overlaps(target, store))));
  }
  return eachStoreOnce(atRisk).filter(({ store }) => isFolder(store));
}
