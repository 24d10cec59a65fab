// Runs a real tool that cannot run in this process. A bundle of its own, since most calls have Forge's script.

import { Failure, isFailure } from "../base/failure.ts";
import { loadBundle } from "../base/package-files.ts";
import { messageOf } from "../base/text/phrases.ts";
import type { Tool } from "../forge/real-tool.ts";
import type { CheckedCall } from "./check-call.ts";
import { exitBySignal, exitWith } from "./exit.ts";
import { nestedCallEnv, refuseUnmarkedLoop } from "./nested-call.ts";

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
    const { exitCode, signal } = await loadBundle("child").runAttached(tool, checked.argv, env);
    checked.finish?.(exitCode);
    if (signal) exitBySignal(signal);
    else process.exitCode = exitCode;
  } catch (error) {
    exitWithError(error);
  }
}
