// A call through the shim: finds the real tool, has the call checked, and runs the tool.

import fs from "node:fs";
import path from "node:path";
import { Failure, isFailure } from "../base/failure.ts";
import { loadBuiltin, loadBundle } from "../base/package-files.ts";
import { programsOnPath } from "../base/paths.ts";
import { findProject } from "../forge/project.ts";
import { findRealTool, identified, runsInThisProcess, TOOL_NAME, type Tool } from "../forge/real-tool.ts";
import type { CheckedCall, WriteRequest } from "./check-call.ts";
import { exitWith } from "./exit.ts";

function openingOf(calledAs: string): string[] {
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
  loadBuiltin("module").runMain(fs.realpathSync.native(file));
}

/** Without `guard`, the call runs unchecked. */
export function shimCall(
  calledAs: string,
  argv: readonly string[],
  guard?: (request: WriteRequest) => CheckedCall,
): void {
  const project = findProject(workingFolder());
  const found = findRealTool(project, process.env);
  const tool = isFailure(found) ? undefined : identified(found, project);
  if (tool && !tool.moves) loadBundle("foreign-tool").exitIfInLoop(tool, argv);
  const opening = (): string[] => openingOf(calledAs);
  // A bad call is blocked even where there is no tool to run.
  const checked = guard?.({ door: "shim", argv, project, tool, opening }) ?? { isBlocked: false, argv };
  if (!tool) exitWith(found as Failure);
  if (runsInThisProcess(tool)) runInThisProcess(tool, checked);
  else void loadBundle("foreign-tool").runAsChild(tool, project.store, checked);
}
