// Cleans up after a transaction that did not finish, because it failed or because its process was killed. Its changes
// are rolled back, and any that must stay become an entry in the history, so that `undo` can take them back.
// The `recover` command has nothing to do with this file: it brings back work that was wiped, with the code in lost/.

import fs from "node:fs";
import { objectFrom } from "../base/json/value.ts";
import { debugFault } from "../base/output.ts";
import { isFile, readBytesIfFile, readTextIfFile } from "../base/paths.ts";
import { mapped } from "../base/spool.ts";
import { listed, messageOf } from "../base/text/message.ts";
import { appendEntry } from "../history/append.ts";
import type { Origin } from "../history/format.ts";
import { readEntries } from "../history/read.ts";
import { describeUndone, type Undone, undoAdvice } from "../report/undone.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { JOURNAL_NAMES, workFolder } from "../store/work-folder.ts";
import { fileChanges, foldersMade } from "./file-changes.ts";
import type { JournalState } from "./journal.ts";
import { removeKeptFiles } from "./journal-file.ts";
import { readKilledJournal } from "./killed-journal.ts";
import { type LastWriterTest, lastWriterAfterKill, lastWriterWhileRunning } from "./last-writer.ts";
import { changedPaths, type Restored, restoreOwnPaths } from "./roll-back.ts";

const FILES_NAMED = 10;

/** The entry for those changes of an unfinished transaction that were not rolled back. */
interface RemainderEntry extends Pick<Undone, "entry" | "isUndoable"> {
  /** Why the entry could not be written. */
  problem?: string;
}

export interface CleanUp {
  /** With `stuck` the clean-up failed, and the journal is still there. With `left-as-is` no file was changed. */
  outcome: "rolled-back" | "left-as-is" | "stuck";
  warning?: string;
}

/** What the next writer will do with a killed writer's changes. */
export interface ForeseenCleanUp {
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

export function journalIn(store: string): string | undefined {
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
