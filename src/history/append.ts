// Adds an entry to the history. Its cost does not depend on how many there are. Only the lock's holder may call this.

import fs from "node:fs";
import path from "node:path";
import { debugFault } from "../base/debug.ts";
import { statOf } from "../base/paths.ts";
import { shareLikeParent } from "../base/sharing.ts";
import { messageOf } from "../base/text/phrases.ts";
import type { FileChange } from "../store/file-change.ts";
import { workFolder } from "../store/work-folder.ts";
import {
  type ClosingLine,
  CURRENT_HISTORY,
  changeLine,
  type EntryFacts,
  entryClosedBy,
  fullHistories,
  fullHistoryName,
  HISTORY_FORMAT,
  historyFiles,
  UNRECORDED_MARK,
  unnamedUser,
} from "./format.ts";
import { historyFolder, linkHistories, restoreHistory } from "./git-links.ts";

const MIB = 1024 * 1024;
const FULL_AT = 2 * MIB;
const MOST_BYTES = 64 * MIB;
const WRITE_EVERY = MIB / 4;

export interface Appended {
  /** Undefined where nothing had changed. */
  id?: number;
  warnings: string[];
}

/** Asking the system for the name would add 0.5 ms to each call, so without the variable a reader does that. */
function userName(): string {
  return process.env.USER || unnamedUser();
}

function readEnd(descriptor: number, size: number): { lastEntry?: number; isTorn: boolean } {
  for (let length = Math.min(size, 2048); ; length = Math.min(size, length * 16)) {
    const end = Buffer.allocUnsafe(length);
    fs.readSync(descriptor, end, 0, length, size - length);
    const text = end.toString();
    const lastEntry = text.split("\n").slice(1).map(entryClosedBy).findLast(Boolean);
    if (lastEntry || length === size) return { lastEntry, isTorn: size > 0 && !text.endsWith("\n") };
  }
}

/** 0 where there is no entry. It needs no lock. */
export function newestEntryNumber(store: string): number {
  const folder = fs.existsSync(`${workFolder(store)}/${CURRENT_HISTORY}`) ? workFolder(store) : historyFolder(store);
  for (const file of historyFiles(folder)) {
    const descriptor = fs.openSync(file, "r");
    try {
      const { lastEntry } = readEnd(descriptor, fs.fstatSync(descriptor).size);
      if (lastEntry) return lastEntry;
    } finally {
      fs.closeSync(descriptor);
    }
  }
  return 0;
}

/** Leaves room for the current file to fill. The newest full file stays, whatever its size. */
function dropOldest(folder: string): void {
  let total = 0;
  for (const [index, { file }] of fullHistories(folder).entries()) {
    total += statOf(file)?.size ?? 0;
    if (index > 0 && total > MOST_BYTES - FULL_AT) fs.unlinkSync(file);
  }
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
    if (text.length < WRITE_EVERY) continue;
    fs.writeFileSync(descriptor, text);
    text = "";
  }
  fs.writeFileSync(descriptor, `${text}${JSON.stringify({ ...closing, files })}\n`);
}

function append(folder: string, facts: EntryFacts, changes: Iterable<FileChange>): Appended {
  const file = `${folder}/${CURRENT_HISTORY}`;
  const isInGit = facts.branch !== undefined;
  if (isInGit && !fs.existsSync(file)) restoreHistory(path.dirname(folder));
  const { O_RDWR, O_APPEND, O_CREAT, O_NOFOLLOW } = fs.constants;
  const descriptor = fs.openSync(file, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW, 0o666);
  const { size, mode, gid, nlink } = fs.fstatSync(descriptor);
  try {
    // The store may have been shared since these were made.
    const store = fs.statSync(path.dirname(folder));
    if (size === 0 || gid !== store.gid || (mode ^ store.mode) & 0o666)
      for (const made of [folder, file]) shareLikeParent(made);
    const { lastEntry = fullHistories(folder)[0]?.lastEntry ?? 0, isTorn } = readEnd(descriptor, size);
    const opening = size === 0 ? `${JSON.stringify(HISTORY_FORMAT)}\n` : isTorn ? "\n" : "";
    const id = lastEntry + 1;
    writeEntryLines(descriptor, opening, { entry: id, user: userName(), ...facts }, changes);
    if (isInGit && nlink === 1) linkHistories(path.dirname(folder));
    return { id, warnings: isTorn ? [`${file} ends in a torn line, so the entry before this one is lost.`] : [] };
  } catch (error) {
    fs.ftruncateSync(descriptor, size);
    throw error;
  } finally {
    fs.closeSync(descriptor);
  }
}

function* withFirst<Item>(first: IteratorResult<Item>, rest: Iterable<Item>): Generator<Item> {
  if (!first.done) yield first.value;
  yield* rest;
}

/** Never throws. An entry that marks something as undone or settled is recorded even if it changed no file. */
export function appendEntry(store: string, facts: EntryFacts, changes: Generator<FileChange>): Appended {
  const folder = workFolder(store);
  let appended: Appended = { warnings: [] };
  try {
    const first = changes.next();
    if (first.done && !facts.undoes && !facts.settled) return appended;
    appended = append(folder, facts, withFirst(first, changes));
    if (fs.statSync(`${folder}/${CURRENT_HISTORY}`).size >= FULL_AT) {
      fs.renameSync(`${folder}/${CURRENT_HISTORY}`, `${folder}/${fullHistoryName(appended.id ?? 0)}`);
      dropOldest(folder);
    }
  } catch (error) {
    const loss = facts.undoes ? "this undo cannot be recorded" : "this change cannot be undone";
    appended.warnings.push(
      `cannot write the history in ${folder} (${messageOf(error)}), so ${appended.id ? "it keeps growing" : loss}.`,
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
