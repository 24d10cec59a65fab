// Finds the real tool for a call that came through the shim, whether that call reads or writes.

import { exitWith, Failure, isFailure } from "../base/output.ts";
import { findProject, findRealTool, type Project, type Tool, withExportedMoves } from "../forge/project.ts";
import { exitIfInUnmarkedLoop } from "../transaction/nested-call.ts";

export interface FoundTool {
  project: Project;
  /** A missing tool is reported only after the checks, so that a bad call is blocked even without Forge. */
  tool: Tool | Failure;
}

function workingFolder(): string {
  try {
    return process.cwd();
  } catch {
    exitWith(new Failure("the working folder no longer exists. Change to the project's folder and try again."));
  }
}

export function findToolForShim(argv: readonly string[]): FoundTool {
  const project = findProject(workingFolder());
  const found = findRealTool(project, process.env);
  if (isFailure(found)) return { project, tool: found };
  const tool = withExportedMoves(found, project);
  // A tool that is not Forge's own script may be a wrapper that calls this shim again.
  if (!tool.moves) exitIfInUnmarkedLoop(tool, argv);
  return { project, tool };
}
