// Adds an entry to the end of the history. The cost does not depend on how many entries there are. Only the lock's
// holder may add one. An entry holds copies of records, so its file is never open to someone whom a record is not.
// format.ts describes the files.

import fs from "node:fs";
import path from "node:path";
import { objectFrom } from "../base/json.ts";
import { debugFault } from "../base/output.ts";
import { modeForWriters, OWNER_ONLY, shareLikeParent, statOf, wouldExpose } from "../base/paths.ts";
import { messageOf } from "../base/text.ts";
import type { FileChange } from "../store/source.ts";
import { workFolder } from "../store/work-folder.ts";
import {
  type ClosingLine,
  CURRENT_HISTORY,
  changeLine,
  dropOldest,
  type EntryFacts,
  entryClosedBy,
  fullHistories,
  fullHistoryName,
  HISTORY_FORMAT,
  UNRECORDED_MARK,
  unnamedUser,
} from "./format.ts";
import { folderForNextEntry, historyFolder, lacksReflogLink, linkHistories } from "./git-links.ts";

type CopiedFile = Pick<FileChange, "file" | "mode">;

/** Those who write to the store share the copies, unless one of the files, or its folder, is closed to some of them. */
export function modeForCopies(store: string, changes: readonly CopiedFile[]): number {
  const shared = modeForWriters(fs.statSync(store).mode);
  const isPrivate = ({ file, mode }: CopiedFile): boolean =>
    [mode ?? statOf(`${store}/${file}`)?.mode, statOf(path.dirname(`${store}/${file}`))?.mode].some((one) =>
      wouldExpose(shared, one ?? shared),
    );
  return shared !== OWNER_ONLY && changes.some(isPrivate) ? OWNER_ONLY : shared;
}

/** Whether giving a history's file the mode for its store would open a private record to others. */
function holdsPrivateRecord(store: string, history: string, sharedMode: number): boolean {
  const mode = statOf(history)?.mode;
  if (mode === undefined || !wouldExpose(sharedMode, mode)) return false;
  const lines = fs.readFileSync(history, "utf8").split("\n").map(objectFrom);
  return modeForCopies(store, lines.filter((line) => line?.file) as CopiedFile[]) !== sharedMode;
}

const MIB = 1024 * 1024;
/** Once the current file has this size, it is renamed, and the next entry starts a new one. */
const FULL_FILE_BYTES = 2 * MIB;
/** Files that are old enough are deleted to keep the whole history within this size. */
const MOST_BYTES = 64 * MIB;
/** A large entry is written in pieces of about this size, so that it is never all in memory. */
const PIECE_LENGTH = MIB / 4;
/** The last closing line nearly always lies within this many bytes of the file's end. */
const FIRST_READ_BYTES = 2048;
const PERMISSION_BITS = 0o777;

export interface Appended {
  /** The new entry's number. It is undefined if nothing had changed, or if the entry could not be written. */
  id?: number;
  warnings: string[];
}

/**
 * Asking the system for the user's name would add 0.5 ms to each call. Without $USER, the entry gets the uid instead,
 * and the command that shows the entry looks the name up.
 */
function userName(): string {
  return process.env.USER || unnamedUser();
}

/**
 * Finds the number of a file's last entry, by reading ever more of the file's end. `isTorn` says that the file ends in
 * the middle of a line, as after a kill or a full disk.
 */
function readEnd(descriptor: number, size: number): { lastEntry?: number; isTorn: boolean } {
  for (let length = Math.min(size, FIRST_READ_BYTES); ; length = Math.min(size, length * 16)) {
    const end = Buffer.allocUnsafe(length);
    fs.readSync(descriptor, end, 0, length, size - length);
    const text = end.toString();
    const lastEntry = text.split("\n").slice(1).map(entryClosedBy).findLast(Boolean);
    if (lastEntry || length === size) return { lastEntry, isTorn: size > 0 && !text.endsWith("\n") };
  }
}

function lastEntryIn(folder: string): number {
  try {
    const descriptor = fs.openSync(`${folder}/${CURRENT_HISTORY}`, "r");
    const { lastEntry } = readEnd(descriptor, fs.fstatSync(descriptor).size);
    fs.closeSync(descriptor);
    if (lastEntry) return lastEntry;
  } catch (error) {
    debugFault(error);
  }
  return fullHistories(folder)[0]?.lastEntry ?? 0;
}

/** Returns 0 if there is no entry. This needs no lock. */
export function newestEntryNumber(store: string): number {
  return lastEntryIn(historyFolder(store));
}

function writeEntryLines(
  descriptor: number,
  opening: string,
  closing: Omit<ClosingLine, "files">,
  changes: Iterable<FileChange>,
): void {
  let text = opening;
  let files = 0;
  for (const change of changes) {
    text += changeLine(change);
    files += 1;
    if (text.length < PIECE_LENGTH) continue;
    fs.writeFileSync(descriptor, text);
    text = "";
  }
  fs.writeFileSync(descriptor, `${text}${JSON.stringify({ ...closing, files })}\n`);
}

