// What all of store-guard's commands share: their arguments, opening the project, and printing lines or JSON.

import { Failure, isFailure, print, printAll, printWarnings, type SetupFailure, STDOUT } from "../base/output.ts";
import { isFolder } from "../base/paths.ts";
import { commandText, escapeControls, toLines } from "../base/text/message.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import { ProjectView } from "../check/project-view.ts";
import { sourcesFor } from "../check/sources.ts";
import type { EntityWithStatus } from "../forge/entities.ts";
import { CONFIG_FILE, findProject, type Project } from "../forge/project.ts";
import { findRealTool, type Tool, withExportedMoves } from "../forge/real-tool.ts";
import type { StateMachine } from "../forge/transitions.ts";
import { historyFiles } from "../history/format.ts";
import { historyFolder, worktreeHistories } from "../history/git-links.ts";
import { beginWatch } from "../history/watch.ts";
import { editNotesFolder, isInBatch } from "../store/work-folder.ts";
import { confirmEdits } from "../transaction/confirm-edits.ts";
import { describeUnfinished } from "../transaction/unfinished.ts";

export interface Invocation {
  /** All that follows the command's name, as it was given. */
  argv: readonly string[];
  /** The arguments that are not flags, such as `task` and `T1`. */
  words: string[];
  /** The flags without a value that were given, such as `dry-run`. */
  switches: ReadonlySet<string>;
  /** The values of the other flags, by their names. */
  values: Readonly<Record<string, string | undefined>>;
}

/** Returns the exit code. */
export type Command = (invocation: Invocation) => number | Promise<number>;

export interface OpenProject {
  view: ProjectView;
  /** Forge's store-cli, or the reason why it was not found. Most commands work without it. */
  tool: Tool | SetupFailure;
}

/** The project around the working folder, as the shim would see it. */
export function openProject(project: Project = findProject(process.cwd())): OpenProject {
  if (project.root) beginWatch(project.store);
  const found = findRealTool(project, process.env);
  const tool = isFailure(found) ? found : withExportedMoves(found, project);
  return { tool, view: new ProjectView(project, sourcesFor(project, isFailure(tool) ? undefined : tool)) };
}

/** The command line of this process, as an entry of the history stores it. */
export function ownCommand(): string {
  return commandText(["store-guard", ...process.argv.slice(2)]);
}

export function printLines(lines: readonly string[]): void {
  print(STDOUT, toLines(lines));
}

function jsonText(value: unknown): string {
  return escapeControls(JSON.stringify(value));
}

function isList(value: unknown): value is Iterable<unknown> {
  return typeof value === "object" && value !== null && Symbol.iterator in value;
}

function* listPieces(items: Iterable<unknown>): Generator<string> {
  let separator = "";
  yield "[";
  for (const item of items) {
    yield separator + jsonText(item);
    separator = ",";
  }
  yield "]";
}

function* jsonPieces(report: object): Generator<string> {
  const entries = Object.entries(report).filter(([, value]) => value !== undefined);
  yield "{";
  for (const [index, [key, value]] of entries.entries()) {
    yield `${index > 0 ? "," : ""}${jsonText(key)}:`;
    if (isList(value)) yield* listPieces(value);
    else yield jsonText(value);
  }
  yield "}\n";
}

/** Each iterable at the report's top level is printed as an array, item by item, so that it need not fit in memory. */
export function printJson(report: object): void {
  printAll(STDOUT, jsonPieces(report));
}

export function requireProject({ project }: ProjectView): void {
  if (project.root) return;
  throw new Failure(`there is no Forge project (${CONFIG_FILE}) at or above ${project.cwd}. Run this inside one.`);
}

/** Also prints the view's notices, which say why the transitions are unknown or are not the installed Forge's. */
export function machineOf(view: ProjectView, entity: EntityWithStatus): StateMachine {
  const machine = view.machine(entity);
  printWarnings([...view.notices]);
  if (!machine) throw new Failure("the transitions of this Forge are not known.");
  return machine;
}

/** A command that reads without the lock may see half of a batch. This adds a notice where one is unfinished. */
export function noteUnfinishedBatch({ project, notices }: ProjectView): void {
  if (isInBatch(project.store)) notices.add(describeUnfinished(project.store));
}

/** Gives the agents' latest edits in a store their entries, so that a reader of its history sees them. */
function confirmEditsIn(store: string, { notices }: ProjectView): void {
  if (isFolder(editNotesFolder(store))) for (const warning of confirmEdits(store)) notices.add(warning);
}

/** For a command that also reads the histories of the repository's other worktrees. */
export function confirmEditsInOtherWorktrees(view: ProjectView): void {
  const [, ...others] = worktreeHistories(view.project);
  for (const { store } of others) confirmEditsIn(store, view);
}

/**
 * Brings the history up to date for a command that reads it. A history is enough without a project, since `git clean`
 * may have removed the project's config and left the history.
 */
export function requireHistory(view: ProjectView): void {
  if (!view.project.root && historyFiles(historyFolder(view.project.store)).length === 0) requireProject(view);
  confirmEditsIn(view.project.store, view);
}

/** `work` is what would have to be recorded, such as "an undo". */
export function requireRecording({ config }: ProjectView, work: string): void {
  if (config.keepsHistory) return;
  throw new Failure(
    `${GUARD_CONFIG} turns the history off, and ${work} must be recorded. Remove "history": false from it first.`,
  );
}
