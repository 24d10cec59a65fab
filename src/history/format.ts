// The format of the history's files. A file's first line names the format. Each entry is one line for each file that it
// changed, and then a closing line:
//
//   "store-guard history 1"
//   {"file":"tasks/T1.json","before":"{...}","after":"{...}"}
//   {"entry":1,"user":"uid 1000","time":1767000000000,"door":"shim","command":"store-cli ...","files":1}
//
// The closing line is written last, so an entry that was cut short has none and does not count. Readers go backwards
// from the end of the file, and so meet an entry's closing line before its changes.
//
// The oldest files of a large history are dropped, and a list keeps whose entries were in them. An undo of a session
// needs that list to know whether the history still has all of the session.

import fs from "node:fs";
import { isObject, objectFrom, stringAt } from "../base/json.ts";
import { isFile, modeForWriters, namesIn, readTextIfFile, shareLikeParent, statOf, utf8Text } from "../base/paths.ts";
import type { GitPosition } from "../git/reflog.ts";
import type { FileChange } from "../store/source.ts";
import type { Author } from "./author.ts";

export const HISTORY_FORMAT = "store-guard history 1";
export const CURRENT_HISTORY = "history.jsonl";
/** An empty file, which says that a change after the newest entry could not be recorded. */
export const UNRECORDED_MARK = "unrecorded";
/**
 * The source of a snapshot: an entry that changes nothing, and only records what files held before a command that might
 * discard them. In each of its lines, `before` and `after` are both the file's whole content, or both absent for a
 * tracked file that was deleted.
 */
export const SNAPSHOT_DOOR = "snapshot";
export const CLOSING_START = '{"entry":';

/** Who made a transaction, when, and with which command. Both the journal and the entry's closing line store it. */
export interface Origin extends Author, GitPosition {
  /** In milliseconds since 1970. It is a number because formatting a date loads the time zones, at 1 ms for each call. */
  time: number;
  /** The entry's source, such as "shim", "batch", "undo" or "edit". */
  door: string;
  command: string;
  /** A person made the change at a terminal, with no agent. */
  isAtTerminal?: boolean;
}

/**
 * Something that an undo took back. With `entry` alone, it is that whole entry. With `file`, it is the entry's change
 * to that one file. With `outside` too, it is the change that was made to the file outside the guard after that entry.
 */
export interface Undoes {
  entry: number;
  file?: string;
  outside?: boolean;
}

/** Lost values of one file that `recover` has dealt with, and does not offer again. */
export interface Settled {
  file: string;
  /** A digest of each value, together with the part of the file that had it. */
  values: string[];
  /** The worktree that lost them, where that is not the entry's own. */
  worktree?: string;
  /** The commit that this other worktree was at, when its work was brought here. */
  commit?: string;
}

/** What the writer of an entry supplies for its closing line. */
export interface EntryFacts extends Origin {
  settled?: Settled[];
  undoes?: Undoes;
  /** If an undo took back several things, `undoes` has the first, and this has the others. */
  alsoUndoes?: Undoes[];
  /** The folders that the entry made, relative to the store. */
  folders?: string[];
}

export interface ClosingLine extends EntryFacts {
  entry: number;
  user: string;
  /** How many of the lines before this one are the entry's. */
  files: number;
}

/** What an entry stores as its user where the name is not known. */
export function unnamedUser(): string {
  return `uid ${process.geteuid?.()}`;
}

/** The name that the current file gets once it is full. */
export function fullHistoryName(lastEntry: number): string {
  return `history.${lastEntry}.jsonl`;
}

/** The files that are full, newest first. */
export function fullHistories(folder: string): { file: string; lastEntry: number }[] {
  const numbers = namesIn(folder).flatMap((name) => /^history\.(\d+)\.jsonl$/.exec(name)?.[1] ?? []);
  return numbers
    .map(Number)
    .sort((a, b) => b - a)
    .map((lastEntry) => ({ file: `${folder}/${fullHistoryName(lastEntry)}`, lastEntry }));
}

