// Finds the stores that a command might discard files of. When in doubt it includes a store, which costs only time.

import fs from "node:fs";
import path from "node:path";
import { filesMatching, isFolder, realPathOf } from "../../base/paths.ts";
import { findProject, type Project } from "../../forge/project.ts";
import type { ShellStep } from "../shell/steps.ts";
import { rootsBelow, rootsInCheckout } from "./projects.ts";
import { discardsByPath, discardsInWholeTree, hasHiddenPaths, overlaps, placesNamed } from "./quick-test.ts";
import { inEachWorktree } from "./worktrees.ts";

function eachStoreOnce(projects: readonly Project[]): Project[] {
  return [...new Map(projects.map((project) => [realPathOf(project.store), project])).values()];
}

/** `steps` add what only following the shell shows, such as the values of variables. */
export function projectsAtRisk(command: string, steps: readonly ShellStep[], sessionFolder: string): Project[] {
  const isInWholeTree = discardsInWholeTree(command);
  const isByPath = discardsByPath(command);
  if (!isInWholeTree && !isByPath) return [];
  const { workingFolders, places } = placesNamed(command, sessionFolder);
  for (const step of steps) {
    if (step.type !== "discard" || !step.cwd) continue;
    const { folder, discarding } = step.command;
    const cwd = path.resolve(step.cwd, folder);
    workingFolders.push(cwd);
    if (discarding.type === "remove")
      places.push(...discarding.paths.flatMap((name) => filesMatching(path.resolve(cwd, name))));
  }
  const existing = [...new Set(places)].filter((place) => fs.existsSync(place));
  const folders = existing.filter(isFolder);
  const otherRoots = folders.flatMap(rootsBelow);
  if (/\bgit\b/.test(command)) otherRoots.push(...[...new Set(workingFolders)].flatMap(rootsInCheckout));
  const near = eachStoreOnce([...workingFolders, ...folders, ...otherRoots].map(findProject));
  const worktrees = near.flatMap(inEachWorktree);
  const atRisk: Project[] = [];
  if (isInWholeTree || hasHiddenPaths(command)) atRisk.push(...near);
  // git also knows a worktree by the end of its path, and a loop may remove several, so each linked one counts.
  if (/\bworktree\s+remove\b/.test(command))
    atRisk.push(...worktrees.filter(({ isLinked }) => isLinked).map(({ project }) => project));
  if (isByPath) {
    const all = [...near, ...worktrees.map(({ project }) => project)];
    atRisk.push(...all.filter(({ store }) => existing.some((place) => overlaps(place, store))));
  }
  return eachStoreOnce(atRisk).filter(({ store }) => isFolder(store));
}
