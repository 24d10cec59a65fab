// Ends this process early.
import type { Failure } from "../base/failure.ts";
import { print, STDERR } from "../base/output.ts";
import { loadBuiltin } from "../base/package-files.ts";
import { toLines } from "../base/text/escape.ts";

export function exitWith(failure: Failure, program: string = "store-cli"): never {
  print(STDERR, toLines([`${program}: ${failure.message}`]));
  process.exit(failure.exitCode);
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
