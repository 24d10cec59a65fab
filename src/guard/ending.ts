// How a program ended.
import { loadBuiltin } from "../base/package-files.ts";

/** With neither, it could not be started. */
export interface Ending {
  exitCode: number | undefined;
  signal: NodeJS.Signals | undefined;
}

export function describeEnding({ exitCode, signal }: Ending): string {
  return signal ?? (exitCode === undefined ? "no start" : `exit ${exitCode}`);
}

/** Dies of the signal, so that the caller sees what happened and not an exit code. */
export function exitBySignal(signal: NodeJS.Signals): void {
  if (signal !== "SIGKILL") {
    // Removing the last listener restores the default action, also for the signals that Node ignores.
    process.on(signal, () => {});
    process.removeAllListeners(signal);
  }
  process.exitCode = 128 + loadBuiltin("os").constants.signals[signal];
  process.kill(process.pid, signal);
}
