// Runs git. Everything in the guard does so through this file, so that the user's settings cannot change the answers.
// It uses spawnSync, because loading execa would make the hook too slow.
//
// The end of the file has the plain questions that several folders ask: where a repository's own files are, and which
// commits, stashes and index entries it has. Unlike checkout.ts, these start git, so they respect all its settings.

import childProcess from "node:child_process";
import path from "node:path";
import { debug, Failure, SetupFailure } from "../base/output.ts";
import { errorCode } from "../base/paths.ts";
import { sharedByBundles } from "../base/runtime.ts";

/** The user's config must neither change what git prints nor have git start a program. */
const OVERRIDES = [
  "color.ui=false",
  "core.quotePath=false",
  "core.fsmonitor=false",
  "log.showSignature=false",
  "log.follow=false",
  "i18n.logOutputEncoding=UTF-8",
].flatMap((setting) => ["-c", setting]);

interface GitResult {
  /** Null where git could not be started. */
  exitCode: number | null;
  stdout: Buffer;
  /** The first line of git's stderr, or the reason why git could not be started. */
  complaint: string;
}

/**
 * git passes options such as --literal-pathspecs to its hooks in these variables. They would change what the guard's
 * own pathspecs match.
 */
const PATHSPEC_VARIABLES = [
  "GIT_LITERAL_PATHSPECS",
  "GIT_GLOB_PATHSPECS",
  "GIT_NOGLOB_PATHSPECS",
  "GIT_ICASE_PATHSPECS",
];

interface Limits {
  mayFetch?: boolean;
  /** `time` is when a running git is killed, in milliseconds since 1970. */
  deadline?: { time: number; whenLate: WhenLate };
}

/** Past a deadline, runGit either throws a Failure, or answers as it does where git is not installed. */
type WhenLate = "throw" | "do-without-git";

function limits(): Limits {
  return sharedByBundles("git-limits");
}

/**
 * In a partial clone, git fetches each object that it lacks, one at a time. That is turned off except in the commands
 * that call this, which judge commits and so cannot do without their content.
 */
export function letGitFetch(): void {
  limits().mayFetch = true;
}

/**
 * A git before 2.39.4 ignores the first variable. It starts a fetch, which the empty list of protocols then stops.
 * To see whether the installed git knows a variable, look for it in `git help git`.
 */
const NO_FETCH = { GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "" };

