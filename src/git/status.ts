// Which files of a worktree no commit holds, asked of git without letting it start a program.

import { runGit, splitAtNuls } from "./run.ts";

/** `staged` means that the file is as the index has it, and `edited` that it differs from the index. */
export type FileStatus = "staged" | "edited" | "conflicted" | "untracked" | "ignored";

function statusOf(code: string): FileStatus {
  if (code === "??") return "untracked";
  if (code === "!!") return "ignored";
  if (/U|AA|DD/.test(code)) return "conflicted";
  return code.endsWith(" ") ? "staged" : "edited";
}

/**
 * git status passes a changed file through its clean filter, which is a program that the project's config names.
 * These options turn each filter off. Undefined where a filter's name cannot be given to -c.
 */
function withoutFilters(top: string): string[] | undefined {
  const keys = splitAtNuls(runGit(top, ["config", "-z", "--name-only", "--get-regexp", "^filter\\."]).stdout);
  if (keys.some((key) => key.includes("="))) return undefined;
  return keys.flatMap((key) => ["-c", `${key}=`]);
}

/**
 * The files under `place` that differ from HEAD, deleted ones too, by their paths from the repository's top.
 * Undefined where git cannot say.
 */
export function uncommittedFiles(top: string, place: string): Map<string, FileStatus> | undefined {
  const settings = withoutFilters(top);
  if (!settings) return undefined;
  const options = ["--porcelain", "-z", "--no-renames", "--ignore-submodules", "--untracked-files=all", "--ignored"];
  const { exitCode, stdout } = runGit(top, [...settings, "status", ...options, "--", `:(literal)${place || "."}`]);
  if (exitCode !== 0) return undefined;
  return new Map(splitAtNuls(stdout).map((line) => [line.slice(3), statusOf(line.slice(0, 2))]));
}
