import { createRequire } from "node:module";

/** Dies of the signal, so that the caller sees what happened and not an exit code. */
export function dieOf(signal: NodeJS.Signals): void {
  if (signal !== "SIGKILL") {
    // Removing the last listener restores the default action, also for the signals that Node ignores.
    process.on(signal, () => {});
    process.removeAllListeners(signal);
  }
  process.exitCode = 128 + createRequire(import.meta.filename)("node:os").constants.signals[signal];
  process.kill(process.pid, signal);
}
