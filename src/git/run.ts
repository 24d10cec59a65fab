// Runs git. Everything in the guard does so through this file, so that the user's settings cannot change the answers.
// It uses spawnSync, because loading execa would make the hook too slow.

import childProcess from "node:child_process";
import path from "node:path";
import { debug } from "../base/debug.ts";
import { Failure } from "../base/failure.ts";
import { errorCode } from "../base/paths.ts";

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

function gitEnvironment(): NodeJS.ProcessEnv {
  const env: NodeJS.ProcessEnv = { ...process.env, LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0" };
  // For a hook in a linked worktree, git sets GIT_DIR without GIT_WORK_TREE. With only that set,
  // git would take whichever folder it is run in for the worktree's top.
  if (!env.GIT_WORK_TREE) delete env.GIT_DIR;
  for (const name of PATHSPEC_VARIABLES) delete env[name];
  return env;
}

/** The time at which a running git is killed, in milliseconds since 1970. It is set only during withGitTimeLimit. */
let deadline: number | undefined;

/**
 * Limits the time of all the git commands in `work` together. When it is up, git is killed and runGit throws a Failure.
 */
export function withGitTimeLimit<Result>(milliseconds: number, work: () => Result): Result {
  deadline = Date.now() + milliseconds;
  try {
    return work();
  } finally {
    deadline = undefined;
  }
}

/** Finds git's subcommand, such as `status`, after any settings of the form `-c name=value`. */
function commandIn(args: readonly string[]): string | undefined {
  return args[0] === "-c" ? commandIn(args.slice(2)) : args[0];
}

/** The user's GIT_DIR and GIT_WORK_TREE are relative to this process's folder, and git may be run in another. */
function withAbsolutePlaces(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { GIT_DIR, GIT_WORK_TREE } = env;
  if (!GIT_WORK_TREE) return env;
  return { ...env, GIT_DIR: GIT_DIR && path.resolve(GIT_DIR), GIT_WORK_TREE: path.resolve(GIT_WORK_TREE) };
}

export function runGit(cwd: string, args: readonly string[], input?: string): GitResult {
  const timeout = deadline && Math.max(deadline - Date.now(), 1);
  const options = { cwd, input, timeout, env: withAbsolutePlaces(gitEnvironment()), maxBuffer: Infinity };
  const { status, stdout, stderr, error } = childProcess.spawnSync("git", [...OVERRIDES, ...args], options);
  debug("git", `${args.join(" ")}: exit ${status}`);
  if (errorCode(error) === "ETIMEDOUT") throw new Failure(`git ${commandIn(args)} took too long`);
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
