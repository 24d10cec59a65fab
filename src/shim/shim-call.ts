// A call through the shim: finds the real tool, has the call checked, and runs the tool.

import fs from "node:fs";
import nodeModule from "node:module";
import path from "node:path";
import { exitWith } from "../base/exit.ts";
import { Failure, isFailure } from "../base/failure.ts";
import { programsOnPath } from "../base/paths.ts";
import { findProject } from "../forge/project.ts";
import { findRealTool, runsInThisProcess, TOOL_NAME, type Tool, withExportedMoves } from "../forge/real-tool.ts";
import { exitIfInLoop, runAsChild } from "./foreign-tool.ts";
import type { CheckedCall, WriteRequest } from "./guard-call.ts";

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

function runInThisProcess({ file }: Tool, checked: CheckedCall): void {
  process.argv = [process.execPath, file, ...checked.argv];
  nodeModule.runMain(fs.realpathSync.native(file));
}

/** Returns the function that runs the real tool. Without `guard`, the call is not checked. */
export function prepareShimCall(
  calledAs: string,
  argv: readonly string[],
  guard?: (request: WriteRequest) => CheckedCall,
): () => void {
  const project = findProject(workingFolder());
  const found = findRealTool(project, process.env);
  const tool = isFailure(found) ? undefined : withExportedMoves(found, project);
  if (tool && !tool.moves) exitIfInLoop(tool, argv);
  const typedCommand = (): string[] => commandAsTyped(calledAs);
  // A bad call is blocked even where there is no tool to run.
  const checked = guard?.({ door: "shim", argv, project, tool, typedCommand }) ?? { argv };
  if (!tool) exitWith(found as Failure);
  return () =>
    runsInThisProcess(tool) ? runInThisProcess(tool, checked) : void runAsChild(tool, project.store, checked);
}
