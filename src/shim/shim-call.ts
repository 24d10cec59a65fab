// Handles a call that came through the shim: finds the real tool, has the call checked, and runs the tool.

import fs from "node:fs";
import nodeModule from "node:module";
import path from "node:path";
import { exitWith, Failure, isFailure } from "../base/output.ts";
import { programsOnPath } from "../base/paths.ts";
import { findProject } from "../forge/project.ts";
import { findRealTool, runsInThisProcess, TOOL_NAME, type Tool, withExportedMoves } from "../forge/real-tool.ts";
import { exitIfInLoop, runAsChild } from "./foreign-tool.ts";
import type { CheckedCall, WriteRequest } from "./guard-call.ts";

/**
 * The word with which a suggested call starts: `store-cli` if PATH leads to this shim, and otherwise the shim's path.
 */
function commandAsTyped(calledAs: string): string[] {
  const isByName = programsOnPath(TOOL_NAME, process.env.PATH)[0] === path.resolve(calledAs);
  return [isByName ? TOOL_NAME : calledAs];
}

function workingFolder(): string {
  try {
    return process.cwd();
  } catch {
    exitWith(new Failure("the working folder no longer exists. Change to the project's folder and try again."));
  }
}

/** Runs Forge's script as this process's main module, just as `node store-cli.cjs <arguments>` would. */
function runInThisProcess({ file }: Tool, checked: CheckedCall): void {
  process.argv = [process.execPath, file, ...checked.argv];
  nodeModule.runMain(fs.realpathSync.native(file));
}

/**
 * Finds the real tool, passes the call to `guard`, and returns the function that runs the tool. `guard` is guardCall
 * for a call that writes, and is left out for one that is not to be checked. It is a parameter so that a call that only
 * reads never loads the checks.
 */
export function prepareShimCall(
  calledAs: string,
  argv: readonly string[],
  guard?: (request: WriteRequest) => CheckedCall,
): () => void {
  const project = findProject(workingFolder());
  const found = findRealTool(project, process.env);
  const tool = isFailure(found) ? undefined : withExportedMoves(found, project);
  // A tool that is not Forge's own script may be a wrapper that calls this shim again.
  if (tool && !tool.moves) exitIfInLoop(tool, argv);
  const typedCommand = (): string[] => commandAsTyped(calledAs);
  // The call is checked before a missing tool is reported, so that a bad call is blocked even without Forge.
  const checked = guard?.({ door: "shim", argv, project, tool, typedCommand }) ?? { argv };
  if (!tool) exitWith(found as Failure);
  if (runsInThisProcess(tool)) return () => runInThisProcess(tool, checked);
  return () => void runAsChild(tool, project.store, checked);
}
