// What git and the repository must be like for the hooks and the merge driver to guard a store.

import path from "node:path";
import { isFolder, isInside, realPathOf } from "../../base/paths.ts";
import type { Project } from "../../forge/project.ts";
import { askGit } from "../../git/run.ts";

const OLDEST_GIT = "2.25";

export const RUN_SETUP = "Run: store-guard setup --git";

/** Why commits or merges go unguarded, and what to do about it. */
export interface Gap {
  cause: string;
  remedy: string;
  /** Text that the remedy asks the user to put in a file. */
  toAdd?: string;
}

function gapInVersion(top: string): Gap | undefined {
  const version = /\d+\.\d+/.exec(askGit(top, "version") ?? "")?.[0];
  if (!version || version.localeCompare(OLDEST_GIT, "en", { numeric: true }) >= 0) return undefined;
  return {
    cause: `this is git ${version}, and the checks need ${OLDEST_GIT} or later`,
    remedy: "Install a newer git.",
  };
}

/**
 * runGit ignores GIT_DIR unless GIT_WORK_TREE is set too. If GIT_DIR names another repository than the one around the
 * project, the guard and the user's git would therefore look at different repositories.
 */
function gapInEnvironment(top: string): Gap | undefined {
  const { GIT_DIR, GIT_WORK_TREE } = process.env;
  if (!GIT_DIR || GIT_WORK_TREE) return undefined;
  const named = askGit(top, "rev-parse", "--resolve-git-dir", path.resolve(GIT_DIR));
  if (named && realPathOf(named) === askGit(top, "rev-parse", "--absolute-git-dir")) return undefined;
  return { cause: `GIT_DIR does not name the repository at ${top}`, remedy: "Unset it, or set GIT_WORK_TREE too." };
}

function gapInStore(top: string, project: Project): Gap | undefined {
  const store = realPathOf(project.store);
  const remedy = "Keep the store in the project's own repository, or run store-guard scan before you commit it.";
  if (!isInside(store, top))
    return { cause: `the store, ${project.store}, is outside the git repository at ${top}`, remedy };
  const storeTop = isFolder(store) ? askGit(store, "rev-parse", "--show-toplevel") : top;
  if (storeTop === top) return undefined;
  return { cause: `the store is in a submodule or a repository of its own, ${storeTop ?? store}`, remedy };
}

/** The reason, if there is one, why the hooks and the driver could not work here even once they are installed. */
export function unmetRequirement(top: string, project: Project): Gap | undefined {
  return gapInVersion(top) ?? gapInEnvironment(top) ?? gapInStore(top, project);
}
