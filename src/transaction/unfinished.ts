// Cleans up after a transaction that did not finish, because it failed or because its process was killed.
//
// Editors and git take no lock, so the first step is to find each path's last writer. A path that the transaction wrote
// last is put back as it was, and one that another program has changed since is left alone. The transaction's changes
// that must stay become an entry in the history, so that `undo` can take them back.

import crypto from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { objectFrom } from "../base/json.ts";
import { debugFault } from "../base/output.ts";
import {
  giveTo,
  isFile,
  linkStatOf,
  makeSharedFolder,
  readBytesIfFile,
  readTextIfFile,
  replaceFile,
  writeInPlace,
} from "../base/paths.ts";
import { mapped } from "../base/spool.ts";
import { listed, messageOf } from "../base/text.ts";
import { appendEntry } from "../history/append.ts";
import type { Origin } from "../history/format.ts";
import { readEntries } from "../history/read.ts";
import { describeUndone, type Undone, undoAdvice } from "../report/changes.ts";
import { type FileChange, isSameContent } from "../store/source.ts";
import { JOURNAL_NAMES, workFolder } from "../store/work-folder.ts";
import { type JournalState, type KilledJournal, keptFile, readKilledJournal, removeKeptFiles } from "./journal-file.ts";
import {
  ABSENT_STAMP,
  fileChanges,
  foldersMade,
  isNotedStamp,
  type Ownership,
  type PathNote,
  type PathNotes,
  type PathState,
  sizeInStamp,
  stampOf,
  UNKNOWN_STAMP,
} from "./path-notes.ts";

const FILES_NAMED = 10;

/** Who last changed a path. */
type LastWriter = "transaction" | "other" | "unsure";

type LastWriterTest = (file: string, note: PathNote) => LastWriter;

/** A single rename or removal sets the time of the file and that of its folder. The two are at most this far apart. */
const SAME_OPERATION_MS = 2;
/** A killed writer's child may go on writing. A write this soon after the writer's last activity is taken for its own. */
const CHILD_WRITE_MS = 2000;

/** The test for a transaction that this process has just run. It is never unsure. */
function lastWriterWhileRunning(file: string, { stamp, previousStamp, wrote }: PathNote): LastWriter {
  if (stamp === UNKNOWN_STAMP) return "transaction";
  const stampNow = stampOf(linkStatOf(file));
  // If the transaction's latest change failed, the path still has the previous stamp.
  if (stampNow !== stamp) return stampNow === previousStamp ? "transaction" : "other";
  // An edit of the same size within one tick of the clock leaves the stamp as it was, so the content is compared too.
  return !wrote || isSameContent(wrote, readBytesIfFile(file)) ? "transaction" : "other";
}

/** A path's stamp as a journal of the first format has it. */
function digestOf(file: string, stats: fs.Stats | undefined): string {
  if (stats?.isSymbolicLink()) return `link ${fs.readlinkSync(file)}`;
  return stats?.isFile() ? crypto.hash("sha256", fs.readFileSync(file), "base64") : stampOf(stats);
}

/** When a path was last written. For a path that is gone, this is when its folder last gained or lost a name. */
function modifiedAt(file: string): number {
  return linkStatOf(file)?.mtimeMs ?? modifiedAt(path.dirname(file));
}

/**
 * The latest time at which the killed writer is known to have been at work. Each line is written before its change is
 * made, so the writer's last change came after the journal's last line. The time of a change can be read from a
 * ctime: a write sets that of the file, and a removal sets that of the journal's hard link to the removed file.
 */
function timeOfLastActivity(store: string, journal: KilledJournal): number {
  let latest = journal.lastLineAt;
  for (const [index, [name, { stamp, previousStamp }]] of [...journal.notes].entries()) {
    const stats = linkStatOf(path.resolve(store, name));
    const wasWritten = stamp !== previousStamp && stampOf(stats) === stamp;
    if (stats?.isFile() && wasWritten) latest = Math.max(latest, stats.ctimeMs);
    const keptStats = linkStatOf(keptFile(journal.file, index));
    if (keptStats && stamp === ABSENT_STAMP) latest = Math.max(latest, keptStats.ctimeMs);
  }
  return latest;
}

/**
 * Returns the test for a transaction whose process was killed, perhaps days ago.
 *
 * That a file holds what the transaction wrote is not enough. The user may have committed the half-done change, and git
 * may have checked it out again since, so that a rollback would take back committed work. A path therefore counts as
 * the transaction's only if it has the very stamp that was noted, or if it has not changed since the writer died.
 */
