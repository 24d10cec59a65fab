// The history as users see it: a list of items, newest first, in which those that have been undone are marked. A filter
// picks items by who made them, on which branch and when.

import { Failure } from "../base/output.ts";
import { listed, quote, showName } from "../base/text.ts";
import { type Entity, placeOf } from "../forge/entities.ts";
import type { GitPosition } from "../git/reflog.ts";
import type { FileChange } from "../store/source.ts";
import type { Author } from "./author.ts";
import type { Settled, Undoes } from "./format.ts";
import { type Entry, type HistoryQuery, readEntries } from "./read.ts";

const OUTSIDE_DOOR = "outside";

/** An entry of the history, or a change that was made outside the guard and so has no entry. */
export interface HistoryItem extends Author, GitPosition {
  /** The entry's number. It is null for a change made outside. */
  id: number | null;
  /** For a change made outside, this is the file's modification time, or null if the file was written again since. */
  time: number | null;
  /** The user who made the entry. It is null for a change made outside. */
  user: string | null;
  door: string;
  command: string;
  isAtTerminal?: boolean;
  changes: FileChange[];
  /** How many files the entry changed. `changes` has only those that the reader asked for. */
  fileCount?: number;
  /** The folders that the entry made, relative to the store. */
  folders?: string[];
  /** One of the entry's lines is missing or cannot be read. */
  isDamaged?: boolean;
  /** What this item took back. The list is empty unless the item is an undo. */
  undoes: Undoes[];
  /** The lost values that the entry marked as dealt with. */
  settled?: Settled[];
  /** The worktree that the entry was made in. It is set only where the histories of several are read together. */
  worktree?: string;
  /** The entry that took the whole item back. */
  undoneBy?: number;
  /** The item's files that were taken back without the rest of it. */
  undoneFiles: ReadonlySet<string>;
  /** What an undo of this item stores in its own entry, to say that the item is undone. */
  undoMark: Undoes;
}

function undoesOf({ undoes, alsoUndoes = [] }: Entry): Undoes[] {
  return undoes ? [undoes, ...alsoUndoes] : [];
}

function keyOfMark({ entry, file = "", outside = false }: Undoes): string {
  return `${entry} ${outside} ${file}`;
}

/** Collects the marks that undos have stored. It must be given the entries newest first. */
class UndoMarks {
  readonly #undoByMark = new Map<string, number>();

  /** An undo that has itself been undone marks nothing. */
  collectFrom(entry: Entry): void {
    if (this.undoneBy({ entry: entry.entry })) return;
    for (const mark of undoesOf(entry)) this.#undoByMark.set(keyOfMark(mark), entry.entry);
  }

  /** The number of the undo that stored this mark, if one did. */
  undoneBy(mark: Undoes): number | undefined {
    return this.#undoByMark.size === 0 ? undefined : this.#undoByMark.get(keyOfMark(mark));
  }
}

function itemOf(entry: Entry, marks: UndoMarks): HistoryItem {
  const id = entry.entry;
  const files = entry.changes.map(({ file }) => file);
  return {
    ...entry,
    id,
    fileCount: entry.files,
    undoes: undoesOf(entry),
    undoneBy: marks.undoneBy({ entry: id }),
    undoneFiles: new Set(files.filter((file) => marks.undoneBy({ entry: id, file }))),
    undoMark: { entry: id },
  };
}

/** An item for changes that were made outside the guard. */
export function outsideItem(undoMark: Undoes, changes: FileChange[], time: number | null): HistoryItem {
  return {
    id: null,
    time,
    user: null,
    door: OUTSIDE_DOOR,
    command: "changed outside the guard",
    changes,
    undoes: [],
    undoneFiles: new Set(),
    undoMark,
  };
}

export function isMadeOutside({ door }: HistoryItem): boolean {
  return door === OUTSIDE_DOOR;
}

/** Whether the item is an agent's own edit or rm, which the hook saw but the guard did not carry out. */
export function isObservedEdit({ door }: HistoryItem): boolean {
  return door === "edit";
}

export function isUndo({ undoes }: HistoryItem): boolean {
  return undoes.length > 0;
}

/** Whether the item's change to this file has been taken back, alone or with the rest of the item. */
export function isUndoneIn({ undoneBy, undoneFiles }: HistoryItem, file: string): boolean {
  return undoneBy !== undefined || undoneFiles.has(file);
}

