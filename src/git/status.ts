// Asks git which files of a worktree have uncommitted changes, without letting it start a program that the
// project names.

import path from "node:path";
import { realPathOf, withContents } from "../base/paths.ts";
import { type Checkout, findCheckout, ignoresCase, prefixOf, repoPathOf } from "./checkout.ts";
import { runGit, splitAtNuls } from "./run.ts";

/** `staged` means that the file is as the index has it, and `edited` that it differs from the index. */
export type FileStatus = "staged" | "edited" | "conflicted" | "untracked" | "ignored";

/**
 * `code` is the two letters of `git status --porcelain`. The first is for the index, and the second for the worktree.
 */
function statusOf(code: string): FileStatus {
  if (code === "??") return "untracked";
  if (code === "!!") return "ignored";
  if (/U|AA|DD/.test(code)) return "conflicted";
  return code.endsWith(" ") ? "staged" : "edited";
}

/**
 * git status passes a changed file through its clean filter, which is a program that the project's config names.
 * This returns the options that turn each filter off, or undefined if a name has an = sign, which -c cannot take.
 */
function withoutFilters(top: string): string[] | undefined {
  const keys = splitAtNuls(runGit(top, ["config", "-z", "--name-only", "--get-regexp", "^filter\\."]).stdout);
  if (keys.some((key) => key.includes("="))) return undefined;
  return keys.flatMap((key) => ["-c", `${key}=`]);
}

/**
 * Lists the files under `repoPath` that differ from HEAD, including deleted, untracked and ignored ones. Their paths
 * are relative to the repository's top. Returns undefined if git cannot say.
 */
export function uncommittedFiles(top: string, repoPath: string): Map<string, FileStatus> | undefined {
  const checkout = findCheckout(top);
  const settings = withoutFilters(top);
  if (!settings) return undefined;
  const options = ["--porcelain", "-z", "--no-renames", "--ignore-submodules", "--untracked-files=all", "--ignored"];
  // git lists an untracked file as the disk spells it, which may differ from `repoPath`.
  const pathspec = `:(literal${checkout && ignoresCase(checkout) ? ",icase" : ""})${repoPath || "."}`;
  const { exitCode, stdout } = runGit(top, [...settings, "status", ...options, "--", pathspec]);
  if (exitCode !== 0) return undefined;
  return new Map(splitAtNuls(stdout).map((line) => [line.slice(3), statusOf(line.slice(0, 2))]));
}

/**
 * Like uncommittedFiles, for the files in a folder, by their paths inside it. Without a checkout none is known to be
 * saved, so all are listed as ignored.
 */
export function uncommittedIn(folder: string, checkout: Checkout | undefined): [string, FileStatus][] | undefined {
  const realFolder = realPathOf(folder);
  if (!checkout) return withContents(realFolder).map((file) => [path.relative(realFolder, file), "ignored"]);
  const prefix = prefixOf(checkout, folder);
  const statuses = uncommittedFiles(checkout.top, repoPathOf(checkout, folder));
  return statuses && [...statuses].map(([name, status]) => [name.slice(prefix.length), status]);
}
