// Puts the checks in husky's scripts. husky points core.hooksPath at a folder named `_`, usually `.husky/_`, which git
// ignores and husky writes anew at each install. Each hook there is a "runner", which starts the user's script of the
// same name in the folder above. So the checks go in those scripts, and not in the runners.

import path from "node:path";
import { isFolder, isInside, readTextIfFile, realPathOf } from "../../base/paths.ts";
import { findCheckout, worktreesOf } from "../../git/checkout.ts";
import { askGit } from "../../git/run.ts";
import type { TextEdit } from "../text-edits.ts";
import { type HookScript, hookCleanUp, hookFileEdits } from "./hook-files.ts";
import { CHECK_HOOKS, type HookName, hookLine, postCheckoutLine } from "./hook-lines.ts";
import { findHooksPlace } from "./hooks-place.ts";

const HOOKS: readonly HookName[] = [...CHECK_HOOKS, "post-checkout"];

export function isHuskyFolder(folder: string): boolean {
  return path.basename(folder) === "_";
}

/** A runner loads husky's helper script, which is named `h`, with a line such as `. "$(dirname "$0")/h"`. */
export function isHuskyRunner(hook: string): boolean {
  return isHuskyFolder(path.dirname(hook)) && /^\. .*\/h"/m.test(readTextIfFile(hook) ?? "");
}

function lineFor(name: HookName, runners: string, top: string): string {
  return name === "post-checkout" ? postCheckoutLine(path.relative(top, runners)) : hookLine(name);
}

/** The checks in the scripts that the runners in this folder start. */
export function huskyScriptEdits(runners: string, top: string): TextEdit[] {
  // A new worktree lacks the runners only if they are inside the worktree, so only then is post-checkout needed.
  const names = isInside(runners, top) ? HOOKS : CHECK_HOOKS;
  return names.flatMap((name) => {
    const script: HookScript = { file: path.join(runners, "..", name), name, runner: "husky" };
    return hookFileEdits(script, lineFor(name, runners, top), top);
  });
}

/**
 * A new worktree has no runners until husky is installed there, so git would run no hook in it. These edits put
 * "stand-in" hooks, which run only the guard's checks, in the runners' place. husky overwrites them when it is
 * installed.
 */
export function huskyStandIns(top: string): TextEdit[] {
  const { folder } = findHooksPlace(top);
  if (!isHuskyFolder(folder) || !isInside(folder, top)) return [];
  const hooks = HOOKS.flatMap((name) => {
    const script = { file: `${folder}/${name}`, name, runner: "git" } as const;
    return isHuskyRunner(script.file)
      ? hookCleanUp(script, top)
      : hookFileEdits(script, lineFor(name, folder, top), top);
  });
  const ignoreFile: TextEdit = {
    file: `${folder}/.gitignore`,
    add: (text) => text || "# store-guard setup\n*\n",
    remove: (text) => (text.startsWith("# store-guard") ? "" : text),
  };
  return [...hooks, ignoreFile];
}

function isTopOfWorktree(folder: string): boolean {
  return isFolder(folder) && askGit(folder, "rev-parse", "--show-toplevel") === realPathOf(folder);
}

/** The stand-ins of this worktree and of the repository's other ones. */
export function huskyStandInsEverywhere(top: string): TextEdit[] {
  // Under GIT_WORK_TREE the top may have no .git, and the checkout that is found may then be another repository's.
  const checkout = findCheckout(top);
  // The first in the list is this worktree.
  const worktrees = checkout?.top === top ? worktreesOf(checkout).slice(1) : [];
  // A listed folder may be gone or belong to something else, and a bare repository has no main worktree.
  const others = worktrees
    .filter((other) => findCheckout(other.top)?.gitFolder === other.gitFolder)
    .map((other) => other.top);
  return [top, ...others.filter(isTopOfWorktree)].flatMap(huskyStandIns);
}
