// Reads what the histories of all worktrees hold for the time that status covers.

import type { ProjectView } from "../check/project-view.ts";
import { isTracked, placeOf, type TrackedEntity } from "../forge/entities.ts";
import { SNAPSHOT_DOOR } from "../history/format.ts";
import { decodedEntry, type Entry, encodedEntries, historyOf } from "../history/read.ts";
import { isUndo, isUndoneIn, type TimelineItem, timelineOf } from "../history/timeline.ts";
import type { FileChange } from "../store/file-change.ts";
import { storedFrom } from "../store/source.ts";
import type { Worktree } from "./worktrees.ts";

export interface RecentEntry extends TimelineItem {
  time: number;
  madeIn: Worktree;
}

/** One entry's change to a sprint, task, bug or feature. */
export interface RecordChange extends FileChange {
  entry: RecentEntry;
}

export interface Activity {
  /** Oldest first. */
  entries: RecentEntry[];
  /** Each record's changes, oldest first. */
  changesByFile: Map<string, RecordChange[]>;
  /** The sessions of every entry, however old. */
  sessionIds: Set<string>;
}

export interface RecordName {
  entity: TrackedEntity;
  id: string;
}

/** Undefined for events and other files that have no status. */
export function recordNameOf(file: string): RecordName | undefined {
  const { kind, id } = placeOf(file) ?? {};
  return isTracked(kind) && id !== undefined ? { entity: kind, id } : undefined;
}

export function statusIn(content: Buffer | undefined): string | undefined {
  const status = storedFrom(content).record?.status;
  return typeof status === "string" ? status : undefined;
}

export function isStanding({ entry, file }: RecordChange): boolean {
  return !isUndoneIn(entry, file);
}

/** Whether the change stands and is its author's own work. An undo or a recovery only reverses or repeats another's. */
export function isOriginalWork(change: RecordChange): boolean {
  return isStanding(change) && !isUndo(change.entry) && change.entry.settled === undefined;
}

export function readActivity(view: ProjectView, worktrees: readonly Worktree[], since: number): Activity {
  const sessionIds = new Set<string>();
  const entries = worktrees.flatMap((madeIn) => {
    const { store, folder } = madeIn.history;
    const recent: Entry[] = [];
    for (const entry of encodedEntries({ ...historyOf(view), store, folder })) {
      const { time, door, session } = entry.closing;
      if (session !== undefined) sessionIds.add(session);
      if (time >= since && door !== SNAPSHOT_DOOR) recent.push(decodedEntry(entry));
    }
    return [...timelineOf(recent)].reverse().map((item) => ({ ...item, time: item.time ?? 0, madeIn }));
  });
  entries.sort((one, other) => one.time - other.time);

  const changesByFile = new Map<string, RecordChange[]>();
  for (const entry of entries) {
    for (const change of entry.changes.filter(({ file }) => recordNameOf(file))) {
      const changes = changesByFile.get(change.file) ?? [];
      changes.push({ ...change, entry });
      changesByFile.set(change.file, changes);
    }
  }
  return { entries, changesByFile, sessionIds };
}
