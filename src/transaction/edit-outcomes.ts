// Decides, for each change that the hook foresaw, whether it has happened, may still happen, or is given up. A change
// has happened if its file went from what the hook saw to what the hook foresaw, and nothing else explains that. This
// file only reads.

import path from "node:path";
import { isFolder, readBytesIfFile, statOf } from "../base/paths.ts";
import { isRecordFile } from "../forge/entities.ts";
import { filesBroughtByGit } from "../git/head-moves.ts";
import { newestEntryNumber } from "../history/append.ts";
import type { Origin } from "../history/format.ts";
import { readEntries } from "../history/read.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { mergeFiles } from "../store/merge.ts";
import { isSameVersion } from "../store/source.ts";
import type { EditNote } from "./edit-notes.ts";
import { type EditStamps, editStampOf, LONGEST_WAIT_FOR_EDIT_MS } from "./edit-stamps.ts";

/** A missing file says nothing of who removed it, so a removal counts only soon after the hook saw it. */
const LONGEST_WAIT_FOR_REMOVAL_MS = 10 * 60_000;
/** A file that changed this recently may be half written, or between two steps of one command. */
const STILL_WRITING_MS = 2000;

type Content = Buffer | undefined;

/**
 * What has become of one note's changes. A change that is in neither list is given up. If its file did change, the
 * history shows that as made outside, with no author.
 */
export interface Outcome {
  note: EditNote;
  happened: FileChange[];
  /** When the last of those changes happened, in milliseconds since 1970. */
  time: number;
  /** The changes that may still happen. */
  waiting: FileChange[];
  /** The stamps of the files that are waiting. */
  stamps: EditStamps;
  /**
   * The files that git may have changed since the note was written. This is filled in at the first need, as it starts
   * git.
   */
  changedByGit?: ReadonlySet<string> | "any";
}

/** One note's change to one file. */
interface Foreseen extends FileChange {
  outcome: Outcome;
}

/** A change to the file that is in the history, or that is about to be. */
interface Recorded extends FileChange {
  /** The entry's number, or Infinity for a change that is about to get an entry. */
  entry: number;
}

/**
 * A record may differ in layout, because an agent's tool may use other line ends than the hook did, or run a formatter.
 */
function isAsForeseen(file: string, found: Content, foreseen: Content): boolean {
  return isSameContent(found, foreseen) || (isRecordFile(file) && isSameVersion(found, foreseen));
}

/**
 * The result of making the change to `content`, instead of to the content that the hook saw. If the two conflict, this
 * is the change's own result.
 */
function madeTo(content: Content, { before, after }: FileChange): Content {
  const merged = mergeFiles(before, content, after);
  return merged?.conflicts.length === 0 ? merged.content : after;
}

function isBySameAuthor(one: Origin, other: Origin): boolean {
  return one.session === other.session && (one.session !== undefined || one.agent === other.agent);
}

function deadlineOf({ after, outcome }: Foreseen): number {
  return outcome.note.origin.time + (after ? LONGEST_WAIT_FOR_EDIT_MS : LONGEST_WAIT_FOR_REMOVAL_MS);
}

/**
 * Whether a missing file's folder is missing too, although the noted call would have left the folder. Something else
 * removed the file then, such as a wipe of the store.
 */
function isGoneWithFolder(store: string, file: string, { removesFolders }: EditNote): boolean {
  return !removesFolders && !isFolder(path.dirname(`${store}/${file}`));
}

/** A pull or a switch may bring the very change that a declined edit would have made, such as the next status. */
function mayBeWorkOfGit(store: string, file: string, outcome: Outcome): boolean {
  outcome.changedByGit ??= filesBroughtByGit(store, outcome.note.origin.commit);
  return outcome.changedByGit === "any" || outcome.changedByGit.has(file);
}

/**
 * When a file last changed. For a file that is gone, this is when the nearest folder above it last gained or lost a
 * name.
 */
function changedAt(file: string): number {
  return statOf(file)?.ctimeMs ?? changedAt(path.dirname(file));
}

/** What the history says of the noted files since the oldest note, oldest first. */
function recordedSince(store: string, notes: readonly EditNote[]): Recorded[] {
  const oldest = Math.min(...notes.map(({ newestEntry }) => newestEntry));
  if (newestEntryNumber(store) <= oldest) return [];
  const files = new Set(notes.flatMap(({ changes }) => changes.map(({ file }) => file)));
  const recorded: Recorded[] = [];
  for (const { entry, changes } of readEntries({ store, wants: (file) => files.has(file), warn: () => {} })) {
    if (entry <= oldest) break;
    for (const change of changes) recorded.push({ ...change, entry });
  }
  return recorded.reverse();
}

/**
 * The change as it would happen now, on top of the entries that its file has had since the hook saw it. Returns
 * undefined if one of those entries already has the foreseen result, as when a declined edit was then made with
 * store-cli.
 */
function updatedChange(change: Foreseen, recorded: readonly Recorded[]): FileChange | undefined {
  let { before, after } = change;
  for (const { entry, ...later } of recorded) {
    if (entry <= change.outcome.note.newestEntry) continue;
    before = later.isAppend ? Buffer.concat([before ?? Buffer.alloc(0), later.after ?? Buffer.alloc(0)]) : later.after;
    after = madeTo(before, change);
    if (isAsForeseen(change.file, before, after)) return undefined;
  }
  return { file: change.file, before, after, mode: change.mode, link: change.link };
}

