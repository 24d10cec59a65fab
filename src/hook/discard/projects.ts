// Finds the projects that a command can reach although it does not run in them: the other projects of a monorepo, and
// a project's copies in other worktrees, each of which has a store of its own.

import fs from "node:fs";
import path from "node:path";
import { debugFault } from "../../base/output.ts";
import { realPathOf } from "../../base/paths.ts";
import { CONFIG_FILE, type Project } from "../../forge/project.ts";
import { diskPathOf, findCheckout, isLinkedWorktree, worktreesOf } from "../../git/checkout.ts";
import { askGit, splitAtNuls } from "../../git/run.ts";

/** Every `rm -r` of a folder pays for the search below it, so the search is kept short. */
const MOST_FOLDERS_SEARCHED = 100;

function isRoot(folder: string): boolean {
  return fs.existsSync(`${folder}/${CONFIG_FILE}`);
}

/** The roots of the projects anywhere in the checkout that holds the folder. */
export function rootsInCheckout(folder: string): string[] {
  const top = findCheckout(folder)?.top;
  if (top === undefined) return [];
  const list = (...args: string[]): string[] => splitAtNuls(askGit(top, "ls-files", "-z", "--others", ...args));
  const configs = list("--cached", "--exclude-standard", "--", `:(glob)**/${CONFIG_FILE}`);
  // The list above lacks a project that git ignores. This one has ignored paths too. With --directory, git names each
  // untracked folder, such as node_modules, without the cost of entering it.
  const untracked = list("--directory").filter((name) => name.endsWith("/") || name.endsWith(CONFIG_FILE));
  // Both `app/.forge/` and `app/.forge/config.json` stand for the root `app`.
  const candidates = [...configs, ...untracked].map((name) =>
    path.resolve(top, name.replace(/(^|\/)\.forge\/(config\.json)?$/, "")),
  );
  return [...new Set(candidates)].filter(isRoot);
}

function subfoldersOf(folder: string): string[] {
  try {
    return fs
      .readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isDirectory() && !entry.name.startsWith("."))
      .map(({ name }) => `${folder}/${name}`);
  } catch (error) {
    debugFault(error);
    return [];
  }
}

/** The roots of the projects at or below a folder, the nearest first. The search is short, and may miss a deep one. */
export function rootsBelow(folder: string): string[] {
  const searched: string[] = [];
  const waiting = [folder];
  // The loop also reaches the folders that it appends.
  for (const next of waiting) {
    if (path.basename(next) === "node_modules") continue;
    searched.push(next);
    if (searched.length >= MOST_FOLDERS_SEARCHED) break;
    if (waiting.length < MOST_FOLDERS_SEARCHED) waiting.push(...subfoldersOf(next).slice(0, MOST_FOLDERS_SEARCHED));
  }
  return searched.filter(isRoot);
}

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
    return [
      {
        top,
        isLinked: isLinkedWorktree(worktree),
        project: { ...project, cwd: base, root: project.root && base, base, store },
      },
    ];
  });
}
