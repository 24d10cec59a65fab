// What doctor finds out by trying: it sends a bad call through each door.

import { type Captured, runCaptured } from "../base/child.ts";
import { describeEnding } from "../base/exit.ts";
import { EXIT_BLOCKED } from "../base/failure.ts";
import { packagePath } from "../base/package-files.ts";
import { programsOnPath } from "../base/paths.ts";
import { clip } from "../base/text/escape.ts";
import { listed } from "../base/text/phrases.ts";
import { shellQuote } from "../base/text/shell-quote.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import type { Project } from "../forge/project.ts";
import { findProjectScript, isShim, TOOL_NAME, type Tool, withExportedMoves } from "../forge/real-tool.ts";
import { type Diagnosis, fine, note, problem } from "./diagnosis.ts";

/** Breaks three rules. It is harmless twice over: the real tool refuses it too, and it is a dry run. */
export const BAD_CALL = ["write", "task", '{"taskId":"store-guard-doctor.json"}', "--dry-run", "surplus"];

const ENTER_GUARD = 'To guard this shell, run: eval "$(store-guard env)"';

export function attempt(command: [string, string[]], input?: string, cwd?: string): Promise<Captured> {
  // Audit mode has a line of its own in the report. Here the question is whether the door works.
  const env = { ...process.env, FORGE_HOOK_AUDIT: undefined, STORE_GUARD_AUDIT: undefined, STORE_GUARD_TRIAL: "1" };
  return runCaptured(command, {
    env,
    input,
    cwd,
    timeout: 10_000,
  });
}

export function wasBlocked({ exitCode, stderr }: Captured): boolean {
  return exitCode === EXIT_BLOCKED && stderr.includes("block: true\n");
}

export function outcomeOf(result: Captured): string {
  const [said = ""] = result.stderr.trim().split("\n");
  return `${describeEnding(result)}${said && `: ${clip(said, 200)}`}`;
}

export async function tryShim(): Promise<[onPath: Diagnosis, trial: Diagnosis]> {
  const programs = programsOnPath(TOOL_NAME, process.env.PATH);
  const at = programs.findIndex(isShim);
  const shim = programs[at] ?? packagePath(`shims/${TOOL_NAME}`);
  let onPath = fine("PATH", `${shim} is first`);
  if (at < 0)
    onPath = problem(
      "PATH",
      `the guard's store-cli is not on PATH${programs[0] ? `, so store-cli is ${programs[0]}` : ""}`,
      ENTER_GUARD,
    );
  if (at > 0)
    onPath = problem(
      "PATH",
      `PATH has another store-cli ahead of the guard's: ${listed([...new Set(programs.slice(0, at))])}`,
      ENTER_GUARD,
    );

  const result = await attempt([shim, BAD_CALL]);
  const remedy = `See that ${GUARD_CONFIG} leaves the rules at "block". If it does, install store-guard again.`;
  const trial = wasBlocked(result)
    ? fine("shim", "blocked a bad call")
    : problem("shim", `did not block a bad call (${outcomeOf(result)})`, remedy);
  return [onPath, trial];
}

export async function tryPreload(project: Project, tool: Tool | undefined): Promise<Diagnosis> {
  const script = tool?.moves ? tool : findProjectScript(project, process.env);
  if (!script || !withExportedMoves(script, project).moves) {
    return note("preload", "not tried, as Forge's store-cli.cjs was not found", "Run doctor inside a Forge project.");
  }
  if (wasBlocked(await attempt([process.execPath, [script.file, ...BAD_CALL]])))
    return fine("preload", "blocked a bad call");
  return note(
    "preload",
    "not active in this shell, so node …/store-cli.cjs is not checked when you run it here",
    ENTER_GUARD,
  );
}

export async function tryLoginShell(): Promise<Diagnosis> {
  const shell = process.env.SHELL || "sh";
  const { stdout } = await attempt([shell, ["-l", "-c", `echo; command -v ${TOOL_NAME}`]]);
  const found = stdout
    .trim()
    .split("\n")
    .findLast((line) => line.endsWith(`/${TOOL_NAME}`));
  if (found && isShim(found)) return fine("login shell", `${shell} -l finds the guard's store-cli first`);
  return note(
    "login shell",
    `${shell} -l finds ${found ? `${found} ahead of the guard's store-cli` : "no store-cli"}`,
    `This matters only to an agent that starts a login shell for each command. For that, end the shell's profile with: eval "$(${shellQuote(packagePath("shims/store-guard"))} env)"`,
  );
}
