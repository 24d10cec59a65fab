// The hook sees an agent's edit before it happens, and is not told whether it then did. So it leaves a note of the
// changes that it foresees, as one file for each tool call. confirm-edits.ts later compares the notes with the store's
// files.

import fs from "node:fs";
import { debugFault } from "../base/output.ts";
import {
  ignoreInGit,
  linkStatOf,
  makeSharedFolder,
  mayAccess,
  namesIn,
  OWNER_ONLY,
  readBytesIfFile,
  shareLikeParent,
  uniqueWord,
} from "../base/paths.ts";
import { gitPositionOf } from "../git/reflog.ts";
import { modeForCopies, newestEntryNumber } from "../history/append.ts";
import type { Author } from "../history/author.ts";
import { changeLine, changeOfLine, type Origin } from "../history/format.ts";
import { type FileChange, isSameContent } from "../store/source.ts";
import { editNotesFolder, workFolder } from "../store/work-folder.ts";

/**
 * How long an edit may wait for the user's approval. This can be long, because a file that comes to hold exactly the
 * foreseen content was very likely written by that edit.
 */
export const LONGEST_WAIT_FOR_EDIT_MS = 12 * 60 * 60_000;

const NOTE_ENDING = ".jsonl";

/**
 * In the note's file, the first line holds everything but the changes. Each change follows as a line like the
 * history's.
 */
export interface EditNote {
  /** The note's own file. */
  path: string;
  origin: Origin;
  /** The number of the history's newest entry when the note was written, or 0 if it had none. */
  newestEntry: number;
  /** Whether the call removes whole folders, and not only files. */
  removesFolders?: boolean;
  /** The changes that have not been seen to happen yet. Both sides are whole files. */
  changes: FileChange[];
}

function textOf(changes: readonly FileChange[]): string {
  return changes.map(changeLine).join("");
}

export function saveNote(store: string, { path, changes, ...facts }: EditNote): void {
  const draft = `${path}.${uniqueWord()}`;
  try {
    const text = `${JSON.stringify(facts)}\n${textOf(changes)}`;
    fs.writeFileSync(draft, text, { flag: "wx", mode: OWNER_ONLY });
    shareLikeParent(draft, () => modeForCopies(store, changes));
    fs.renameSync(draft, path);
  } catch (error) {
    fs.rmSync(draft, { force: true });
    throw error;
  }
}

/** What the hook foresees of one tool call in one store. */
interface ForeseenCall extends Pick<EditNote, "changes" | "removesFolders"> {
  /** Describes the tool call in the history. */
  command: string;
}

function isRepeatedBy(old: EditNote, { origin, changes }: EditNote): boolean {
  return (
    old.origin.agent === origin.agent &&
    old.origin.session === origin.session &&
    textOf(old.changes) === textOf(changes)
  );
}

/**
 * If the notes' folder is a symlink, it is not used. The files behind the link are not the guard's, and would be
 * deleted as damaged notes.
 */
function isLink(folder: string): boolean {
  return linkStatOf(folder)?.isSymbolicLink() ?? false;
}

/** Saves a note of a tool call that the hook has allowed. This takes no lock. */
export function noteEdit(store: string, author: Author, { command, ...foreseen }: ForeseenCall): void {
  const folder = editNotesFolder(store);
  if (isLink(folder)) throw new Error(`${folder} is a symlink; remove it`);
  const origin = { door: "edit", command, ...author, ...gitPositionOf(store) };
  const path = `${folder}/${uniqueWord()}${NOTE_ENDING}`;
  const note = { path, origin, newestEntry: newestEntryNumber(store), ...foreseen };
  // An agent may send a declined call again, or run two copies of the hook. The new note then replaces the old one.
  const repeated = readNotes(store).filter((old) => isRepeatedBy(old, note));
  makeSharedFolder(folder);
  ignoreInGit(workFolder(store));
  try {
    saveNote(store, note);
  } catch {
    // Another process may have removed the folder just now, because it was empty.
    makeSharedFolder(folder);
    saveNote(store, note);
  }
  for (const old of repeated) removeNote(store, old);
}

/**
 * Drops the notes of removals that have not happened. Call this when git is about to remove files. Otherwise, a file
 * that git removes would be recorded as removed by an earlier `rm` that the user had declined.
 */
export function forgetWaitingRemovals(store: string): void {
  for (const note of readNotes(store)) {
    if (note.changes.some(({ file, after }) => !after && fs.existsSync(`${store}/${file}`))) removeNote(store, note);
  }
}

/** A damaged note reads as one with no changes, so that it is cleared away like a finished one. */
function readNote(path: string): EditNote {
  try {
    const [heading = "", ...lines] = fs.readFileSync(path, "utf8").trimEnd().split("\n");
    const facts = JSON.parse(heading);
    if (![facts.origin.time, facts.newestEntry].every(Number.isInteger)) throw new TypeError(`${path} is not a note`);
    return { ...facts, path, changes: lines.map(changeOfLine) };
  } catch (error) {
    debugFault(error);
    return { path, origin: { time: 0, door: "edit", command: "" }, newestEntry: Infinity, changes: [] };
  }
}

/** Returns the notes, oldest first. One that only another user may read is left for that user. */
export function readNotes(store: string): EditNote[] {
  const folder = editNotesFolder(store);
  if (isLink(folder)) return [];
  return namesIn(folder)
    .filter((name) => name.endsWith(NOTE_ENDING) && mayAccess(`${folder}/${name}`, fs.constants.R_OK))
    .map((name) => readNote(`${folder}/${name}`))
    .sort((one, other) => one.origin.time - other.origin.time);
}

/** The folder is removed with the last note, so that other processes need only see that it is missing. */
export function removeNote(store: string, { path }: EditNote): void {
  fs.rmSync(path, { force: true });
  try {
    fs.rmdirSync(editNotesFolder(store));
  } catch {
    // The folder still holds other notes.
  }
}

/**
 * Returns false if no note has expired and each noted file is as the hook saw it. The note of a declined edit stays for
 * hours, because it looks like one that is waiting for approval. During that time, this quick test spares each write and
 * each call of the hook the cost of loading confirm-edits.ts.
 */
export function mayHaveEditsToConfirm(store: string): boolean {
  const isTouched = ({ file, before }: FileChange): boolean =>
    !isSameContent(before, readBytesIfFile(`${store}/${file}`));
  const isDue = ({ origin, changes }: EditNote): boolean =>
    Date.now() - origin.time > LONGEST_WAIT_FOR_EDIT_MS || changes.some(isTouched);
  return fs.existsSync(editNotesFolder(store)) && readNotes(store).some(isDue);
}