/** The store may have been shared with a group, or closed to one, since the history was begun. The history follows it. */
function giveMode(store: string, folder: string, { size, mode, gid }: fs.Stats, wanted: number): void {
  if (size > 0 && gid === fs.statSync(store).gid && (mode & PERMISSION_BITS) === wanted) return;
  shareLikeParent(workFolder(store));
  shareLikeParent(`${folder}/${CURRENT_HISTORY}`, () => wanted);
  // A full file is only ever closed further, since it may hold a private record.
  for (const { file } of fullHistories(folder))
    shareLikeParent(file, (folderMode) => fs.statSync(file).mode & modeForWriters(folderMode));
}

/** Gives the current file the name of a full one, so that the next entry starts a new file. */
function closeCurrentFile(folder: string): void {
  const lastEntry = lastEntryIn(folder);
  if (lastEntry > (fullHistories(folder)[0]?.lastEntry ?? 0))
    fs.renameSync(`${folder}/${CURRENT_HISTORY}`, `${folder}/${fullHistoryName(lastEntry)}`);
}

/** A new file starts with the format's name. After a torn line, the new entry must start on a line of its own. */
function textBeforeEntry(size: number, { isTorn }: { isTorn: boolean }): string {
  if (size === 0) return `${JSON.stringify(HISTORY_FORMAT)}\n`;
  return isTorn ? "\n" : "";
}

/** If the entry cannot be written whole, the file is cut back to what it was, and this throws. */
function append(
  store: string,
  folder: string,
  mode: number,
  facts: EntryFacts,
  changes: Iterable<FileChange>,
): Appended {
  const file = `${folder}/${CURRENT_HISTORY}`;
  const { O_RDWR, O_APPEND, O_CREAT, O_NOFOLLOW } = fs.constants;
  const descriptor = fs.openSync(file, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW, OWNER_ONLY);
  const stats = fs.fstatSync(descriptor);
  try {
    giveMode(store, folder, stats, mode);
    const { lastEntry = fullHistories(folder)[0]?.lastEntry ?? 0, isTorn } = readEnd(descriptor, stats.size);
    const id = lastEntry + 1;
    writeEntryLines(
      descriptor,
      textBeforeEntry(stats.size, { isTorn }),
      { entry: id, user: userName(), ...facts },
      changes,
    );
    return { id, warnings: isTorn ? [`${file} ends in a torn line, so the entry before this one is lost.`] : [] };
  } catch (error) {
    fs.ftruncateSync(descriptor, stats.size);
    throw error;
  } finally {
    fs.closeSync(descriptor);
  }
}

function* withFirst<Item>(first: IteratorResult<Item>, rest: Iterable<Item>): Generator<Item> {
  if (!first.done) yield first.value;
  yield* rest;
}

/**
 * Never throws: a failure is returned as a warning. If there are no changes, no entry is written, unless it marks
 * something as undone or settled.
 */
export function appendEntry(store: string, facts: EntryFacts, changes: IterableIterator<FileChange>): Appended {
  let appended: Appended = { warnings: [] };
  try {
    const first = changes.next();
    if (first.done && !facts.undoes && !facts.settled) return appended;
    // An entry has no branch outside a repository. On a detached HEAD, its branch is null.
    const isInGit = facts.branch !== undefined;
    const folder = isInGit ? folderForNextEntry(store) : workFolder(store);
    const usualMode = modeForCopies(store, []);
    // Only in a shared store are the changes all read first. An entry with a private record gets a file of its own there.
    const listed = usualMode === OWNER_ONLY ? undefined : [...withFirst(first, changes)];
    const mode = listed ? modeForCopies(store, listed) : usualMode;
    if (mode !== usualMode || (listed && holdsPrivateRecord(store, `${folder}/${CURRENT_HISTORY}`, mode)))
      closeCurrentFile(folder);
    appended = append(store, folder, mode, facts, listed ?? withFirst(first, changes));
    const { size, nlink } = fs.statSync(`${folder}/${CURRENT_HISTORY}`);
    if (size >= FULL_FILE_BYTES || mode !== usualMode) {
      closeCurrentFile(folder);
      dropOldest(folder, MOST_BYTES - FULL_FILE_BYTES);
    }
    // A file with a single name has no hard link in git's folder yet.
    if (isInGit && (nlink === 1 || lacksReflogLink(store))) linkHistories(store);
  } catch (error) {
    const loss = facts.undoes ? "this undo cannot be recorded" : "this change cannot be undone";
    appended.warnings.push(
      `cannot write the history in ${workFolder(store)} (${messageOf(error)}), so ${appended.id ? "it keeps growing" : loss}.`,
    );
  }
  return appended;
}

/** Notes that a change got no entry. The mark is an empty file, which a full disk or a limit on file sizes still allows. */
export function markUnrecorded(store: string): void {
  try {
    fs.writeFileSync(`${workFolder(store)}/${UNRECORDED_MARK}`, "");
  } catch (error) {
    debugFault(error);
  }
}

export function clearUnrecordedMark(store: string): void {
  try {
    fs.unlinkSync(`${workFolder(store)}/${UNRECORDED_MARK}`);
  } catch (error) {
    debugFault(error);
  }
}