/** Whether the item's change to this file still stands and is new work. An undo reverses work, and a recovery repeats it. */
export function isNewWork(item: HistoryItem, file: string): boolean {
  return !isUndo(item) && !isUndoneIn(item, file) && item.settled === undefined;
}

/** Whether the item has been taken back, at once or file by file. */
export function isWhollyUndone({ undoneBy, changes, undoneFiles }: HistoryItem): boolean {
  return undoneBy !== undefined || (changes.length > 0 && undoneFiles.size === changes.length);
}

/** Whether an undo that names no entry may pick this item. It passes over undos, so that repeating it goes further back. */
export function isLeftToUndo(item: HistoryItem): boolean {
  return !isUndo(item) && !isWhollyUndone(item);
}

export function readItems(query: HistoryQuery): Generator<HistoryItem> {
  return itemsOf(readEntries(query));
}

/**
 * `entries` must come newest first. The caller may leave entries out, but no undo, or its marks would be missed. With
 * `gapsAfter`, the list is one record's: it also has the changes made outside after each entry, and where an entry
 * changed other records too, undoing its item takes back this record alone.
 */
export function* itemsOf(
  entries: Iterable<Entry>,
  gapsAfter?: (entry: number) => readonly HistoryItem[],
): Generator<HistoryItem> {
  const marks = new UndoMarks();
  for (const entry of entries) {
    marks.collectFrom(entry);
    for (const gap of gapsAfter?.(entry.entry) ?? []) yield { ...gap, undoneBy: marks.undoneBy(gap.undoMark) };
    const item = itemOf(entry, marks);
    const undoMark = { entry: entry.entry, file: entry.changes[0]?.file };
    if (!gapsAfter || entry.changes.length >= entry.files) yield item;
    else yield { ...item, undoMark, undoneBy: item.undoneBy ?? marks.undoneBy(undoMark), folders: undefined };
  }
}

/** An event's usage file counts as part of the event. */
export function isFileOfRecord(file: string, entity: Entity, id: string): boolean {
  // Most files fail this quick test, which spares taking their paths apart.
  if (!file.includes(id)) return false;
  const place = placeOf(file);
  return place?.id === id && (place.kind === entity || (entity === "event" && place.kind === "event-sidecar"));
}

export interface Filter extends Author {
  branch?: string;
  /** In milliseconds since 1970. */
  since?: number;
}

export function isByAuthor({ agent, session }: Author, made: Author): boolean {
  return (agent === undefined || agent === made.agent) && (session === undefined || session === made.session);
}

/** A change made outside at an unknown time passes `since`. */
export function passesFilter(
  filter: Filter,
  made: Pick<HistoryItem, "agent" | "session" | "branch" | "time">,
): boolean {
  const { branch = made.branch, since = -Infinity } = filter;
  return isByAuthor(filter, made) && branch === made.branch && (made.time ?? Infinity) >= since;
}

/**
 * A user may give only the start of a session's id. This returns the filter with the whole id, and throws a Failure if
 * several sessions start that way.
 */
export function withWholeSession(filter: Filter, histories: readonly HistoryQuery[]): Filter {
  const { session: start } = filter;
  if (start === undefined) return filter;
  const found = new Set<string>();
  for (const history of histories) {
    for (const { session } of readEntries({ ...history, wants: () => false })) {
      if (session === start) return filter;
      if (session?.startsWith(start)) found.add(session);
    }
  }
  if (found.size > 1)
    throw new Failure(
      `several sessions start with ${quote(start)}: ${listed([...found].map(showName), 5)}. Give more of the id.`,
    );
  return { ...filter, session: [...found][0] ?? start };
}

/** A history that is being read, with the item that it gives next. */
interface Cursor {
  items: Generator<HistoryItem>;
  next: HistoryItem | undefined;
}

/** An item with no time counts as the newest, and a history that has ended as the oldest. */
function timeOfNext({ next }: Cursor): number {
  return next ? (next.time ?? Infinity) : -Infinity;
}

/** Joins the histories of several worktrees, newest first. Each keeps its own order, even where a clock was set back. */
export function* interleave(histories: readonly Generator<HistoryItem>[]): Generator<HistoryItem> {
  const cursors = histories.map((items): Cursor => ({ items, next: items.next().value }));
  for (;;) {
    const newest = cursors.reduce((one, other) => (timeOfNext(other) > timeOfNext(one) ? other : one));
    if (!newest.next) return;
    yield newest.next;
    newest.next = newest.items.next().value;
  }
}
