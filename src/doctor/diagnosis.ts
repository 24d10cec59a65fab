// What all of doctor's checks share. A check gives a Diagnosis, which is one line of the report. Many checks get theirs
// from a trial: they run a bad call as an agent, a shell or git would, and see whether it is blocked.

import { type Captured, runCaptured } from "../base/child.ts";
import { describeEnding, EXIT_BLOCKED } from "../base/output.ts";
import { clip } from "../base/text.ts";

export interface Diagnosis {
  name: string;
  /** Only a `problem` makes doctor fail. A `note` is about something optional. */
  status: "ok" | "note" | "problem";
  detail: string;
  remedy?: string;
  /** Text that the remedy asks the user to put in a file. It is printed without wrapping, so that it can be copied. */
  toAdd?: string;
}

export function fine(name: string, detail: string): Diagnosis {
  return { name, status: "ok", detail };
}

export function note(name: string, detail: string, remedy: string): Diagnosis {
  return { name, status: "note", detail, remedy };
}

export function problem(name: string, detail: string, remedy: string): Diagnosis {
  return { name, status: "problem", detail, remedy };
}

/**
 * A call that breaks three rules. It does no harm if it gets through, as it is a dry run that the real tool refuses
 * too.
 */
export const BAD_CALL = ["write", "task", '{"taskId":"store-guard-doctor.json"}', "--dry-run", "surplus"];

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

export function namesOf(diagnoses: readonly Diagnosis[]): string[] {
  return [...new Set(diagnoses.map(({ name }) => name))];
}

export function needsAttention({ status }: Diagnosis): boolean {
  return status !== "ok";
}