/** A folder's history files, newest first. */
export function historyFiles(folder: string): string[] {
  return [`${folder}/${CURRENT_HISTORY}`, ...fullHistories(folder).map(({ file }) => file)].filter(isFile);
}

function encoded(content: Buffer | undefined): string | { base64: string } | null {
  if (!content) return null;
  return utf8Text(content) ?? { base64: content.toString("base64") };
}

function decoded(content: unknown): Buffer | undefined {
  if (content === null) return undefined;
  if (typeof content === "string") return Buffer.from(content);
  return Buffer.from(stringAt(content, ["base64"]) as string, "base64");
}

/** `file` and `before` come first, so that a reader can tell the file without parsing the line. */
export function changeLine({ file, before, after, ...rest }: FileChange): string {
  return `${JSON.stringify({ file, before: encoded(before), after: encoded(after), ...rest })}\n`;
}

/**
 * The number of the entry that a line closes, or undefined for any other line. A torn line may end in the middle of the
 * number, so the number counts only if its comma follows.
 */
export function entryClosedBy(line: string): number | undefined {
  const isClosing = line.startsWith(CLOSING_START) && line.includes(",");
  const entry = isClosing ? Number(line.slice(CLOSING_START.length, line.indexOf(","))) : undefined;
  return Number.isInteger(entry) ? entry : undefined;
}

/** A Date cannot hold a time much later than this, and formatting one would throw. */
const LATEST_TIME = 8e15;

/** A changed file's line, with its contents not yet decoded. */
export interface EncodedChange {
  file: string;
  /** The line read as latin1, so that each character stands for one byte. `textOfLine` turns it into text. */
  line: string;
  /** The closing line of the entry that made the change. */
  closing: ClosingLine;
}

const BEFORE_KEY = '","before":';
const AFTER_KEY = ',"after":';

function isAscii(text: string): boolean {
  return Buffer.byteLength(text) === text.length;
}

/** The text of a line that was read with one character for each byte. */
export function textOfLine(line: string): string {
  return isAscii(line) ? line : Buffer.from(line, "latin1").toString();
}

function startOfBefore(line: string): number {
  return line.indexOf(BEFORE_KEY) + BEFORE_KEY.length;
}

/**
 * A side is a line's `before` or `after` as it is written, so sides can be compared without the cost of decoding them.
 * This returns the line's `before` if the line ends with this `after`. Undefined proves nothing, as other keys may follow.
 */
export function sideBefore(line: string, after: string): string | undefined {
  const startOfAfter = line.length - after.length - "}".length;
  const endOfBefore = startOfAfter - AFTER_KEY.length;
  const isMatch = line.startsWith(AFTER_KEY, endOfBefore) && line.slice(startOfAfter, -1) === after;
  return isMatch ? line.slice(startOfBefore(line), endOfBefore) : undefined;
}

/** The side that a line has for this text. */
export function encodedSideOf(text: string): string {
  const json = JSON.stringify(text);
  return isAscii(json) ? json : Buffer.from(json).toString("latin1");
}

/** Reads only the file's name from a change's line. Throws if that is damaged. */
export function encodedChangeOf(line: string, closing: ClosingLine): EncodedChange {
  const name = line.slice('{"file":'.length, line.indexOf(BEFORE_KEY) + 1);
  return { file: String(JSON.parse(textOfLine(name))), line, closing };
}

/** Whether the entry found no file there. */
export function isCreation({ line }: EncodedChange): boolean {
  return line.startsWith("null", startOfBefore(line));
}

export function foundEmptyFile({ line }: EncodedChange): boolean {
  return line.startsWith('""', startOfBefore(line));
}

/** Throws if the line is damaged. */
export function decodedChange({ line }: Pick<EncodedChange, "line">): FileChange {
  return changeOfLine(textOfLine(line));
}

