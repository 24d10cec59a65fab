// Runs git for the commands that need it.

import { Failure } from "../base/failure.ts";
import { loadBundle } from "../base/package-files.ts";
import type { Captured } from "../guard/child.ts";

/** In a worktree's hook git sets GIT_DIR alone, which would make any working folder the repository's top. */
export const GIT_ENV = process.env.GIT_WORK_TREE ? process.env : { ...process.env, GIT_DIR: undefined };

/** Throws a Failure where git is not there. */
export async function runGit(args: string[], input?: string): Promise<Captured> {
  const result = await loadBundle("child").runCaptured(["git", args], { env: GIT_ENV, input });
  if (result.exitCode === undefined) throw new Failure(`cannot run git: ${result.stderr}`);
  return result;
}

/** Undefined where git fails, or is not there. */
export async function askGit(cwd: string, ...args: string[]): Promise<string | undefined> {
  const { exitCode, stdout } = await loadBundle("child").runCaptured(["git", args], { cwd, env: GIT_ENV });
  return exitCode === 0 ? stdout.replace(/\n$/, "") : undefined;
}
