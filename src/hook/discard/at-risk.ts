// Finds the stores that need a snapshot before a command. A store is included when in doubt, which costs only time.

import path from "node:path";
import { filesMatching, isFolder, realPathOf } from "../../base/paths.ts";
import type { Project } from "../../forge/project.ts";
import type { ShellStep } from "../shell/steps.ts";
import { rootsInCheckout } from "./projects.ts";
import {
  discardsByPath,
  discardsInWholeTree,
  hasHiddenPaths,
  type NamedPaths,
  pathsNamed,
  projectsNear,
  projectsTargeted,
} from "./quick-test.ts";
import { inEachWorktree } from "./worktrees.ts";

/** git clean removes a worktree inside its own when it is forced twice. */
const MAY_REMOVE_WORKTREE = /\b(worktree\s+remove|clean|rm)\b/;

/** The folders and paths that the text names, and those that only the steps show, as through a variable. */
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
  // git reaches its whole checkout from any folder of it.
  if (/\bgit\b/.test(command)) workingFolders.push(...[...new Set(workingFolders)].flatMap(rootsInCheckout));
  return { workingFolders: [...new Set(workingFolders)], targets: [...new Set(targets)] };
}

export function projectsAtRisk(command: string, steps: readonly ShellStep[], sessionFolder: string): Project[] {
  const reached = pathsReached(command, steps, sessionFolder);
  const removesWorktree = steps.some(
    (step) => step.type === "discard" && step.command.discarding.type === "remove-worktree",
  );
  const atRisk = discardsByPath(command) ? projectsTargeted(reached) : [];
  if (removesWorktree || discardsInWholeTree(command) || hasHiddenPaths(command)) {
    const near = projectsNear(reached);
    atRisk.push(...near);
    // The text may not show which worktree goes: git accepts the end of a path as a name, and a loop may remove several.
    if (removesWorktree || MAY_REMOVE_WORKTREE.test(command))
      atRisk.push(...near.flatMap(inEachWorktree).flatMap(({ isLinked, project }) => (isLinked ? project : [])));
  }
  const byStore = new Map(atRisk.map((project) => [realPathOf(project.store), project]));
  return [...byStore.values()].filter(({ store }) => isFolder(store));
}