/** Throws if the line is damaged. */
export function changeOfLine(text: string): FileChange {
  const { file, before, after, isAppend, isForced, mode, link } = JSON.parse(text);
  return {
    file: String(file),
    before: decoded(before),
    after: decoded(after),
    isAppend,
    isForced,
    mode: Number.isInteger(mode) ? mode : undefined,
    link: typeof link === "string" ? link : undefined,
  };
}

function isText(value: unknown): boolean {
  return typeof value === "string";
}

function isListOf<Item>(list: Item[] | undefined, isValid: (item: Item) => boolean): boolean {
  return list === undefined || (Array.isArray(list) && list.every(isValid));
}

function hasValues({ values }: Settled): boolean {
  return Array.isArray(values);
}

/** This runs for every entry of the history, so it builds no lists of the values that it tests. */
function isValidClosing(closing: ClosingLine): boolean {
  const { entry, files, time, user, door, command, agent, session, branch, commit } = closing;
  const { folders, alsoUndoes, settled, commitsJustBefore } = closing;
  const hasValidNumbers =
    Number.isInteger(entry) && Number.isInteger(files) && Number.isInteger(time) && Math.abs(time) <= LATEST_TIME;
  const hasValidTexts =
    isText(user) &&
    isText(door) &&
    isText(command) &&
    isText(agent ?? "") &&
    isText(session ?? "") &&
    isText(branch ?? "") &&
    isText(commit ?? "");
  const hasValidLists =
    isListOf(folders, isText) &&
    isListOf(alsoUndoes, isObject) &&
    isListOf(settled, hasValues) &&
    (commitsJustBefore === undefined || Array.isArray(commitsJustBefore));
  return hasValidNumbers && hasValidTexts && hasValidLists;
}

/** Throws if the line is damaged. */
export function closingOfLine(text: string): ClosingLine {
  const closing: ClosingLine = JSON.parse(text);
  if (!isValidClosing(closing)) throw new TypeError("not a closing line");
  return closing;
}

export const DROPPED_LIST = "dropped.jsonl";
const ALWAYS_KEPT_MS = 30 * 86_400_000;

export type DroppedEntry = Pick<ClosingLine, "entry" | "time" | "agent" | "session" | "branch">;

/** Reads a history file or the list, oldest entry first. A snapshot changed nothing, so its author is left out. */
export function entriesListedIn(file: string): DroppedEntry[] {
  const lines = (readTextIfFile(file) ?? "").split("\n").filter(entryClosedBy);
  return lines.flatMap((line) => {
    const closing = objectFrom(line) as ClosingLine | undefined;
    if (!closing) return [];
    const { entry, time, agent, session, branch, door } = closing;
    return door === SNAPSHOT_DOOR ? { entry, time } : { entry, time, agent, session, branch };
  });
}

/** Lists the first entry, which shows whether any before it are unaccounted for, and each author's last on each branch. */
function addToList(list: string, entries: readonly DroppedEntry[]): void {
  const lastOfAuthors = new Map(entries.map((one) => [JSON.stringify([one.agent, one.session, one.branch]), one]));
  const listed = new Set([...entries.slice(0, 1), ...lastOfAuthors.values()]);
  fs.appendFileSync(list, [...listed].map((one) => `\n${JSON.stringify(one)}`).join(""));
  shareLikeParent(list, modeForWriters);
}

/** Deletes full files until they fit in `mostBytes`. The newest stays, and so does any with an entry of the last 30 days. */
export function dropOldest(folder: string, mostBytes: number): void {
  const files = fullHistories(folder).map(({ file }) => ({ file, size: statOf(file)?.size ?? 0 }));
  let total = files.reduce((sum, { size }) => sum + size, 0);
  for (const { file, size } of files.slice(1).reverse()) {
    if (total <= mostBytes) return;
    const entries = entriesListedIn(file);
    if (entries.some(({ time }) => time > Date.now() - ALWAYS_KEPT_MS)) return;
    addToList(`${folder}/${DROPPED_LIST}`, entries);
    fs.unlinkSync(file);
    total -= size;
  }
}
