// Runs the real tool as a child process. That is needed when it is not Forge's own script, such as a wrapper in shell,
// or when the runtime is not Node. Most calls need neither, so the build loads this file only when it is used.

import { runAttached } from "../base/child.ts";
import { exitBySignal, exitWith, Failure, isFailure } from "../base/output.ts";
import { messageOf } from "../base/text/message.ts";
import { commandFor, type Tool } from "../forge/real-tool.ts";
import { nestedCallEnv, refuseUnmarkedLoop } from "../transaction/nested-call.ts";
import type { CheckedCall } from "./guard-call.ts";

/** The exit code that a shell gives for a command that exists but cannot be executed. */
const EXIT_CANNOT_RUN = 126;

function exitWithError(error: unknown): never {
  exitWith(isFailure(error) ? error : new Failure(messageOf(error)));
}

/** Exits with an error if the tool is a wrapper that has called the shim again, which would repeat without end. */
export function exitIfInLoop(tool: Tool, argv: readonly string[]): void {
  try {
    refuseUnmarkedLoop(tool, argv);
  } catch (error) {
    exitWithError(error);
  }
}

/** Runs the tool, ends the call's transaction, and passes on the tool's exit code or the signal that killed it. */
export async function runAsChild(tool: Tool, store: string, checked: CheckedCall): Promise<void> {
  try {
    const env = nestedCallEnv(tool, checked.argv, store, checked.lockFile);
    const { exitCode, signal, code } = await runAttached(commandFor(tool, checked.argv), env);
    if (exitCode === undefined && signal === undefined)
      throw new Failure(`cannot run ${tool.file} (from ${tool.origin}): ${code}. Is it executable?`, EXIT_CANNOT_RUN);
    checked.finish?.(exitCode);
    if (signal) exitBySignal(signal);
    else process.exitCode = exitCode;
  } catch (error) {
    exitWithError(error);
  }
}
