// Finds the folder that git takes its hook files from, which the setting core.hooksPath can move or turn off.

import path from "node:path";
import { quote } from "../../base/text/message.ts";
import { askGit, splitAtNuls } from "../../git/run.ts";

export interface HooksPlace {
  folder: string;
  /** The user's or the system's config names the folder, so other repositories use it too. */
  isShared: boolean;
  /** If git runs no hook file at all here, this names the setting that is the cause. */
  offBy?: string;
}

/** The folder that all of a repository's worktrees share. */
export function gitCommonFolder(top: string): string {
  return path.resolve(top, askGit(top, "rev-parse", "--git-common-dir") ?? ".git");
}

/** Where the hooks are unless core.hooksPath moves them. */
export function ownHooksFolder(top: string): string {
  return `${gitCommonFolder(top)}/hooks`;
}

/** The values of core.hooksPath, from the weakest config to the strongest. */
function hooksPaths(top: string, ...options: string[]): string[] {
  return splitAtNuls(
    askGit(top, "config", ...options, "--includes", "-z", "--type=path", "--get-all", "core.hooksPath"),
  );
}

function turnsHooksOff(value: string): boolean {
  return value === "" || value === "/dev/null";
}

/** A relative path is resolved in each repository, so only an absolute one from outside the repository is shared. */
function isSharedHooksPath(top: string, value: string): boolean {
  if (!path.isAbsolute(value)) return false;
  return !hooksPaths(top, "--local").includes(value) && !hooksPaths(top, "--worktree").includes(value);
}

/**
 * A value that turns the hooks off, as Gemini CLI's shell sets in its environment, is passed over when the folder is
 * chosen. So setup in such a shell still puts the checks where git looks for them in any other.
 */
export function findHooksPlace(top: string): HooksPlace {
  // git prints each origin before its value. The clearer --show-scope is missing from git 2.25.
  const originsAndValues = hooksPaths(top, "--show-origin");
  const values = originsAndValues.filter((_, index) => index % 2 === 1);
  const usable = values.findLast((value) => !turnsHooksOff(value));
  const place: HooksPlace = usable
    ? { folder: path.resolve(top, usable), isShared: isSharedHooksPath(top, usable) }
    : { folder: ownHooksFolder(top), isShared: false };
  const strongest = values.at(-1);
  if (strongest === undefined || !turnsHooksOff(strongest)) return place;
  const origin = /^file:(.*)/s.exec(originsAndValues.at(-2) ?? "")?.[1] ?? "this shell's environment";
  return { ...place, offBy: `core.hooksPath is ${quote(strongest)} in ${origin}` };
}
