// Makes an entry of each edit that the hook noted and that has since happened. The hook does not run after an edit, so
// this falls to whichever process comes next: a writer before it writes, a reader of the history, or the hook's next
// call.

import { debugFault } from "../base/output.ts";
import { isRecordFile } from "../forge/entities.ts";
import { appendEntry } from "../history/append.ts";
import { isAuditMode } from "../report/log.ts";
import type { FileChange } from "../store/file-change.ts";
import { JOURNAL_NAMES } from "../store/work-folder.ts";
import { readNotes, removeNote, saveNote } from "./edit-notes.ts";
import { type Outcome, outcomesOf } from "./edit-outcomes.ts";
import { acquireLock, type Lock } from "./lock.ts";

/**
 * An edit that only added lines to a progress log is stored as just those lines, like store-cli's own additions. An
 * undo of the edit can then keep any lines that were added after it.
 */
function* asStored(changes: readonly FileChange[]): Generator<FileChange> {
  for (const change of changes) {
    const { file, before, after } = change;
    if (before && after && !isRecordFile(file) && after.subarray(0, before.length).equals(before))
      yield { file, before: Buffer.alloc(0), after: after.subarray(before.length), isAppend: true };
    else yield change;
  }
}

/** Whether all of the note's changes are still waiting, with the same stamps, so that there is nothing to write. */
function leavesNoteAsItIs({ note, waiting, stamps }: Outcome): boolean {
  const isAllWaiting = waiting.length > 0 && waiting.length === note.changes.length;
  return isAllWaiting && waiting.every(({ file }) => stamps[file] === note.stamps[file]);
}

/** Only the lock's holder may call this, after it has dealt with killed writers. Returns warnings, and never throws. */
export function confirmEditsUnderLock(store: string): string[] {
  const warnings: string[] = [];
  try {
    for (const outcome of outcomesOf(store, readNotes(store))) {
      if (leavesNoteAsItIs(outcome)) continue;
      const { note, happened, time, waiting, stamps } = outcome;
      const appended = appendEntry(store, { ...note.origin, time }, asStored(happened));
      warnings.push(...appended.warnings);
      // The entry could not be written. The later notes wait too, so that the entries stay in the order of the edits.
      if (happened.length > 0 && !appended.id) break;
      if (waiting.length > 0) saveNote(store, { ...note, stamps, changes: waiting });
      else removeNote(store, note);
    }
  } catch (error) {
    debugFault(error);
  }
  return warnings;
}

/**
 * For a caller that does not hold the lock. It takes the lock only if an edit has happened or a note is out of date,
 * and waits at most `longestWait` seconds. Where it cannot write, the notes stay. Returns warnings, and never throws.
 */
export function confirmEdits(store: string, longestWait: number = 1): string[] {
  // Audit mode takes no lock and adds no entry.
  if (isAuditMode(process.env)) return [];
  let lock: Lock | undefined;
  try {
    if (outcomesOf(store, readNotes(store)).every(leavesNoteAsItIs)) return [];
    lock = acquireLock(store, "edit", longestWait);
    // A journal means that a writer was killed. Its changes came before these edits, so the edits wait until the next
    // writer has cleaned up after it.
    const hasJournal = Object.values(JOURNAL_NAMES).some((name) => lock?.names.includes(name));
    return hasJournal ? [] : confirmEditsUnderLock(store);
  } catch (error) {
    debugFault(error);
    return [];
  } finally {
    lock?.release();
  }
}