function lastWriterAfterKill(store: string, journal: KilledJournal): LastWriterTest {
  const lastActivity = timeOfLastActivity(store, journal);
  const judgeByTime = (file: string, slackMs: number): LastWriter =>
    modifiedAt(file) <= lastActivity + slackMs ? "transaction" : "unsure";

  return (file, note) => {
    const stats = linkStatOf(file);
    if (stats?.isDirectory()) return "transaction";
    if (note.stamp === UNKNOWN_STAMP) return judgeByTime(file, CHILD_WRITE_MS);
    if (journal.hasDigests)
      return isNotedStamp(note, digestOf(file, stats)) ? judgeByTime(file, CHILD_WRITE_MS) : "other";
    // Every missing file has the same stamp, whoever removed it.
    if (!stats) return isNotedStamp(note, stampOf(stats)) ? judgeByTime(file, SAME_OPERATION_MS) : "other";
    if (isNotedStamp(note, stampOf(stats))) return "transaction";
    // A copy or a checkout of the transaction's file has a new stamp, but the same size.
    const hasNotedSize = [note.stamp, note.previousStamp].some((stamp) => sizeInStamp(stamp) === stats.size);
    return hasNotedSize ? "unsure" : "other";
  };
}

interface Restored extends Undone {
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
function changedPaths(store: string, notes: PathNotes, lastWriterOf: LastWriterTest): ChangedPath[] {
  const changed: ChangedPath[] = [];
  for (const [index, [name, note]] of [...notes].entries()) {
    const file = path.resolve(store, name);
    if (!isAsBefore(file, note.was)) changed.push({ name, file, note, index, lastWriter: lastWriterOf(file, note) });
  }
  return changed;
}

/** Restores the paths that the transaction was the last to write. If this is killed halfway, it can be run again. */
function restoreOwnPaths(store: string, journal: JournalState, lastWriterOf: LastWriterTest): Restored {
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

/** The entry for those changes of an unfinished transaction that were not rolled back. */
interface RemainderEntry extends Pick<Undone, "entry" | "isUndoable"> {
  /** Why the entry could not be written. */
  problem?: string;
}

interface CleanUp {
  /** With `stuck` the clean-up failed, and the journal is still there. With `left-as-is` no file was changed. */
  outcome: "rolled-back" | "left-as-is" | "stuck";
  warning?: string;
}

/** What the next writer will do with a killed writer's changes. */
interface ForeseenCleanUp {
  origin: Origin;
  /** If true, the next writer rolls `changes` back. If false, it leaves them, and makes them an entry. */
  isRolledBack: boolean;
  changes: FileChange[];
}

/** A script is not all or nothing, and may have told its user of the writes that it made. They stay after a kill. */
function isScript({ origin }: JournalState): boolean {
  return origin.door === "tool";
}

/** Whether the process was killed only after it had written its entry. Its changes are complete then, and they stay. */
function hasEntry(store: string, { origin }: JournalState): boolean {
  const [newest] = readEntries({ store, wants: () => false, warn: () => {} });
  return newest !== undefined && newest.time === origin.time && newest.command === origin.command;
}

function markedUnfinished(origin: Origin): Origin {
  return { ...origin, command: `${origin.command} (unfinished)` };
}

/** Makes an entry of the transaction's changes that have not been rolled back. */
function recordRemainder(store: string, { origin, notes, file }: JournalState): RemainderEntry {
  if (file) removeKeptFiles(file);
  const facts = { ...markedUnfinished(origin), folders: foldersMade(store, notes) };
  let isUndoable = true;
  const changes = mapped(fileChanges(store, notes), (change) => {
    isUndoable &&= change.isAppend || isSameContent(change.after, readBytesIfFile(`${store}/${change.file}`));
    return change;
  });
  const { id, warnings } = appendEntry(store, facts, changes);
  return { entry: id, isUndoable, problem: id ? undefined : warnings[0] };
}

function rollBack(store: string, journal: JournalState, lastWriterOf: LastWriterTest): Restored & RemainderEntry {
  const result = restoreOwnPaths(store, journal, lastWriterOf);
  const isComplete = result.spared.length === 0 && result.unsure.length === 0;
  return isComplete ? result : { ...result, ...recordRemainder(store, journal) };
}

/** Rolls back the transaction that this process has been running. */
export function rollBackOwn(store: string, journal: JournalState): Undone & RemainderEntry {
  return rollBack(store, journal, lastWriterWhileRunning);
}

/** Throws if the entry could not be written. The journal must then stay, since it has the only copy of the old files. */
function adviceOn(remainder: RemainderEntry): string {
  if (remainder.problem) throw new Error(remainder.problem);
  return undoAdvice(remainder);
}

function rollBackOrRecord(store: string, journalFile: string, kind: string): CleanUp {
  const journal = readKilledJournal(journalFile);
  // A journal with no note was cut short before the first change, and may not even say whose it is.
  if (journal.notes.size === 0 || hasEntry(store, journal)) return { outcome: "left-as-is" };
  if (isScript(journal)) {
    const advice = adviceOn(recordRemainder(store, journal));
    const warning = `${journal.origin.command} was stopped before its changes were checked. Check them with store-guard scan.${advice}`;
    return { outcome: "left-as-is", warning };
  }

  const result = rollBack(store, journal, lastWriterAfterKill(store, journal));
  if (result.unsure.length > 0) {
    const files = listed(result.unsure, FILES_NAMED);
    const warning = `an unfinished ${kind} was not undone, as git or another program may have written these files since: ${files}.${adviceOn(result)}`;
    return { outcome: "left-as-is", warning };
  }
  // A single call that was killed before it changed anything is not worth a warning.
  if (kind === "call" && result.restored === 0 && result.spared.length === 0) return { outcome: "left-as-is" };
  const warning = `an unfinished ${kind} was undone: ${describeUndone(result)}.${adviceOn(result)}`;
  return { outcome: "rolled-back", warning };
}

/** Only the lock's holder may call this. `kind` is the journal's key in JOURNAL_NAMES, "batch" or "call". */
export function cleanUpAfterKilledWriter(store: string, journalFile: string, kind: string): CleanUp {
  try {
    const cleanUp = rollBackOrRecord(store, journalFile, kind);
    removeKeptFiles(journalFile);
    fs.unlinkSync(journalFile);
    return cleanUp;
  } catch (error) {
    const warning = `an unfinished ${kind} could not be undone (${messageOf(error)}). Check the store, then remove ${journalFile}`;
    return { outcome: "stuck", warning };
  }
}

function journalIn(store: string): string | undefined {
  return Object.values(JOURNAL_NAMES)
    .map((name) => `${workFolder(store)}/${name}`)
    .find(isFile);
}

/**
 * Works out what `cleanUpAfterKilledWriter` would do, without the lock and without changing anything.
 * Returns undefined where it would have nothing to do, or would fail.
 */
export function foreseeCleanUp(store: string): ForeseenCleanUp | undefined {
  const journalFile = journalIn(store);
  if (journalFile === undefined) return undefined;
  try {
    const journal = readKilledJournal(journalFile);
    if (hasEntry(store, journal)) return undefined;
    const paths = changedPaths(store, journal.notes, lastWriterAfterKill(store, journal));
    if (paths.length === 0) return undefined;
    const isRolledBack = !isScript(journal) && paths.every(({ lastWriter }) => lastWriter !== "unsure");
    const ownPaths = paths.filter(({ lastWriter }) => lastWriter === "transaction");
    const notes = isRolledBack ? new Map(ownPaths.map(({ name, note }) => [name, note])) : journal.notes;
    return { origin: markedUnfinished(journal.origin), isRolledBack, changes: [...fileChanges(store, notes)] };
  } catch (error) {
    debugFault(error);
    return undefined;
  }
}

/** Who began the batch, script, undo or recovery whose journal is in the store, if one is. */
export function unfinishedOrigin(store: string): Partial<Origin> | undefined {
  const [, originLine] = readTextIfFile(`${workFolder(store)}/${JOURNAL_NAMES.batch}`)?.split("\n", 2) ?? [];
  return objectFrom(originLine);
}

/** The warning for a command that reads the store while a batch or a script is running, or after one was killed. */
export function describeUnfinished(store: string): string {
  return unfinishedOrigin(store)?.door === "tool"
    ? "a script is writing to the store. If it was killed, its writes stay, and the next write through the guard adds them to the history."
    : "the store is in the middle of a batch. If that was killed, the next write through the guard undoes it.";
}
