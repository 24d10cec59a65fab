// Judges a call by calling the rules in this process, which is much quicker than starting the shim.
import path from "node:path";
import { readCall } from "../../src/check/call.ts";
import { decide } from "../../src/check/decide.ts";
import { ProjectView, sourcesFor } from "../../src/check/project-view.ts";
import { findProject, findProjectScript, withExportedMoves } from "../../src/forge/project.ts";
import { shellSpeller, verdictMessage } from "../../src/report/block.ts";
import { PLAIN } from "../../src/report/display.ts";
import { CACHE_HOME, keptForTheRun } from "./processes.ts";
import { makeProject } from "./project.ts";

// Without this, the rules would write to the cache in the developer's real home folder.
process.env.XDG_CACHE_HOME = CACHE_HOME;

export function viewOf(scratchProject) {
  const project = findProject(scratchProject.root);
  const script = findProjectScript(project, {});
  const cache = [path.join(CACHE_HOME, "store-guard")];
  return new ProjectView(project, { ...sourcesFor(project, script && withExportedMoves(script, project)), cache });
}

const usualView = viewOf(keptForTheRun(makeProject));

/** Judges the call in a project with these files. Returns the rules that block and warn, the fix, and the message. */
export function verdictOn(argv, files) {
  const view = files ? viewOf(makeProject(files)) : usualView;
  const verdict = decide(readCall(argv), view);
  const rules = (problems) => [...new Set(problems.map(({ rule }) => rule))];
  const text = verdictMessage(
    verdict,
    shellSpeller(() => "store-cli"),
    view.notices,
    PLAIN,
  );
  return {
    blocks: rules(verdict.blocks),
    warns: rules(verdict.warnings),
    fix: verdict.fix,
    example: verdict.example,
    text,
  };
}

export const SILENT = { blocks: [], warns: [], fix: undefined, text: "" };
