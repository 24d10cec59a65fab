// What a store-guard command is given, and how it answers.

import { Failure, isFailure, type SetupFailure } from "../base/failure.ts";
import { print, printAll, printWarnings, STDOUT } from "../base/output.ts";
import { isFolder } from "../base/paths.ts";
import { escapeControls, toLines } from "../base/text/escape.ts";
import { commandText } from "../base/text/shell-quote.ts";
import { ProjectView } from "../check/project-view.ts";
import { sourcesFor } from "../check/sources.ts";
import type { TrackedEntity } from "../forge/entities.ts";
import { CONFIG_FILE, findProject, type Project } from "../forge/project.ts";
import { findRealTool, type Tool, withExportedMoves } from "../forge/real-tool.ts";
import type { StateMachine } from "../forge/transitions.ts";
import { historyFiles } from "../history/format.ts";
import { historyFolder } from "../history/git-links.ts";
import { editNotesFolder, isInBatch } from "../store/work-folder.ts";
import { confirmEdits } from "../transaction/confirm-edits.ts";
import { describeUnfinished } from "../transaction/unfinished.ts";

export interface Invocation {
  /** All that follows the command's name, as it was given. */
  argv: readonly string[];
  words: string[];
  switches: ReadonlySet<string>;
  values: Readonly<Record<string, string | undefined>>;
}

/** Returns the exit code. */
export type Command = (invocation: Invocation) => number | Promise<number>;

export interface OpenProject {
  view: ProjectView;
  tool: Tool | SetupFailure;
}

/** The project around the working folder, as the shim would see it. */
export function openProject(project: Project = findProject(process.cwd())): OpenProject {
  const found = findRealTool(project, process.env);
  const tool = isFailure(found) ? found : withExportedMoves(found, project);
  return { tool, view: new ProjectView(project, sourcesFor(project, isFailure(tool) ? undefined : tool)) };
}

/** This command, as the history remembers it. */
export function ownCommand(): string {
  return commandText(["store-guard", ...process.argv.slice(2)]);
}

export function printLines(lines: readonly string[]): void {
  print(STDOUT, toLines(lines));
}

function* jsonPieces(report: object): Generator<string> {
  const json = (value: unknown): string => escapeControls(JSON.stringify(value));
  const entries = Object.entries(report).filter(([, value]) => value !== undefined);
  yield "{";
  for (const [index, [key, value]] of entries.entries()) {
    yield `${index > 0 ? "," : ""}${json(key)}:`;
    if (typeof value !== "object" || !value?.[Symbol.iterator]) yield json(value);
    else {
      let count = 0;
      yield "[";
      for (const item of value) yield (count++ > 0 ? "," : "") + json(item);
      yield "]";
    }
  }
  yield "}\n";
}

/** Any iterable in the report becomes an array, and is read one item at a time. */
export function printJson(report: object): void {
  printAll(STDOUT, jsonPieces(report));
}

export function requireProject({ project }: ProjectView): void {
  if (project.root) return;
  throw new Failure(`there is no Forge project (${CONFIG_FILE}) at or above ${project.cwd}. Run this inside one.`);
}

export function machineOf(view: ProjectView, entity: TrackedEntity): StateMachine {
  const machine = view.machine(entity);
  printWarnings([...view.notices]);
  if (!machine) throw new Failure("the transitions of this Forge are not known.");
  return machine;
}

/** For a report that reads records without taking the lock. */
export function noteUnfinishedBatch({ project, notices }: ProjectView): void {
  if (isInBatch(project.store)) notices.add(describeUnfinished(project.store));
}

/** Gives the agents' latest edits in a store their entries, so that a reader of its history sees them. */
export function confirmEditsIn(store: string, { notices }: ProjectView): void {
  if (isFolder(editNotesFolder(store))) for (const warning of confirmEdits(store)) notices.add(warning);
}

/** Brings the history up to date for a command that reads it. git clean may have taken the project's config, and left the history. */
export function requireHistory(view: ProjectView): void {
  if (!view.project.root && historyFiles(historyFolder(view.project.store)).length === 0) requireProject(view);
  confirmEditsIn(view.project.store, view);
}
