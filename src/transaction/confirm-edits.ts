// Makes an entry of each edit that the hook noted and that has since happened. The hook does not run after an edit, so
// this falls to whichever process comes next: a writer, a reader of the history, or the hook's next call.
//
// A noted change has happened if its file went from what the hook saw to what the hook foresaw, and nothing else
// explains that. Otherwise it may still happen, or it is given up. One that is given up counts as made outside.

import path from "node:path";
import { debugFault } from "../base/output.ts";
import { isFolder, readBytesIfFile, statOf } from "../base/paths.ts";
import { isRecordFile } from "../forge/entities.ts";
import { filesBroughtByGit } from "../git/reflog.ts";
import { appendEntry, newestEntryNumber } from "../history/append.ts";
import type { Origin } from "../history/format.ts";
import { readEntries } from "../history/read.ts";
import { isAuditMode } from "../report/log.ts";
import { mergeFiles } from "../store/merge.ts";
import { type Content, type FileChange, isSameContent, isSameVersion } from "../store/source.ts";
import { hasJournal } from "../store/work-folder.ts";
import { type EditNote, LONGEST_WAIT_FOR_EDIT_MS, readNotes, removeNote, saveNote } from "./edit-notes.ts";
import { acquireLock, type Lock } from "./lock.ts";

/** A missing file says nothing of who removed it, so a removal counts only soon after the hook saw it. */
const LONGEST_WAIT_FOR_REMOVAL_MS = 10 * 60_000;
/** A file that changed this recently may be half written, or between two steps of one command. */
const STILL_WRITING_MS = 2000;

interface EditOutcome {
  note: EditNote;
  happened: FileChange[];
  /** When the last of those changes happened, in milliseconds since 1970. */
  time: number;
  waiting: FileChange[];
}

/** Each file's known changes, oldest first. A change's `entry` is Infinity if it is about to get one. */
type KnownChanges = Map<string, (FileChange & { entry: number })[]>;

/** A record may differ in layout, because an agent's tool may keep other line ends, or run a formatter. */
function isAsForeseen(file: string, found: Content, foreseen: Content): boolean {
  return isSameContent(found, foreseen) || (isRecordFile(file) && isSameVersion(found, foreseen));
}

/** The result of making the change to other content than the hook saw. In a conflict, it is the change's own result. */
function madeTo(content: Content, { before, after }: FileChange): Content {
  const merged = mergeFiles(before, content, after);
  return merged?.conflicts.length === 0 ? merged.content : after;
}

function isBySameAuthor(one: Origin, other: Origin): boolean {
  return one.session === other.session && (one.session !== undefined || one.agent === other.agent);
}

/** For a file that is gone, this is when the nearest folder above it last gained or lost a name. */
function changedAt(file: string): number {
  return statOf(file)?.ctimeMs ?? changedAt(path.dirname(file));
}

function changesSince(store: string, notes: readonly EditNote[]): KnownChanges {
  const oldest = Math.min(...notes.map(({ newestEntry }) => newestEntry));
  const known: KnownChanges = new Map(notes.flatMap(({ changes }) => changes.map(({ file }) => [file, []])));
  if (newestEntryNumber(store) <= oldest) return known;
  for (const { entry, changes } of readEntries({ store, wants: (file) => known.has(file), warn: () => {} })) {
    if (entry <= oldest) break;
    for (const change of changes) known.get(change.file)?.unshift({ ...change, entry });
  }
  return known;
}

/**
 * The change as it would happen on top of those that its file has had since the hook saw it. Returns undefined if one
 * of them already has the foreseen result, as when a declined edit was then made with store-cli.
 */
function updatedChange(noted: FileChange, since: readonly FileChange[]): FileChange | undefined {
  let { before, after } = noted;
  for (const later of since) {
    before = later.isAppend ? Buffer.concat([before ?? Buffer.alloc(0), later.after ?? Buffer.alloc(0)]) : later.after;
    after = madeTo(before, noted);
    if (isAsForeseen(noted.file, before, after)) return undefined;
  }
  return { ...noted, before, after };
}

/**
 * The change as it happened, if `found` shows it. An agent may ask the hook about several calls before it runs any, and
 * the file then shows the change only together with those `parallel` ones.
 */
function asItHappened(change: FileChange, parallel: readonly FileChange[], found: Content): FileChange | undefined {
  const { file, before, after } = change;
  if (isSameContent(found, before)) return undefined;
  if (isAsForeseen(file, found, after)) return { ...change, after: found };
  // A parallel call may have overwritten this change. If it has not, making the change once more alters nothing.
  const isHeld = isAsForeseen(file, found, found && madeTo(found, change));
  return isHeld && isAsForeseen(file, found, parallel.reduce(madeTo, after)) ? change : undefined;
}

