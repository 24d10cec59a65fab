// The first door: shims/store-cli runs this with its own path and then the call's arguments.

import path from "node:path";
import { loadBundle } from "../base/bundles.ts";
import { cacheFor } from "../base/cache.ts";
import { Failure, isFailure } from "../base/failure.ts";
import { programsOnPath } from "../base/paths.ts";
import { findProject } from "../forge/project.ts";
import { findRealTool, scriptOf, TOOL_NAME, type Tool } from "../forge/real-tool.ts";
import type { Lock } from "../store/lock.ts";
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

/** A second Node process would double the call's time. */
function runInThisProcess(tool: Tool, root: string | undefined): void {
  const script = scriptOf(tool, cacheFor(root));
  script.run(argv);
  // Ending in the usual way would first collect garbage and take the heap apart, which costs 2 ms.
  if (script.isSynchronous && process.getActiveResourcesInfo().length === 0) process.exit();
}

async function runAsChild(tool: Tool, store: string, lock: Lock | undefined): Promise<void> {
  const env = loadBundle<typeof import("./nested-call.ts")>("mark").nestedCallEnv(tool, argv, store, lock?.file);
  const { runAttached } = loadBundle<typeof import("./child.ts")>("child");
  const { exitCode, signal } = await runAttached(tool, argv, env);
  lock?.release();
  if (signal) exitBySignal(signal);
  else process.exitCode = exitCode;
}

const project = findProject(workingFolder());
const tool = findRealTool(project, process.env);
const { lock } = guardCall({ door: "shim", argv, project, tool: isFailure(tool) ? undefined : tool, opening });
if (isFailure(tool)) exitWith(tool);
else if (tool.kind === "forge") runInThisProcess(tool, project.root);
else
  runAsChild(tool, project.store, lock).catch((error) => exitWith({ exitCode: 1, ...error, message: error.message }));