function gitEnvironment(): NodeJS.ProcessEnv {
  const env: NodeJS.ProcessEnv = { ...process.env, LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0" };
  if (!limits().mayFetch) Object.assign(env, NO_FETCH);
  // For a hook in a linked worktree, git sets GIT_DIR without GIT_WORK_TREE. With only that set,
  // git would take whichever folder it is run in for the worktree's top. See --git-dir in `git help git`.
  if (!env.GIT_WORK_TREE) delete env.GIT_DIR;
  // These two are relative to this process's folder, and git may be run in another.
  for (const name of ["GIT_DIR", "GIT_WORK_TREE"]) if (env[name]) env[name] = path.resolve(env[name]);
  for (const name of PATHSPEC_VARIABLES) delete env[name];
  return env;
}

/** Limits the time of all the git commands in `work` together. The limit takes the place of any outer one. */
export function withGitTimeLimit<Result>(
  milliseconds: number,
  work: () => Result,
  whenLate: WhenLate = "throw",
): Result {
  const outer = limits().deadline;
  limits().deadline = { time: Date.now() + milliseconds, whenLate };
  try {
    return work();
  } finally {
    limits().deadline = outer;
  }
}

/** Finds git's subcommand, such as `status`, after any settings of the form `-c name=value`. */
function commandIn(args: readonly string[]): string | undefined {
  return args[0] === "-c" ? commandIn(args.slice(2)) : args[0];
}

function lateResult(args: readonly string[]): GitResult {
  const complaint = `git ${commandIn(args)} took too long`;
  if (limits().deadline?.whenLate === "throw") throw new Failure(complaint);
  return { exitCode: null, stdout: Buffer.alloc(0), complaint };
}

export function runGit(cwd: string, args: readonly string[], input?: string): GitResult {
  const { deadline } = limits();
  const timeout = deadline && deadline.time - Date.now();
  if (timeout !== undefined && timeout <= 0) return lateResult(args);
  const env = gitEnvironment();
  const options = { cwd, input, timeout, env, killSignal: "SIGKILL", maxBuffer: Infinity } as const;
  const { status, stdout, stderr, error } = childProcess.spawnSync("git", [...OVERRIDES, ...args], options);
  debug("git", `${args.join(" ")}: exit ${status}`);
  if (errorCode(error) === "ETIMEDOUT") return lateResult(args);
  const complaint = stderr?.toString().trim().split("\n", 1)[0] || (error?.message ?? "");
  return { exitCode: status, stdout: stdout ?? Buffer.alloc(0), complaint };
}

/** Returns what git prints, without the last newline. Returns undefined if git fails or is not installed. */
export function askGit(cwd: string, ...args: string[]): string | undefined {
  const { exitCode, stdout } = runGit(cwd, args);
  return exitCode === 0 ? stdout.toString().replace(/\n$/, "") : undefined;
}

/** Returns what git prints, and throws a Failure if git fails. */
export function gitOutput(cwd: string, args: readonly string[], input?: string): Buffer {
  const { exitCode, stdout, complaint } = runGit(cwd, args, input);
  if (exitCode !== 0) throw new Failure(`git ${commandIn(args)} failed: ${complaint}`);
  return stdout;
}

/** Splits the output of a git command that was given -z, which ends each item with a NUL. */
export function splitAtNuls(output: Buffer | string | undefined): string[] {
  return output?.toString().split("\0").slice(0, -1) ?? [];
}

/**
 * Returns the worktree's top folder. Throws if git is missing or refuses to work, and outside a repository with a message
 * that starts with `need`, such as "--git needs".
 */
export function requireRepositoryTop(cwd: string, need: string): string {
  const { exitCode, stdout, complaint } = runGit(cwd, ["rev-parse", "--show-toplevel"]);
  if (exitCode === 0) return stdout.toString().replace(/\n$/, "");
  // git has one exit code for every fatal error, so only the message tells them apart. runGit keeps it in English.
  if (complaint.includes("not a git repository (or any"))
    throw new SetupFailure(`${need} a git repository.`, "Run git init first.");
  if (exitCode === null) throw new SetupFailure(`cannot run git (${complaint}).`, "Install it, or put it on PATH.");
  const remedy = complaint.includes("dubious ownership")
    ? "If you trust its owner, run git status there, which prints the safe.directory setting to add."
    : "See what git status says there.";
  throw new SetupFailure(`git refuses the repository of ${cwd} (${complaint}).`, remedy);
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

/** Ends a command with the pathspec for one file, for a folder's prefix, or with "" for every file. */
export function onlyUnder(prefix: string): string[] {
  return ["--", `:(literal)${prefix || "."}`];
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

/** Twelve digits tell a commit from the others even in a very large repository. */
export function shortCommitId(commit: string): string {
  return commit.slice(0, 12);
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
  /** The path from the repository's top, without the prefix that was asked about. */
  file: string;
}

export function listIndex(
  top: string,
  which: "--stage" | "--unmerged" | "--resolve-undo",
  prefix: string = "",
): IndexEntry[] {
  return splitAtNuls(askGit(top, "ls-files", "-z", which, ...onlyUnder(prefix))).map((line) => {
    const [, mode = "", id = "", stage = "", file = ""] = /^(\d+) (\w+) (\d)\t(.*)$/s.exec(line) ?? [];
    return { mode, id, stage, file: file.slice(prefix.length) };
  });
}