/** Adds each change that has happened to `known`, since later ones were made on top of it, whoever its author is. */
function outcomeOf(store: string, note: EditNote, laterNotes: readonly EditNote[], known: KnownChanges): EditOutcome {
  const { origin } = note;
  const outcome: EditOutcome = { note, happened: [], time: origin.time, waiting: [] };
  const laterByFile = laterNotes.map(
    (later) => new Map(later.changes.map((change) => [change.file, { ...change, origin: later.origin }])),
  );
  let broughtByGit: ReadonlySet<string> | "any" | undefined;
  for (const noted of note.changes) {
    const { file } = noted;
    const fullPath = `${store}/${file}`;
    const onDisk = readBytesIfFile(fullPath);
    const lastChanged = changedAt(fullPath);
    const deadline = origin.time + (noted.after ? LONGEST_WAIT_FOR_EDIT_MS : LONGEST_WAIT_FOR_REMOVAL_MS);

    const knownOfFile = known.get(file) ?? [];
    const since = knownOfFile.filter(({ entry }) => entry > note.newestEntry);
    const change = updatedChange(noted, since);
    if (!change || lastChanged > deadline) continue;
    const { before, after } = change;

    // If the hook saw other content for a later call, that is what the file held next.
    const later = laterByFile.flatMap((changes) => changes.get(file) ?? []);
    const parallel = later.filter((other) => isSameContent(other.before, noted.before));
    const next = later.find((other) => !parallel.includes(other) && !isSameContent(other.before, before));
    const found = next ? next.before : onDisk;
    // A tool that writes the whole file gives the noted result, whatever the file held.
    const result = isAsForeseen(file, found, noted.after) ? found : after;
    const happened = asItHappened({ ...noted, before, after: result }, parallel, found);
    if (!happened) {
      const isUntouched = isSameContent(onDisk, before);
      if (Date.now() > deadline || (!isUntouched && Date.now() - lastChanged >= STILL_WRITING_MS)) continue;
      outcome.waiting.push(noted);
      continue;
    }

    knownOfFile.push({ ...happened, entry: Infinity });
    // The guard never guesses an author. A pull, or another agent, may have made the very change that was declined here.
    broughtByGit ??= filesBroughtByGit(store, origin);
    const mayBeAnothers =
      broughtByGit === "any" ||
      broughtByGit.has(file) ||
      parallel.some((other) => isAsForeseen(file, other.after, noted.after) && !isBySameAuthor(other.origin, origin));
    // If the folder is gone too, which the noted call would have left, something else removed the file.
    const isWiped = !happened.after && !note.removesFolders && !isFolder(path.dirname(fullPath));
    if (mayBeAnothers || isWiped) continue;
    outcome.happened.push(happened);
    if (onDisk && isSameContent(happened.after, onDisk)) outcome.time = Math.max(outcome.time, Math.round(lastChanged));
  }
  return outcome;
}

/** One outcome for each note. The notes must come oldest first. */
function outcomesOf(store: string, notes: readonly EditNote[]): EditOutcome[] {
  const known = changesSince(store, notes);
  return notes.map((note, index) => outcomeOf(store, note, notes.slice(index + 1), known));
}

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

/** Whether all of the note's changes are still waiting, so that there is nothing to write. */
function leavesNoteAsItIs({ note, waiting }: EditOutcome): boolean {
  return waiting.length > 0 && waiting.length === note.changes.length;
}

/** Only the lock's holder may call this, after it has dealt with killed writers. Returns warnings, and never throws. */
export function confirmEditsUnderLock(store: string): string[] {
  const warnings: string[] = [];
  try {
    for (const outcome of outcomesOf(store, readNotes(store))) {
      if (leavesNoteAsItIs(outcome)) continue;
      const { note, happened, time, waiting } = outcome;
      const appended = appendEntry(store, { ...note.origin, time }, asStored(happened));
      warnings.push(...appended.warnings);
      // The entry could not be written. The later notes wait too, so that the entries stay in the order of the edits.
      if (happened.length > 0 && !appended.id) break;
      if (waiting.length > 0) saveNote(store, { ...note, changes: waiting });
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
    return hasJournal(store) ? [] : confirmEditsUnderLock(store);
  } catch (error) {
    debugFault(error);
    return [];
  } finally {
    lock?.release();
  }
}
