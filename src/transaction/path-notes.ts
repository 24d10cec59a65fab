// What a transaction knows of each path that it touches: what the path held before, and its stamps. Comparing these
// notes with the disk gives the changes that the transaction's entry in the history holds.
//
// A stamp is a short text that identifies one writing of a file, such as "412:9175:1767000000123.5". The transaction
// notes the stamp that each of its changes gives a path. If the path later has another stamp, then some other program,
// such as an editor or git, has written it since.

import fs from "node:fs";
import { isFolder, linkStatOf, readBytesIfFile, statOf } from "../base/paths.ts";
import { mergeFiles } from "../store/merge.ts";
import { type FileChange, isSameContent } from "../store/source.ts";

export interface Ownership {
  mode: number;
  uid?: number;
  gid?: number;
}

/** What a path holds, in enough detail to put it back. */
export type PathState =
  | { type: "absent" }
  | ({ type: "folder" } & Ownership)
  | ({ type: "file"; content: Buffer } & Ownership)
  /** `content` is that of the file behind the link. */
  | { type: "link"; target: string; content?: Buffer }
  /** The transaction has only added to this file's end, so cutting it back to `size` restores it. */
  | { type: "log"; size: number };

/** Stands in for the stamp while a write is under way whose result cannot be known beforehand, such as a child's. */
export const UNKNOWN_STAMP = "anything";
export const ABSENT_STAMP = "absent";
export const FOLDER_STAMP = "folder";

export interface PathNote {
  /** What the path held before the transaction first changed it. */
  was: PathState;
  /** The stamp that the path has once the transaction's latest change to it is made. */
  stamp: string;
  /**
   * The stamp from before that change. A change is noted before it is made, so the path still has this stamp if the
   * process failed or was killed in between. Both stamps are the same until the first change is noted.
   */
  previousStamp: string;
  /** What the transaction last put in the file, where that is known. Another writer may have changed it since. */
  wrote?: Buffer;
  /** The path was written through a symlink. The symlink has a note too, and the history lists the change under that. */
  isBehindLink?: boolean;
}

/** The keys are paths relative to the store, in the order in which the transaction first touched them. */
export type PathNotes = Map<string, PathNote>;

/** A file's stamp is its size, inode and modification time, so two writings differ even if their bytes are the same. */
export function stampOf(stats: fs.Stats | undefined): string {
  if (!stats) return ABSENT_STAMP;
  return stats.isDirectory() ? FOLDER_STAMP : `${stats.size}:${stats.ino}:${stats.mtimeMs}`;
}

/** Returns undefined for a stamp that is not a file's. */
export function sizeInStamp(stamp: string): number | undefined {
  const size = Number.parseInt(stamp, 10);
  return Number.isNaN(size) ? undefined : size;
}

/** Whether this is the path's stamp from just before or just after the transaction's latest change to it. */
export function isNotedStamp(note: PathNote, stamp: string): boolean {
  return stamp === note.stamp || stamp === note.previousStamp;
}

export function stateOf(file: string, stats: fs.Stats | undefined): PathState {
  if (!stats) return { type: "absent" };
  const { mode, uid, gid } = stats;
  if (stats.isSymbolicLink()) return { type: "link", target: fs.readlinkSync(file), content: readBytesIfFile(file) };
  if (stats.isDirectory()) return { type: "folder", mode, uid, gid };
  return { type: "file", mode, uid, gid, content: stats.isFile() ? fs.readFileSync(file) : Buffer.alloc(0) };
}

export function contentOf(state: PathState): Buffer | undefined {
  return "content" in state ? state.content : undefined;
}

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
