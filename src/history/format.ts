// The history's files. Each starts with the format's name. An entry is one line for each changed file and then a
// closing line, so an entry that was cut short has no closing line, and a reader that goes backwards meets that first.

import { isObject, stringAt } from "../base/json/value.ts";
import { isFile, namesIn } from "../base/paths.ts";
import { utf8Text } from "../base/text/decode.ts";
import type { GitPosition } from "../git/position.ts";
import type { FileChange } from "../store/file-change.ts";
import type { Author } from "./author.ts";

export const HISTORY_FORMAT = "store-guard history 1";
export const CURRENT_HISTORY = "history.jsonl";
/** An empty file, which says that a change after the newest entry could not be recorded. */
export const UNRECORDED_MARK = "unrecorded";
/**
 * The door of an entry that changes nothing, and only records what files held before a command that might discard
 * them. Both sides of each of its lines are the file's whole content, or absent for a tracked file that was deleted.
 */
export const SNAPSHOT_DOOR = "snapshot";
export const CLOSING_START = '{"entry":';

/** What an undo took back: an entry, one file of it, or what changed that file outside just after it. */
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
}

export interface EntryFacts extends Origin {
  settled?: Settled[];
  undoes?: Undoes;
  /** The rest, where it took back several things. */
  alsoUndoes?: Undoes[];
  /** The folders that it made, relative to the store. */
  folders?: string[];
}

export interface ClosingLine extends EntryFacts {
  entry: number;
  user: string;
  /** How many of the lines before this one are the entry's. */
  files: number;
}

/** Stands for this process's user where no name is at hand. */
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

/** A torn closing line may have lost digits, so only a number with its comma counts. */
export function entryClosedBy(line: string): number | undefined {
  const isClosing = line.startsWith(CLOSING_START) && line.includes(",");
  const entry = isClosing ? Number(line.slice(CLOSING_START.length, line.indexOf(","))) : undefined;
  return Number.isInteger(entry) ? entry : undefined;
}

const LATEST_TIME = 8e15;

/** A changed file's line, with its contents not yet decoded. */
export interface EncodedChange {
  file: string;
  /** Each of its characters stands for one byte. */
  line: string;
}

const BEFORE_KEY = '","before":';
const AFTER_KEY = ',"after":';

/** The text of a line that was read with one character for each byte. */
export function textOfLine(line: string): string {
  return /[\x80-\xff]/.test(line) ? Buffer.from(line, "latin1").toString() : line;
}

/**
 * A line's two sides as they are written, for comparing them without the cost of decoding. Equal text means equal
 * content, but unequal text proves nothing: `after` includes whatever else the line has at its end.
 */
export function encodedSides(line: string): { before: string; after: string } | undefined {
  const start = line.indexOf(BEFORE_KEY) + BEFORE_KEY.length;
  const end = line.indexOf(AFTER_KEY, start);
  if (end < 0 || !line.endsWith("}")) return undefined;
  return { before: line.slice(start, end), after: line.slice(end + AFTER_KEY.length, -1) };
}

// These three throw on a damaged line.

export function encodedChangeOf(line: string): EncodedChange {
  const name = line.slice('{"file":'.length, line.indexOf(BEFORE_KEY) + 1);
  return { file: String(JSON.parse(textOfLine(name))), line };
}

export function changeOfLine(text: string): FileChange {
  const { file, before, after, isAppend, isForced, mode, link } = JSON.parse(text);
  const deleted = {
    mode: Number.isInteger(mode) ? mode : undefined,
    link: typeof link === "string" ? link : undefined,
  };
  return { file: String(file), before: decoded(before), after: decoded(after), isAppend, isForced, ...deleted };
}

export function closingOfLine(text: string): ClosingLine {
  const closing: ClosingLine = JSON.parse(text);
  const {
    entry,
    files,
    time,
    user,
    door,
    command,
    agent,
    session,
    branch,
    commit,
    folders = [],
    alsoUndoes = [],
    settled = [],
    commitsJustBefore = [],
  } = closing;
  const isSound =
    [entry, files, time].every(Number.isInteger) &&
    [user, door, command, agent ?? "", session ?? "", branch ?? "", commit ?? ""]
      .concat(folders)
      .every((text) => typeof text === "string") &&
    Array.isArray(commitsJustBefore) &&
    alsoUndoes.every(isObject) &&
    settled.every(({ values }) => Array.isArray(values));
  if (!isSound || Math.abs(time) > LATEST_TIME || !Array.isArray(folders)) throw new TypeError("not a closing line");
  return closing;
}

/** Who or what made a transaction. It is the journal's second line. */
export interface Origin extends Author, GitPosition {
  /** In milliseconds since 1970. Formatting a date would load the time zones, at 1 ms a call. */
  time: number;
  door: string;
  command: string;
}
