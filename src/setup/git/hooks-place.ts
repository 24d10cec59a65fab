// Where git takes its hooks from.

import path from "node:path";
import { quote } from "../../base/text/escape.ts";
import { askGit, splitAtNuls } from "../../git/run.ts";

export interface HooksPlace {
  folder: string;
  /** The user's or the system's config names the folder, so other repositories use it too. */
  isShared: boolean;
  /** Why git runs no hook file at all here. */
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

function hooksPaths(top: string, ...options: string[]): string[] {
  return splitAtNuls(
    askGit(top, "config", ...options, "--includes", "-z", "--type=path", "--get-all", "core.hooksPath"),
  );
}

function turnsHooksOff(value: string): boolean {
  return value === "" || value === "/dev/null";
}

/** A setting from the environment, as Gemini CLI's shell has, turns the hooks off but does not move them. */
export function findHooksPlace(top: string): HooksPlace {
  // git prints each origin before its value. The clearer --show-scope is missing from git 2.25.
  const originsAndValues = hooksPaths(top, "--show-origin");
  const values = originsAndValues.filter((_, index) => index % 2 === 1);
  const usable = values.findLast((value) => !turnsHooksOff(value));
  const isAbsolute = usable !== undefined && path.isAbsolute(usable);
  const place: HooksPlace = {
    folder: usable ? path.resolve(top, usable) : ownHooksFolder(top),
    isShared:
      isAbsolute && !hooksPaths(top, "--local").includes(usable) && !hooksPaths(top, "--worktree").includes(usable),
  };
  const strongest = values.at(-1);
  if (strongest === undefined || !turnsHooksOff(strongest)) return place;
  const origin = /^file:(.*)/s.exec(originsAndValues.at(-2) ?? "")?.[1] ?? "this shell's environment";
  return { ...place, offBy: `core.hooksPath is ${quote(strongest)} in ${origin}` };
}
