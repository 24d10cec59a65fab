// Asks git where a repository and its own files are. Unlike checkout.ts, this starts git, so it respects all
// its settings.

import path from "node:path";
import { SetupFailure } from "../base/output.ts";
import { askGit, runGit, splitAtNuls } from "./run.ts";

/**
 * Returns the worktree's top folder, or undefined outside a repository. Throws if git is missing or refuses to work.
 */
function findRepositoryTop(cwd: string): string | undefined {
  const { exitCode, stdout, complaint } = runGit(cwd, ["rev-parse", "--show-toplevel"]);
  if (exitCode === 0) return stdout.toString().replace(/\n$/, "");
  // git has one exit code for every fatal error, so only the message tells them apart. runGit keeps it in English.
  if (complaint.includes("not a git repository (or any")) return undefined;
  if (exitCode === null) throw new SetupFailure(`cannot run git (${complaint}).`, "Install it, or put it on PATH.");
  const remedy = complaint.includes("dubious ownership")
    ? "If you trust its owner, run git status there, which prints the safe.directory setting to add."
    : "See what git status says there.";
  throw new SetupFailure(`git refuses the repository of ${cwd} (${complaint}).`, remedy);
}

/**
 * Returns the worktree's top folder. Outside a repository it throws, with a message that starts with `need`, such as
 * "--git needs".
 */
export function requireRepositoryTop(cwd: string, need: string): string {
  const top = findRepositoryTop(cwd);
  if (top === undefined) throw new SetupFailure(`${need} a git repository.`, "Run git init first.");
  return top;
}

/** Returns the path that git uses for one of its own files, such as `hooks`, or undefined outside a repository. */
export function gitPath(cwd: string, name: string): string | undefined {
  const target = askGit(cwd, "rev-parse", "--git-path", name);
  return target && path.resolve(cwd, target);
}

/** Escapes the wildcards in a path, for use as a pattern in .gitignore or .gitattributes. */
export function escapeGlob(name: string): string {
  return name.replace(/[\\*?[\]]/g, "\\$&");
}

/** The value that .gitattributes and the like give one of a file's attributes. */
export function gitAttribute(cwd: string, attribute: string, file: string): string | undefined {
  // git prints the file, the attribute's name and its value.
  return splitAtNuls(askGit(cwd, "check-attr", "-z", attribute, "--", file))[2];
}

/** The commit that a name such as HEAD or CHERRY_PICK_HEAD stands for, if there is one. */
export function commitNamed(top: string, name: string): string | undefined {
  return askGit(top, "rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`);
}

export interface ListedCommit {
  commit: string;
  /** When it was committed, in seconds since 1970. */
  second: number;
  parents: string[];
}

/** `args` choose the commits, as they would for `git log`. */
export function listCommits(top: string, ...args: string[]): ListedCommit[] {
  const lines = askGit(top, "log", "--format=%H %ct %P", ...args, "--")?.split("\n") ?? [];
  return lines.filter(Boolean).map((line) => {
    const [commit = "", second, ...parents] = line.trim().split(" ");
    return { commit, second: Number(second), parents };
  });
}

/** Newest first. A stash keeps its tracked files in its own tree, and its untracked ones in its third parent. */
export function listStashes(top: string): ListedCommit[] {
  return listCommits(top, "--walk-reflogs", "refs/stash");
}

/** One version of a file in git's index, which numbers the versions in a conflict and calls that number the stage. */
export interface IndexEntry {
  mode: string;
  /** The id of the version's blob. */
  id: string;
  stage: string;
  /** From the repository's top. */
  file: string;
}

export function listIndex(
  top: string,
  which: "--stage" | "--unmerged" | "--resolve-undo",
  repoPath: string = ".",
): IndexEntry[] {
  return splitAtNuls(askGit(top, "ls-files", "-z", which, "--", `:(literal)${repoPath}/`)).map((line) => {
    const [, mode = "", id = "", stage = "", file = ""] = /^(\d+) (\w+) (\d)\t(.*)$/s.exec(line) ?? [];
    return { mode, id, stage, file };
  });
}
