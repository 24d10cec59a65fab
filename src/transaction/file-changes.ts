// Works out what a transaction has done to the store's files, by comparing its journal's notes with the disk.
// The result is what the transaction's entry in the history holds.

import fs from "node:fs";
import { isFolder, linkStatOf, readBytesIfFile, statOf } from "../base/paths.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { mergeFiles } from "../store/merge.ts";
import {
  ABSENT_STAMP,
  contentOf,
  FOLDER_STAMP,
  isNotedStamp,
  type PathNote,
  type PathNotes,
  sizeInStamp,
  stampOf,
} from "./file-state.ts";

const PERMISSION_BITS = 0o7777;

function bytesBetween(file: string, start: number, end: number): Buffer {
  const bytes = Buffer.alloc(Math.max(0, Math.min(end, statOf(file)?.size ?? 0) - start));
  if (bytes.length === 0) return bytes;
  const descriptor = fs.openSync(file, "r");
  fs.readSync(descriptor, bytes, 0, bytes.length, start);
  fs.closeSync(descriptor);
  return bytes;
}

/**
 * Where the transaction's own lines end in a log. Any lines after that are another writer's. If the log's size after
 * the transaction's last write is not known, all the lines up to the end of the file count as the transaction's.
 */
function endOfOwnLines({ stamp, previousStamp }: PathNote): number {
  if (stamp === previousStamp) return Infinity;
  return sizeInStamp(stamp) || Infinity;
}

/**
 * The file before and after the transaction's own change. Suppose that the transaction set a task's status, and an
 * editor then changed its title. Both sides get the new title, so the entry shows only the status, and an undo of the
 * entry keeps the title. If the editor changed the status too, `after` is what the transaction itself wrote.
 */
function ownSides(fullPath: string, note: PathNote): Pick<FileChange, "before" | "after"> {
  const { was, stamp, previousStamp, wrote } = note;
  const before = contentOf(was);
  const now = readBytesIfFile(fullPath);
  const isRemoval = stamp === ABSENT_STAMP && previousStamp !== ABSENT_STAMP;
  const isOwnResultKnown = wrote !== undefined || isRemoval;
  if (!isOwnResultKnown || isSameContent(now, wrote) || isSameContent(now, before)) return { before, after: now };
  const wasLastChangeMade = stampOf(linkStatOf(fullPath)) !== previousStamp;
  if (!wasLastChangeMade) return { before, after: now };
  const merged = mergeFiles(wrote, now, before);
  return merged?.conflicts.length === 0 ? { before: merged.content, after: now } : { before, after: wrote };
}

function changeOf(store: string, file: string, note: PathNote): FileChange {
  const fullPath = `${store}/${file}`;
  const { was } = note;
  if (was.type === "log") {
    const addedLines = bytesBetween(fullPath, was.size, endOfOwnLines(note));
    return { file, before: Buffer.alloc(0), after: addedLines, isAppend: true };
  }
  const change = { file, ...ownSides(fullPath, note) };
  if (change.after) return change;
  // A symlink to a folder has no content. It is given an empty one, so that its removal shows as a change.
  if (was.type === "link" && !linkStatOf(fullPath)) change.before ??= Buffer.alloc(0);
  return {
    ...change,
    mode: was.type === "file" ? was.mode & PERMISSION_BITS : undefined,
    link: was.type === "link" ? was.target : undefined,
  };
}

export function* fileChanges(store: string, notes: PathNotes): Generator<FileChange> {
  for (const [file, note] of notes) {
    // A script may write T1.json.tmp and then rename it to T1.json. Only the rename changes the store.
    if (note.isBehindLink || file.endsWith(".tmp")) continue;
    const change = changeOf(store, file, note);
    if (!isSameContent(change.before, change.after)) yield change;
  }
}

/** The folders that the transaction made. Returns undefined if there are none, so that the entry has no empty list. */
export function foldersMade(store: string, notes: PathNotes): string[] | undefined {
  const made: string[] = [];
  for (const [name, note] of notes)
    if (note.was.type === "absent" && isNotedStamp(note, FOLDER_STAMP) && isFolder(`${store}/${name}`)) made.push(name);
  return made.length > 0 ? made : undefined;
}
