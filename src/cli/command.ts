// What all of store-guard's commands share: their common options, opening the project, printing lines or JSON, and
// asking a person at a terminal before the store is changed.

import { createInterface } from "node:readline";
import {
  Failure,
  isFailure,
  isTerminal,
  print,
  printAll,
  printWarnings,
  type SetupFailure,
  STDIN,
  STDOUT,
} from "../base/output.ts";
import { isFolder } from "../base/paths.ts";
import { commandText, jsonText, quote, toLines } from "../base/text.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import { ProjectView, sourcesFor } from "../check/project-view.ts";
import type { EntityWithStatus } from "../forge/entities.ts";
import {
  CONFIG_FILE,
  findProject,
  findRealTool,
  type Project,
  type Tool,
  withExportedMoves,
} from "../forge/project.ts";
import type { StateMachine } from "../forge/transitions.ts";
import { historyFiles } from "../history/format.ts";
import { historyFolder, worktreeHistories } from "../history/git-links.ts";
import type { Filter } from "../history/items.ts";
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

export function printNotices({ notices }: ProjectView): void {
  printWarnings([...notices]);
}

export function requireProject({ project }: ProjectView): void {
  if (project.root) return;
  throw new Failure(`there is no Forge project (${CONFIG_FILE}) at or above ${project.cwd}. Run this inside one.`);
}

/** Also prints the view's notices, which say why the transitions are unknown or are not the installed Forge's. */
export function machineOf(view: ProjectView, entity: EntityWithStatus): StateMachine {
  const machine = view.machine(entity);
  printNotices(view);
  if (!machine) throw new Failure("the transitions of this Forge are not known.");
  return machine;
}

/** A command that reads without the lock may see half of a batch. This adds a notice where one is unfinished. */
export function noteUnfinishedBatch({ project, notices }: ProjectView): void {
  if (isInBatch(project.store)) notices.add(describeUnfinished(project.store));
}

/**
 * Opens the project for a command that reads its history, and gives the agents' latest edits in each worktree their
 * entries. A history is enough without a project, since `git clean` may have removed the config and left the history.
 */
export function openHistory(): ProjectView {
  const { view } = openProject();
  if (!view.project.root && historyFiles(historyFolder(view.project.store)).length === 0) requireProject(view);
  for (const { store } of worktreeHistories(view.project))
    if (isFolder(editNotesFolder(store))) for (const warning of confirmEdits(store)) view.notices.add(warning);
  return view;
}

/** `work` is what would have to be recorded, such as "an undo". */
export function requireRecording({ config }: ProjectView, work: string): void {
  if (config.keepsHistory) return;
  throw new Failure(
    `${GUARD_CONFIG} turns the history off, and ${work} must be recorded. Remove "history": false from it first.`,
  );
}

/** Such as `30m` or `1.5 d`. */
const AGE = /^(\d+(?:\.\d+)?) ?([smhdw])$/;
const SECONDS_BY_UNIT: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };
/** Such as `2026-01-31`, which a time may follow. */
const DATE = /^\d{4}-\d\d-\d\d/;

/** Returns NaN for a text that is neither a date nor an age. */
function parseTime(text: string): number {
  const [date] = DATE.exec(text) ?? [];
  // Times are shown as local, but Date would take a date without a time for UTC.
  if (date) return Date.parse(text === date ? `${date}T00:00` : text);
  const [, amount, unit = ""] = AGE.exec(text) ?? [];
  return Date.now() - Number(amount) * (SECONDS_BY_UNIT[unit] ?? 0) * 1000;
}

/** Reads the value of --since, as milliseconds since 1970. */
export function startTime(since: string): number {
  const time = parseTime(since.trim());
  if (Number.isNaN(time))
    throw new Failure(
      `--since takes an age such as 30m, 12h, 7d or 2w, or a date such as 2026-01-31, not ${quote(since)}.`,
    );
  // A huge age would give a time that neither Date nor git can read.
  return Math.max(time, 0);
}

/** Reads --agent, --session, --branch and --since. */
export function filterOf({ agent, session, branch, since }: Invocation["values"]): Filter {
  // An unset shell variable must not choose every entry.
  const [empty] = Object.entries({ agent, session, branch }).find(([, value]) => value === "") ?? [];
  if (empty) throw new Failure(`--${empty} is empty.`);
  return { agent, session, branch, since: since === undefined ? undefined : startTime(since) };
}

/** Whether there is a person to ask, who has given neither --yes nor --dry-run. */
export function mayAsk(switches: ReadonlySet<string>): boolean {
  return !switches.has("yes") && !switches.has("dry-run") && isTerminal(STDIN) && isTerminal(STDOUT);
}

/**
 * Returns if the answer is yes, and throws a Failure for any other answer or for the end of the input.
 * The caller must not hold the store's lock, since the answer may take any time.
 */
export async function requireYes(question: string): Promise<void> {
  print(STDOUT, `${question} (--yes skips this question) [y/N] `);
  const lines = createInterface({ input: process.stdin });
  const { value: answer = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!/^\s*y(es)?\s*$/i.test(answer)) throw new Failure("nothing was changed.");
}
