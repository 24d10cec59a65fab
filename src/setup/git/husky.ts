// husky points core.hooksPath at a folder named `_`, which it writes anew at each install and git ignores.
// Each hook there is a runner for the script of the same name in the folder above.

import path from "node:path";
import { isFolder, isInside, realPathOf } from "../../base/paths.ts";
import { readTextIfFile } from "../../base/text/decode.ts";
import { findCheckout, worktreesOf } from "../../git/checkout.ts";
import { askGit } from "../../git/run.ts";
import type { TextEdit } from "../text-edits.ts";
import { hookCleanUp, hookFileEdits, type Tops } from "./hook-files.ts";
import { CHECK_HOOKS, type HookName, hookLine, postCheckoutLine } from "./hook-lines.ts";
import { findHooksPlace } from "./hooks-place.ts";

const HOOKS: readonly HookName[] = [...CHECK_HOOKS, "post-checkout"];

export function isHuskyFolder(folder: string): boolean {
  return path.basename(folder) === "_";
}

export function isHuskyRunner(hook: string): boolean {
  return isHuskyFolder(path.dirname(hook)) && /^\. .*\/h"/m.test(readTextIfFile(hook) ?? "");
}

function lineFor(name: HookName, runners: string, top: string): string {
  return name === "post-checkout" ? postCheckoutLine(path.relative(top, runners)) : hookLine(name);
}

/** The checks in the scripts that the runners in this folder start. */
export function huskyScriptEdits(runners: string, tops: Tops): TextEdit[] {
  const names = isInside(runners, tops.top) ? HOOKS : CHECK_HOOKS;
  return names.flatMap((name) =>
    hookFileEdits(
      { file: path.join(runners, "..", name), name, runner: "husky" },
      lineFor(name, runners, tops.top),
      tops,
    ),
  );
}

/** A new worktree has no runners until husky is installed there, so until then the guard's hooks stand in their place. */
export function huskyStandIns(top: string): TextEdit[] {
  const { folder } = findHooksPlace(top);
  if (!isHuskyFolder(folder) || !isInside(folder, top)) return [];
  const tops = { top, root: top };
  const hooks = HOOKS.flatMap((name) => {
    const script = { file: `${folder}/${name}`, name, runner: "git" } as const;
    return isHuskyRunner(script.file)
      ? hookCleanUp(script, tops)
      : hookFileEdits(script, lineFor(name, folder, top), tops);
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

/** The stand-ins of every worktree. A bare repository has no main worktree, and under GIT_WORK_TREE there may be no .git. */
export function huskyStandInsEverywhere(top: string): TextEdit[] {
  const checkout = findCheckout(top);
  const worktrees = checkout?.top === top ? worktreesOf(checkout).slice(1) : [];
  const others = worktrees
    .filter((other) => findCheckout(other.top)?.gitFolder === other.gitFolder)
    .map((other) => other.top);
  return [top, ...others.filter(isTopOfWorktree)].flatMap(huskyStandIns);
}
