// The checks that doctor makes by trying: it sends a bad call through the shim and the preload, and sees whether they
// block it. The trials of the agents' hooks and of git's hooks use `attempt` from here too.

import { type Captured, runCaptured } from "../base/child.ts";
import { describeEnding, EXIT_BLOCKED } from "../base/output.ts";
import { programsOnPath } from "../base/paths.ts";
import { packagePath } from "../base/runtime.ts";
import { clip, listed, shellQuote } from "../base/text/message.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import type { Project } from "../forge/project.ts";
import { findProjectScript, isShim, TOOL_NAME, type Tool, withExportedMoves } from "../forge/real-tool.ts";
import { type Diagnosis, fine, note, problem } from "./diagnosis.ts";

/**
 * A call that breaks three rules. It does no harm if it gets through, as it is a dry run that the real tool refuses
 * too.
 */
export const BAD_CALL = ["write", "task", '{"taskId":"store-guard-doctor.json"}', "--dry-run", "surplus"];

const ENTER_GUARD = 'To guard this shell, run: eval "$(store-guard env)"';

/** A trial takes under a second. The limit is long so that a busy machine does not make a working guard look broken. */
const TRIAL_TIMEOUT_MS = 30_000;
const LONGEST_OUTCOME = 200;

/** Runs a command as a trial. Audit mode is turned off for it, since the report has a separate line for that. */
export function attempt(command: [string, string[]], input?: string, cwd?: string): Promise<Captured> {
  const env = { ...process.env, FORGE_HOOK_AUDIT: undefined, STORE_GUARD_AUDIT: undefined, STORE_GUARD_TRIAL: "1" };
  return runCaptured(command, { env, input, cwd, timeout: TRIAL_TIMEOUT_MS });
}

export function wasBlocked({ exitCode, stderr }: Captured): boolean {
  return exitCode === EXIT_BLOCKED && stderr.includes("block: true\n");
}

/** How a command ended, with the first line of its stderr. */
export function outcomeOf(result: Captured): string {
  const [firstLine] = result.stderr.trim().split("\n");
  return firstLine ? `${describeEnding(result)}: ${clip(firstLine, LONGEST_OUTCOME)}` : describeEnding(result);
}

/** Whether the shim is the first store-cli on this shell's PATH. */
export function diagnosePath(): Diagnosis {
  const programs = programsOnPath(TOOL_NAME, process.env.PATH);
  const [first] = programs;
  const at = programs.findIndex(isShim);
  if (at === 0) return fine("PATH", `${first} is first`);
  if (at < 0) {
    const instead = first ? `, so store-cli is ${first}` : "";
    return problem("PATH", `the guard's store-cli is not on PATH${instead}`, ENTER_GUARD);
  }
  const ahead = listed([...new Set(programs.slice(0, at))]);
  return problem("PATH", `PATH has another store-cli ahead of the guard's: ${ahead}`, ENTER_GUARD);
}

/** Tries the shim that is on PATH, or else this package's own. */
export async function tryShim(): Promise<Diagnosis> {
  const shim = programsOnPath(TOOL_NAME, process.env.PATH).find(isShim) ?? packagePath(`shims/${TOOL_NAME}`);
  const result = await attempt([shim, BAD_CALL]);
  if (wasBlocked(result)) return fine("shim", "blocked a bad call");
  const remedy = `See that ${GUARD_CONFIG} leaves the rules at "block". If it does, install store-guard again.`;
  return problem("shim", `did not block a bad call (${outcomeOf(result)})`, remedy);
}

/** Runs Forge's script by its path, which is guarded only if this shell's NODE_OPTIONS loads the preload. */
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

/** A login shell reads the user's profile, which may put another store-cli ahead of the shim. */
export async function tryLoginShell(): Promise<Diagnosis> {
  const shell = process.env.SHELL || "sh";
  // The profile may print text of its own, so `echo` makes sure that the answer starts a line.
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
