// Finds the copies of a project in the worktrees of its repository. Each worktree has a store of its own.

import path from "node:path";
import { realPathOf } from "../../base/paths.ts";
import type { Project } from "../../forge/project.ts";
import { commonFolderOf, diskPathOf, findCheckout, worktreesOf } from "../../git/checkout.ts";

export interface WorktreeProject {
  /** The real path of the worktree's top folder. */
  top: string;
  /** False for the main worktree, which git does not remove. */
  isLinked: boolean;
  project: Project;
}

/** The project in each worktree that is still on disk, starting with the given one. The list is empty outside git. */
export function inEachWorktree(project: Project): WorktreeProject[] {
  const checkout = findCheckout(project.store);
  if (!checkout) return [];
  return worktreesOf(checkout).flatMap((worktree) => {
    const top = realPathOf(worktree.top);
    // A bare repository has no main worktree, and a worktree's folder may have been deleted by hand.
    if (findCheckout(top)?.top !== top) return [];
    const base = path.join(top, diskPathOf(checkout, project.base));
    const store = path.join(top, diskPathOf(checkout, project.store));
    const isLinked = commonFolderOf(worktree) !== worktree.gitFolder;
    return [{ top, isLinked, project: { ...project, cwd: base, root: project.root && base, base, store } }];
  });
}
