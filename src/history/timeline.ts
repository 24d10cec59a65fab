// The history as users see it: with what has been undone marked, and with the changes that were made outside.

import { readBytesIfFile, statOf } from "../base/paths.ts";
import { type Entity, placeOf } from "../forge/entities.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import type { Origin, Undoes } from "./format.ts";
import { type Entry, type HistoryQuery, readEntries } from "./read.ts";

export interface TimelineItem extends Pick<Origin, "agent" | "session" | "branch" | "commit"> {
  /** These three are null for a change made outside, unless the file's own time gives it. */
  id: number | null;
  time: number | null;
  user: string | null;
  door: string;
  command: string;
  changes: FileChange[];
  folders?: string[];
  isDamaged?: boolean;
  /** What it took back. Only an undo has any. */
  undoes: Undoes[];
  /** Set where several worktrees are read. */
  worktree?: string;
  /** The entry that took it back. */
  undoneBy?: number;
  /** Its files that were taken back singly. */
  undoneFiles: ReadonlySet<string>;
  /** What an undo of this item records. */
  undoMark: Undoes;
}

/** Tells which undos are in force. It must see the entries newest first. */
class UndoMarks {
  readonly #byKey = new Map<string, number>();

  see(entry: Entry): void {
    if (!this.by({ entry: entry.entry }))
      for (const undoes of undoesOf(entry)) this.#byKey.set(this.#key(undoes), entry.entry);
  }

  by(undoes: Undoes): number | undefined {
    return this.#byKey.size === 0 ? undefined : this.#byKey.get(this.#key(undoes));
  }

  #key({ entry, file = "", outside = false }: Undoes): string {
    return `${entry} ${outside} ${file}`;
  }
}

function undoesOf({ undoes, alsoUndoes = [] }: Entry): Undoes[] {
  return undoes ? [undoes, ...alsoUndoes] : [];
}

function itemOf(entry: Entry, marks: UndoMarks): TimelineItem {
  const { entry: id, time, user, agent, session, branch, commit, door, command, changes, folders, isDamaged } = entry;
  const undoneFiles = new Set(changes.map(({ file }) => file).filter((file) => marks.by({ entry: id, file })));
  const undoing = { undoes: undoesOf(entry), undoneBy: marks.by({ entry: id }), undoneFiles, undoMark: { entry: id } };
  return { id, time, user, agent, session, branch, commit, door, command, changes, folders, isDamaged, ...undoing };
}

/** Whether it is a change that is no undo and that no undo has wholly taken back. */
export function isLeftToUndo({ undoes, undoneBy, changes, undoneFiles }: TimelineItem): boolean {
  return undoes.length === 0 && !undoneBy && (changes.length === 0 || undoneFiles.size < changes.length);
}

export function outsideItem(undoMark: Undoes, changes: FileChange[], time: number | null): TimelineItem {
  return {
    id: null,
    time,
    user: null,
    door: "outside",
    command: "changed outside the guard",
    changes,
    undoes: [],
    undoneFiles: new Set(),
    undoMark,
  };
}

export function* timeline(query: HistoryQuery): Generator<TimelineItem> {
  const marks = new UndoMarks();
  for (const entry of readEntries(query)) {
    marks.see(entry);
    yield itemOf(entry, marks);
  }
}

/** One record's changes. Where its content is not what the entry before had left, it was changed outside. */
export function* recordTimeline(query: HistoryQuery, entity: Entity, id: string): Generator<TimelineItem> {
  const wants = (file: string): boolean => {
    const place = file.includes(id) ? placeOf(file) : undefined;
    return place?.id === id && (place.kind === entity || (entity === "event" && place.kind === "event-sidecar"));
  };
  const marks = new UndoMarks();
  const foundNext = new Map<string, Buffer | undefined>();
  for (const entry of readEntries({ ...query, wants })) {
    marks.see(entry);
    for (const { file, before, after } of entry.changes) {
      const place = `${query.store}/${file}`;
      const isNewest = !foundNext.has(file);
      const next = isNewest ? readBytesIfFile(place) : foundNext.get(file);
      foundNext.set(file, before);
      if (isSameContent(after, next)) continue;
      const undoMark = { entry: entry.entry, file, outside: true };
      const time = (isNewest && statOf(place)?.mtimeMs) || null;
      const changes = [{ file, before: after, after: next }];
      yield { ...outsideItem(undoMark, changes, time), undoneBy: marks.by(undoMark) };
    }
    const [only] = entry.changes;
    if (!only) continue;
    const item = itemOf(entry, marks);
    const undoMark = entry.changes.length < entry.files ? { entry: entry.entry, file: only.file } : item.undoMark;
    yield {
      ...item,
      undoMark,
      undoneBy: item.undoneBy ?? marks.by(undoMark),
      folders: undoMark.file ? undefined : item.folders,
    };
  }
}
