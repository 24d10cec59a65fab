// Runs a real tool that cannot run in this process. A bundle of its own, since most calls have Forge's script.

import { runAttached } from "../base/child.ts";
import { exitBySignal, exitWith } from "../base/exit.ts";
import { Failure, isFailure } from "../base/failure.ts";
import { messageOf } from "../base/text/phrases.ts";
import { commandFor, type Tool } from "../forge/real-tool.ts";
import { nestedCallEnv, refuseUnmarkedLoop } from "../transaction/nested-call.ts";
import type { CheckedCall } from "./guard-call.ts";

const EXIT_CANNOT_RUN = 126;

function exitWithError(error: unknown): never {
  exitWith(isFailure(error) ? error : new Failure(messageOf(error)));
}

export function exitIfInLoop(tool: Tool, argv: readonly string[]): void {
  try {
    refuseUnmarkedLoop(tool, argv);
  } catch (error) {
    exitWithError(error);
  }
}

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
