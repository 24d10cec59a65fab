// Decides, for each change that the hook foresaw, whether it has happened. This file only reads.

import path from "node:path";
import { isFolder, readBytesIfFile, statOf } from "../base/paths.ts";
import { isRecordFile } from "../forge/entities.ts";
import { filesBroughtByGit } from "../git/head-moves.ts";
import { newestEntryNumber } from "../history/append.ts";
import type { Origin } from "../history/format.ts";
import { readEntries } from "../history/read.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { mergeFiles } from "../store/merge.ts";
import { isSameRecord } from "../store/source.ts";
import type { EditNote } from "./edit-notes.ts";
import { LONGEST_WAIT_FOR_EDIT_MS, type Stamps, stampOf } from "./edit-stamps.ts";

/** A missing file says nothing of who removed it, so a removal counts only soon after the hook saw it. */
const LONGEST_WAIT_FOR_REMOVAL_MS = 10 * 60_000;
/** A file that changed this recently may be half written, or between two steps of one command. */
const STILL_WRITING_MS = 2000;

type Content = Buffer | undefined;

/** What has become of one note's changes. Those in neither list are given up, and are nobody's. */
export interface Outcome {
  note: EditNote;
  happened: FileChange[];
  /** When the last of those happened. */
  time: number;
  /** These may still happen. */
  waiting: FileChange[];
  /** The stamps of the files that are waiting. */
  stamps: Stamps;
  /** The files that git may have changed since the note was written. git is asked only once a change seems to have happened. */
  changedByGit?: ReadonlySet<string> | "any";
}

/** One note's change to one file. */
interface Foreseen extends FileChange {
  outcome: Outcome;
}

/** A change to the file that is in the history, or that is about to be. */
interface Recorded extends FileChange {
  entry: number;
}

/** An agent's tool may keep other line ends than the hook worked out, or run a formatter. */
function isAsForeseen(file: string, found: Content, foreseen: Content): boolean {
  return isSameContent(found, foreseen) || (isRecordFile(file) && isSameRecord(found, foreseen));
}

/** What the change gives when it is made to `content` instead of to what the hook saw, if the two do not conflict. */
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

/** Whether a missing file has gone with its whole folder, which the noted call would have left. */
function isGoneWithFolder(store: string, file: string, { removesFolders }: EditNote): boolean {
  return !removesFolders && !isFolder(path.dirname(`${store}/${file}`));
}

/** A pull or a switch may bring the very change that a declined edit would have made, such as the next status. */
function mayBeWorkOfGit(store: string, file: string, outcome: Outcome): boolean {
  outcome.changedByGit ??= filesBroughtByGit(store, outcome.note.origin.commit);
  return outcome.changedByGit === "any" || outcome.changedByGit.has(file);
}

/** For a file that is gone, this is when the nearest folder above it last gained or lost a name. */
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
 * The change as it would happen now, after what the history has recorded for its file since the hook saw it.
 * Undefined where one of those entries has the foreseen result, as when a declined edit was then made with store-cli.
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

/** The first content other than `before` that the file is known to have had: a later hook saw it, or it is there now. */
function nextContent(before: Content, later: readonly Foreseen[], own: Foreseen, now: Content): Content {
  const seen = later.find((other) => !isSameContent(other.before, own.before) && !isSameContent(other.before, before));
  return seen ? seen.before : now;
}

/** Settles the changes that were foreseen for one file, oldest first. `recorded` grows by those that happened. */
function settleFile(store: string, file: string, all: readonly Foreseen[], recorded: Recorded[]): void {
  // The stamp is taken first, so that a write between these two lines shows as a changed stamp later.
  const stamp = stampOf(`${store}/${file}`);
  const now = readBytesIfFile(`${store}/${file}`);
  const lastChanged = changedAt(`${store}/${file}`);
  const timely = all.filter((change) => lastChanged <= deadlineOf(change));
  for (const [index, foreseen] of timely.entries()) {
    const change = updatedChange(foreseen, recorded);
    if (!change) continue;
    const { outcome } = foreseen;
    const { origin } = outcome.note;
    const later = timely.slice(index + 1);
    const found = nextContent(change.before, later, foreseen, now);
    // An agent may ask the hook about several calls before it runs any. Their changes then show only together.
    const parallel = later.filter(({ before }) => isSameContent(before, foreseen.before));
    const together = parallel.reduce(madeTo, change.after);
    const isAlone = [change.after, foreseen.after].some((after) => isAsForeseen(file, found, after));
    const isAmongOthers =
      isAsForeseen(file, found, together) && isAsForeseen(file, found, found && madeTo(found, change));

    if (isSameContent(found, change.before) || !(isAlone || isAmongOthers)) {
      const isUntouched = isSameContent(now, change.before);
      const mayStillHappen = isUntouched || Date.now() - lastChanged < STILL_WRITING_MS;
      if (mayStillHappen && Date.now() <= deadlineOf(foreseen)) {
        outcome.waiting.push(withoutOutcome(foreseen));
        outcome.stamps[file] = isUntouched ? stamp : null;
      }
      continue;
    }
    const after = isAlone ? found : change.after;
    recorded.push({ ...change, after, entry: Infinity });
    const hasRival = parallel.some(
      (other) => isAsForeseen(file, other.after, foreseen.after) && !isBySameAuthor(other.outcome.note.origin, origin),
    );
    if (hasRival || mayBeWorkOfGit(store, file, outcome)) continue;
    if (!after && isGoneWithFolder(store, file, outcome.note)) continue;
    outcome.happened.push({ ...change, after });
    if (after && isSameContent(after, now)) outcome.time = Math.max(outcome.time, Math.round(lastChanged));
  }
}

function withoutOutcome({ outcome: _, ...change }: Foreseen): FileChange {
  return change;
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
  for (const [file, changes] of groupedByFile(foreseen)) settleFile(store, file, changes, recorded.get(file) ?? []);
  return outcomes;
}
