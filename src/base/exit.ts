// Ends this process, and describes how a child process ended.

import os from "node:os";
import type { Failure } from "./failure.ts";
import { print, STDERR } from "./output.ts";
import { toLines } from "./text/escape.ts";

export function exitWith(failure: Failure, program: string = "store-cli"): never {
  print(STDERR, toLines([`${program}: ${failure.message}`]));
  process.exit(failure.exitCode);
}

/** Kills this process with the signal, so that its parent sees a death by that signal and not an exit code. */
export function exitBySignal(signal: NodeJS.Signals): void {
  if (signal !== "SIGKILL") {
    // Removing the last listener restores the default action, also for the signals that Node ignores.
    process.on(signal, () => {});
    process.removeAllListeners(signal);
  }
  // If the process survives the signal, it ends with the code that a shell reports for such a death.
  process.exitCode = 128 + os.constants.signals[signal];
  process.kill(process.pid, signal);
}

/** A program that could not be started has neither an exit code nor a signal. */
export interface Ending {
  exitCode: number | undefined;
  signal: NodeJS.Signals | undefined;
}

export function describeEnding({ exitCode, signal }: Ending): string {
  return signal ?? (exitCode === undefined ? "no start" : `exit ${exitCode}`);
}
