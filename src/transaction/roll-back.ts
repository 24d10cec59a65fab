// Puts the paths of a journal back as they were before the transaction. Paths that another program has changed since
// are left alone.

import fs from "node:fs";
import path from "node:path";
import { linkStatOf, readBytesIfFile } from "../base/paths.ts";
import { replaceFile, writeInPlace } from "../base/replace-file.ts";
import { giveTo, makeSharedFolder } from "../base/sharing.ts";
import type { Undone } from "../report/undone.ts";
import type { Ownership, PathNote, PathNotes, PathState } from "./file-state.ts";
import type { JournalState } from "./journal.ts";
import { keptFile } from "./journal-file.ts";
import type { LastWriter, LastWriterTest } from "./last-writer.ts";

export interface Restored extends Undone {
  /** The paths whose last writer cannot be told. If there are any, nothing was restored. */
  unsure: string[];
}

function isAsBefore(file: string, was: PathState): boolean {
  const stats = linkStatOf(file);
  if (!stats || was.type === "absent") return !stats && was.type === "absent";
  if (was.type === "folder") return stats.isDirectory();
  if (was.type === "link") return stats.isSymbolicLink() && fs.readlinkSync(file) === was.target;
  if (was.type === "log") return stats.size <= was.size;
  return stats.isFile() && stats.size === was.content.length && fs.readFileSync(file).equals(was.content);
}

function restoreOwner(file: string, { mode, uid, gid }: Ownership): void {
  const descriptor = fs.openSync(file, "r");
  if (uid !== undefined && gid !== undefined) giveTo(descriptor, { uid, gid });
  if (fs.fstatSync(descriptor).mode !== mode) fs.fchmodSync(descriptor, mode);
  fs.closeSync(descriptor);
}

/**
 * Restores a file from the journal's hard link to it. Returns false if there is no such link or it cannot be used. A
 * file that was overwritten in place, and not replaced, shares its new content with the link.
 */
function renameBack(kept: string, file: string, content: Buffer): boolean {
  if (!readBytesIfFile(kept)?.equals(content)) return false;
  try {
    fs.renameSync(kept, file);
    return true;
  } catch {
    return false;
  }
}

function restoreFile(file: string, was: PathState & { type: "file" }, kept: string | undefined): void {
  if (kept && renameBack(kept, file, was.content)) return;
  const isNew = !linkStatOf(file);
  try {
    replaceFile(file, was.content);
  } catch {
    // replaceFile writes a second copy first, for which a full disk has no room.
    writeInPlace(file, was.content);
  }
  if (isNew) restoreOwner(file, was);
}

/**
 * Returns true if a file or symlink was restored or removed. Folders are not counted.
 * A folder that still holds anything stays, since those files are someone else's.
 */
function restorePath(file: string, was: PathState, kept: string | undefined): boolean {
  const now = linkStatOf(file);
  const wasRegularFile = was.type === "file" || was.type === "log";
  if (now?.isDirectory()) {
    if (fs.readdirSync(file).length > 0) return false;
    fs.rmdirSync(file);
  } else if (now && (now.isSymbolicLink() || !wasRegularFile)) fs.unlinkSync(file);
  if (was.type === "absent") return !now?.isDirectory();

  makeSharedFolder(was.type === "folder" ? file : path.dirname(file));
  if (was.type === "folder") restoreOwner(file, was);
  else if (was.type === "link") fs.symlinkSync(was.target, file);
  else if (was.type === "log") fs.truncateSync(file, was.size);
  else restoreFile(file, was, kept);
  return was.type !== "folder";
}

interface ChangedPath {
  /** The path relative to the store. */
  name: string;
  /** The full path. */
  file: string;
  note: PathNote;
  /** The note's position in the journal, which is the name of the hard link to the old file. */
  index: number;
  lastWriter: LastWriter;
}

/** The noted paths that are not as they were before the transaction, in the order in which it first touched them. */
export function changedPaths(store: string, notes: PathNotes, lastWriterOf: LastWriterTest): ChangedPath[] {
  const changed: ChangedPath[] = [];
  for (const [index, [name, note]] of [...notes].entries()) {
    const file = path.resolve(store, name);
    if (!isAsBefore(file, note.was)) changed.push({ name, file, note, index, lastWriter: lastWriterOf(file, note) });
  }
  return changed;
}

/** Restores the paths that the transaction was the last to write. If this is killed halfway, it can be run again. */
export function restoreOwnPaths(store: string, journal: JournalState, lastWriterOf: LastWriterTest): Restored {
  const changed = changedPaths(store, journal.notes, lastWriterOf);
  const filesWrittenBy = (writer: LastWriter): string[] =>
    changed
      .filter(({ lastWriter, note }) => lastWriter === writer && note.was.type !== "folder")
      .map(({ name }) => name);
  const result = { restored: 0, spared: filesWrittenBy("other"), unsure: filesWrittenBy("unsure") };
  if (result.unsure.length > 0) return result;

  // The newest change goes first. A new file is then removed before its new folder, and frees space for the old files.
  for (const { name, file, note, index, lastWriter } of changed.reverse()) {
    if (lastWriter !== "transaction") continue;
    // The test is repeated, because an editor may have changed this file while the earlier ones were being restored.
    if (lastWriterOf(file, note) === "other" && linkStatOf(file)?.isFile()) result.spared.push(name);
    else if (restorePath(file, note.was, journal.file && keptFile(journal.file, index))) result.restored += 1;
  }
  return result;
}
