// Reads what the histories of all worktrees hold for the time that status covers.

import type { ProjectView } from "../check/project-view.ts";
import { type EntityWithStatus, hasStatus, placeOf } from "../forge/entities.ts";
import { SNAPSHOT_DOOR } from "../history/format.ts";
import { type HistoryItem, isUndo, isUndoneIn, itemsOf } from "../history/items.ts";
import { decodedEntry, type Entry, encodedEntries, historyOf } from "../history/read.ts";
import type { FileChange } from "../store/file-change.ts";
import { storedFrom } from "../store/source.ts";
import type { Worktree } from "./worktrees.ts";

/** An entry of the history that was made in the time that status covers. */
export interface RecentEntry extends HistoryItem {
  time: number;
  madeIn: Worktree;
}

/** One entry's change to a sprint, task, bug or feature. */
export interface RecordChange extends FileChange {
  record: RecordName;
  entry: RecentEntry;
}

export interface Activity {
  /** Oldest first. */
  entries: RecentEntry[];
  /** Each record's changes, oldest first. */
  changesByFile: Map<string, RecordChange[]>;
  /** The session of every entry, however old. A shortened id must differ from all of them. */
  sessionIds: Set<string>;
}

export interface RecordName {
  entity: EntityWithStatus;
  id: string;
}

/** Undefined for events and other files that have no status. */
export function recordNameOf(file: string): RecordName | undefined {
  const { kind, id } = placeOf(file) ?? {};
  return hasStatus(kind) && id !== undefined ? { entity: kind, id } : undefined;
}

/** The status of the record in a file's content. Undefined where the content is no record with a status. */
export function statusIn(content: Buffer | undefined): string | undefined {
  const status = storedFrom(content).record?.status;
  return typeof status === "string" ? status : undefined;
}

/** Whether the change stands and is new work. An undo only reverses earlier work, and a recovery only repeats it. */
export function isOriginalWork(change: RecordChange): boolean {
  const isRecovery = change.entry.settled !== undefined;
  return !isUndoneIn(change.entry, change.file) && !isUndo(change.entry) && !isRecovery;
}

function groupByFile(entries: readonly RecentEntry[]): Map<string, RecordChange[]> {
  const changesByFile = new Map<string, RecordChange[]>();
  for (const entry of entries) {
    for (const change of entry.changes) {
      const record = recordNameOf(change.file);
      if (!record) continue;
      const changes = changesByFile.get(change.file) ?? [];
      changes.push({ ...change, record, entry });
      changesByFile.set(change.file, changes);
    }
  }
  return changesByFile;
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
    return [...itemsOf(recent)].reverse().map((item) => ({ ...item, time: item.time ?? 0, madeIn }));
  });
  entries.sort((one, other) => one.time - other.time);
  return { entries, changesByFile: groupByFile(entries), sessionIds };
}
