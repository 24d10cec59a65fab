// Puts the paths of a journal back as they were.

import fs from "node:fs";
import path from "node:path";
import { linkStatOf, readBytesIfFile } from "../base/paths.ts";
import { replaceFile, writeInPlace } from "../base/replace-file.ts";
import { giveTo, makeSharedFolder } from "../base/sharing.ts";
import type { Undone } from "../report/undone.ts";
import type { Note, Notes, State } from "./file-state.ts";
import { keptFolder } from "./journal-file.ts";

/** Whose doing the present state of a changed path is. */
export type Authorship = "own" | "other" | "unsure";

function isAsBefore(file: string, was: State): boolean {
  const stats = linkStatOf(file);
  if (!stats || was.type === "absent") return !stats && was.type === "absent";
  if (was.type === "folder") return stats.isDirectory();
  if (was.type === "link") return stats.isSymbolicLink() && fs.readlinkSync(file) === was.target;
  if (was.type === "log") return stats.size <= was.size;
  return stats.isFile() && stats.size === was.content.length && fs.readFileSync(file).equals(was.content);
}

function restoreOwner(file: string, { mode, uid, gid }: { mode: number; uid?: number; gid?: number }): void {
  const descriptor = fs.openSync(file, "r");
  if (uid !== undefined && gid !== undefined) giveTo(descriptor, { uid, gid });
  if (fs.fstatSync(descriptor).mode !== mode) fs.fchmodSync(descriptor, mode);
  fs.closeSync(descriptor);
}

/** False where there is no kept file, or it cannot be used: one that was written in place holds the new content. */
function renameBack(kept: string, file: string, content: Buffer): boolean {
  if (!readBytesIfFile(kept)?.equals(content)) return false;
  try {
    fs.renameSync(kept, file);
    return true;
  } catch {
    return false;
  }
}

function restoreFile(file: string, was: State & { type: "file" }, kept: string | undefined): void {
  if (kept && renameBack(kept, file, was.content)) return;
  const isNew = !linkStatOf(file);
  try {
    replaceFile(file, was.content);
  } catch {
    // A full disk has no room for a draft.
    writeInPlace(file, was.content);
  }
  if (isNew) restoreOwner(file, was);
}

/** Returns whether a file was put back. A folder that has gained someone else's files stays. */
function restore(file: string, was: State, kept: string | undefined): boolean {
  const now = linkStatOf(file);
  if (now?.isDirectory()) {
    if (fs.readdirSync(file).length > 0) return false;
    fs.rmdirSync(file);
  } else if (now && (now.isSymbolicLink() || (was.type !== "file" && was.type !== "log"))) fs.unlinkSync(file);
  if (was.type === "absent") return !now?.isDirectory();
  makeSharedFolder(was.type === "folder" ? file : path.dirname(file));
  if (was.type === "folder") restoreOwner(file, was);
  else if (was.type === "link") fs.symlinkSync(was.target, file);
  else if (was.type === "log") fs.truncateSync(file, was.size);
  else restoreFile(file, was, kept);
  return was.type !== "folder";
}

interface ChangedPath {
  name: string;
  file: string;
  note: Note;
  /** Its place among the notes, which names its kept file. */
  index: number;
  authorship: Authorship;
}

export function changedPaths(
  store: string,
  notes: Notes,
  authorshipOf: (file: string, note: Note) => Authorship,
): ChangedPath[] {
  return [...notes].flatMap(([name, note], index) => {
    const file = path.resolve(store, name);
    return isAsBefore(file, note.was) ? [] : [{ name, file, note, index, authorship: authorshipOf(file, note) }];
  });
}

/** Changes nothing if any path is `unsure`, and then returns those. Safe to run again after a kill. */
export function restoreOwnPaths(
  store: string,
  notes: Notes,
  journalFile: string | undefined,
  authorshipOf: (file: string, note: Note) => Authorship,
): Undone & { unsure: string[] } {
  const changed = changedPaths(store, notes, authorshipOf);
  const namesBy = (wanted: Authorship): string[] =>
    changed
      .filter(({ authorship, note }) => authorship === wanted && note.was.type !== "folder")
      .map(({ name }) => name);
  const result = { restored: 0, spared: namesBy("other"), unsure: namesBy("unsure") };
  if (result.unsure.length > 0) return result;
  // Newest first: what was made goes before its folder does, and frees the space that the rest may need.
  for (const { name, file, note, index, authorship } of changed.reverse()) {
    if (authorship !== "own") continue;
    // A long rollback gives an editor time to change a file that is still to come.
    if (authorshipOf(file, note) === "other" && linkStatOf(file)?.isFile()) result.spared.push(name);
    else if (restore(file, note.was, journalFile && `${keptFolder(journalFile)}/${index}`)) result.restored += 1;
  }
  return result;
}
