// The worktrees that status looks at, and how to name one and run a command in it from where the user stands.

import path from "node:path";
import { realPathOf } from "../base/paths.ts";
import { shellLine, showName } from "../base/text.ts";
import { ProjectView } from "../check/project-view.ts";
import { findProject } from "../forge/project.ts";
import { type WorktreeHistory, worktreeHistories } from "../history/git-links.ts";
import { subjectOfFile } from "../report/changes.ts";

export interface Worktree {
  history: WorktreeHistory;
  /** The folder of the Forge project in it. */
  base: string;
  /** Undefined for a worktree that was removed, or whose checkout lacks the project. */
  view: ProjectView | undefined;
  /** Whether this is the worktree in which the user ran status. */
  isOwn: boolean;
}

/** A worktree that exists and has the project, so that its records can be read. */
export type LiveWorktree = Worktree & { view: ProjectView };

export function isLive(worktree: Worktree): worktree is LiveWorktree {
  return worktree.view !== undefined;
}

/** The user's own comes first. The views share one reading of each history, so nothing may be written through them. */
export function openWorktrees({ project, sources }: ProjectView): [LiveWorktree, ...Worktree[]] {
  const [own, ...others] = worktreeHistories(project) as [WorktreeHistory, ...WorktreeHistory[]];
  const sharedSources = { ...sources, historyCache: new Map() };
  const baseFromStore = path.relative(project.store, project.base);
  const folders = new Set([realPathOf(own.folder)]);
  const worktrees: Worktree[] = [];
  for (const history of others) {
    // Worktrees may share one store through a symlink, and then they have one history.
    if (folders.has(realPathOf(history.folder))) continue;
    folders.add(realPathOf(history.folder));
    const base = path.resolve(history.store, baseFromStore);
    const found = history.removedAt === undefined ? findProject(base) : undefined;
    const view = found?.store === history.store ? new ProjectView(found, sharedSources) : undefined;
    worktrees.push({ history, base, view, isOwn: false });
  }
  const view = new ProjectView(project, sharedSources);
  return [{ history: own, base: project.base, view, isOwn: true }, ...worktrees];
}

export function worktreeName(folder: string): string {
  return showName(path.relative(process.cwd(), folder) || ".");
}

/** Such as " in worktree ../T4". It is empty for the user's own. */
export function inWorktree({ history, isOwn }: Worktree): string {
  if (isOwn) return "";
  return ` in ${history.removedAt === undefined ? "" : "removed "}worktree ${worktreeName(history.worktree)}`;
}

/** Such as "task T4 in worktree ../T4". */
export function subjectIn(file: string, worktree: Worktree): string {
  return subjectOfFile(file) + inWorktree(worktree);
}

/** Makes a command act in that worktree. The parentheses start a subshell, so that the user stays where they are. */
export function commandIn({ base, isOwn }: Worktree, command: string): string {
  return isOwn ? command : `(${shellLine(["cd", base])} && ${command})`;
}