/**
 * What the file held next after `before`. If the hook saw other content for a later call, it is that content. Otherwise
 * it is what the file holds now.
 */
function nextContent(before: Content, later: readonly Foreseen[], own: Foreseen, now: Content): Content {
  const seen = later.find((other) => !isSameContent(other.before, own.before) && !isSameContent(other.before, before));
  return seen ? seen.before : now;
}

/** A file as it is on the disk. */
interface FileNow {
  content: Content;
  stamp: string | null;
  lastChanged: number;
}

function readFileNow(fullPath: string): FileNow {
  // The stamp is taken first, so that a write between it and the read shows as a changed stamp later.
  const stamp = editStampOf(fullPath);
  return { stamp, content: readBytesIfFile(fullPath), lastChanged: changedAt(fullPath) };
}

/**
 * The change with the result that it really had, or undefined if `found` does not show it. `change` is `foreseen` as
 * updatedChange gives it. `parallel` are the later calls for which the hook saw the same content: an agent may ask the
 * hook about several calls before it runs any, and the file then shows their changes only together.
 */
function asItHappened(
  foreseen: Foreseen,
  change: FileChange,
  parallel: readonly Foreseen[],
  found: Content,
): FileChange | undefined {
  const { file } = change;
  if (isSameContent(found, change.before)) return undefined;
  if (isAsForeseen(file, found, change.after) || isAsForeseen(file, found, foreseen.after))
    return { ...change, after: found };
  const resultOfAll = parallel.reduce(madeTo, change.after);
  // A parallel call may have overwritten this change. If it has not, making the change once more alters nothing.
  const holdsThisChange = isAsForeseen(file, found, found && madeTo(found, change));
  return isAsForeseen(file, found, resultOfAll) && holdsThisChange ? change : undefined;
}

/** Adds a change that has not happened to its note's waiting ones, unless it is too late or the file went another way. */
function keepWaitingIfPossible(foreseen: Foreseen, change: FileChange, now: FileNow): void {
  const { outcome, ...noted } = foreseen;
  const isUntouched = isSameContent(now.content, change.before);
  const mayStillHappen = isUntouched || Date.now() - now.lastChanged < STILL_WRITING_MS;
  if (!mayStillHappen || Date.now() > deadlineOf(foreseen)) return;
  outcome.waiting.push(noted);
  outcome.stamps[noted.file] = isUntouched ? now.stamp : null;
}

/** Whether someone other than the note's author may have made the change. The guard never guesses an author. */
function hasOtherExplanation(
  store: string,
  foreseen: Foreseen,
  happened: FileChange,
  parallel: readonly Foreseen[],
): boolean {
  const { file, outcome } = foreseen;
  const isSameChangeByOther = (other: Foreseen): boolean =>
    isAsForeseen(file, other.after, foreseen.after) && !isBySameAuthor(other.outcome.note.origin, outcome.note.origin);
  if (parallel.some(isSameChangeByOther) || mayBeWorkOfGit(store, file, outcome)) return true;
  return !happened.after && isGoneWithFolder(store, file, outcome.note);
}

/** Decides on the changes that were foreseen for one file, oldest first. Those that happened are added to `recorded`. */
function decideForFile(store: string, file: string, all: readonly Foreseen[], recorded: Recorded[]): void {
  const now = readFileNow(`${store}/${file}`);
  const timely = all.filter((change) => now.lastChanged <= deadlineOf(change));
  for (const [index, foreseen] of timely.entries()) {
    const change = updatedChange(foreseen, recorded);
    if (!change) continue;
    const later = timely.slice(index + 1);
    const parallel = later.filter(({ before }) => isSameContent(before, foreseen.before));
    const found = nextContent(change.before, later, foreseen, now.content);
    const happened = asItHappened(foreseen, change, parallel, found);
    if (!happened) {
      keepWaitingIfPossible(foreseen, change, now);
      continue;
    }

    // The later changes were made on top of this one, whoever its author is.
    recorded.push({ ...happened, entry: Infinity });
    if (hasOtherExplanation(store, foreseen, happened, parallel)) continue;
    const { outcome } = foreseen;
    outcome.happened.push(happened);
    const isLatestWrite = happened.after !== undefined && isSameContent(happened.after, now.content);
    if (isLatestWrite) outcome.time = Math.max(outcome.time, Math.round(now.lastChanged));
  }
}

function groupedByFile<Change extends FileChange>(changes: readonly Change[]): Map<string, Change[]> {
  const groups = new Map<string, Change[]>();
  for (const change of changes) groups.set(change.file, [...(groups.get(change.file) ?? []), change]);
  return groups;
}

/** One outcome for each note, in the notes' order. */
export function outcomesOf(store: string, notes: readonly EditNote[]): Outcome[] {
  const outcomes = notes.map(
    (note): Outcome => ({ note, happened: [], time: note.origin.time, waiting: [], stamps: {} }),
  );
  const foreseen = outcomes.flatMap((outcome) => outcome.note.changes.map((change) => ({ ...change, outcome })));
  const recorded = groupedByFile(recordedSince(store, notes));
  for (const [file, changes] of groupedByFile(foreseen)) decideForFile(store, file, changes, recorded.get(file) ?? []);
  return outcomes;
}
