// Finds the stores that need a snapshot before a command. A store is included when in doubt, which costs only time.

import fs from "node:fs";
import path from "node:path";
import { filesMatching, isFolder, isInside, realPathOf } from "../../base/paths.ts";
import { findProject, type Project } from "../../forge/project.ts";
import type { RiskStep, ShellStep } from "../shell/steps.ts";
import { rootsBelow, rootsInCheckout } from "./projects.ts";
import { inEachWorktree } from "./worktrees.ts";

const LONGEST_SEARCHED = 2000;
const QUOTED_TEXT_OR_WORD = /(?<=")[^"]*(?=")|(?<=')[^']*(?=')|[^\s;&|()'"=]+/g;
/** The first part of a path that has a wildcard, and all that follows it. */
const FROM_WILDCARD = /[^/]*[*?[].*/s;

/** The projects at the folders, or below one of the `searched`. */
function projectsNear(folders: readonly string[], searched: readonly string[]): Project[] {
  const existing = [...new Set(searched)].filter(isFolder);
  return [...new Set([...folders, ...existing, ...existing.flatMap(rootsBelow)])].map(findProject);
}

/** The projects, in any worktree, whose store is in one of the paths or holds one. */
function projectsTargeted(paths: readonly string[], folder: string, sessionFolder: string): Project[] {
  const targets = paths
    // A pattern also stands for the folder that it searches, since git's wildcards match at any depth.
    .flatMap((name) => [...filesMatching(path.resolve(folder, name)), name.replace(FROM_WILDCARD, "")])
    .map((name) => path.resolve(folder, name))
    .filter((target) => fs.existsSync(target))
    .map(realPathOf);
  if (targets.length === 0) return [];
  return projectsNear([sessionFolder, folder], targets)
    .flatMap((project) => [project, ...inEachWorktree(project).map((worktree) => worktree.project)])
    .filter(({ store }) => {
      const realStore = realPathOf(store);
      return targets.some((target) => isInside(realStore, target) || isInside(target, realStore));
    });
}

function projectsReached({ reach, cwd }: RiskStep, command: string, sessionFolder: string): Project[] {
  const folder = path.resolve(cwd ?? sessionFolder, reach.folder);
  if (cwd && reach.paths) return projectsTargeted(reach.paths, folder, sessionFolder);
  // The step may get its folder from any word of the command, as in `for app in a b; do git -C $app stash; done`.
  const words = command.slice(0, LONGEST_SEARCHED).match(QUOTED_TEXT_OR_WORD) ?? [];
  const named = words.map((word) => path.resolve(cwd ?? sessionFolder, word.replace(FROM_WILDCARD, "")));
  const near = projectsNear([sessionFolder, folder, ...rootsInCheckout(folder)], named);
  if (!reach.mayRemoveWorktree) return near;
  // The text may not show which worktree goes: git accepts the end of a path as a name, and a loop may remove several.
  return [...near, ...near.flatMap(inEachWorktree).flatMap(({ isLinked, project }) => (isLinked ? project : []))];
}

export function projectsAtRisk(command: string, steps: readonly ShellStep[], sessionFolder: string): Project[] {
  // A long script may repeat one wipe many times, and each search starts git.
  const risks = new Map(steps.flatMap((step) => (step.type === "risk" ? [[JSON.stringify(step), step]] : [])));
  const atRisk = [...risks.values()].flatMap((step) => projectsReached(step, command, sessionFolder));
  const byStore = new Map(atRisk.map((project) => [realPathOf(project.store), project]));
  return [...byStore.values()].filter(({ store }) => isFolder(store));
}
