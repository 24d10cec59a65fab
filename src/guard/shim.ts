// The shim: shims/store-cli runs this with its own path and then the call's arguments.

import fs from "node:fs";
import path from "node:path";
import { Failure, isFailure } from "../base/failure.ts";
import { loadBuiltin, loadBundle } from "../base/package-files.ts";
import { programsOnPath } from "../base/paths.ts";
import { claimThisProcess } from "../base/runtime.ts";
import { messageOf } from "../base/text/phrases.ts";
import { findProject } from "../forge/project.ts";
import { findRealTool, identified, runsInThisProcess, TOOL_NAME, type Tool } from "../forge/real-tool.ts";
import type { CheckedCall } from "./check-call.ts";
import { exitBySignal } from "./ending.ts";
import { exitWith, guardCall } from "./guard-call.ts";

const [calledAs = TOOL_NAME, ...argv] = process.argv.slice(2);

function opening(): string[] {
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

function exitWithError(error: unknown): never {
  exitWith(isFailure(error) ? error : new Failure(messageOf(error)));
}

function refuseLoop(tool: Tool): void {
  try {
    loadBundle("nested-call").refuseUnmarkedLoop(tool, argv);
  } catch (error) {
    exitWithError(error);
  }
}

function runInThisProcess({ file }: Tool, checked: CheckedCall): void {
  process.argv = [process.execPath, file, ...checked.argv];
  loadBuiltin("module").runMain(fs.realpathSync.native(file));
}

async function runAsChild(tool: Tool, store: string, checked: CheckedCall): Promise<void> {
  const env = loadBundle("nested-call").nestedCallEnv(tool, checked.argv, store, checked.lockFile);
  const { exitCode, signal } = await loadBundle("child").runAttached(tool, checked.argv, env);
  checked.finish?.(exitCode);
  if (signal) exitBySignal(signal);
  else process.exitCode = exitCode;
}

function main(): void {
  claimThisProcess();
  const project = findProject(workingFolder());
  const found = findRealTool(project, process.env);
  const tool = isFailure(found) ? undefined : identified(found, project);
  if (tool && !tool.moves) refuseLoop(tool);
  // A bad call is blocked even where there is no tool to run.
  const checked = guardCall({ door: "shim", argv, project, tool, opening });
  if (!tool) exitWith(found as Failure);
  if (runsInThisProcess(tool)) runInThisProcess(tool, checked);
  else runAsChild(tool, project.store, checked).catch(exitWithError);
}

main();
