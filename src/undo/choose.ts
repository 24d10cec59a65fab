// Finds the items of the history that an undo's arguments name.

import path from "node:path";
import { Failure } from "../base/output.ts";
import { clip, shellLine, showName } from "../base/text.ts";
import type { ProjectView } from "../check/project-view.ts";
import { type Entity, hasStatus, recordFile, staysInFolder } from "../forge/entities.ts";
import { DROPPED_LIST, entriesListedIn, historyFiles, SNAPSHOT_DOOR } from "../history/format.ts";
import { historyFolder } from "../history/git-links.ts";
import {
  type Filter,
  type HistoryItem,
  isByAuthor,
  isFileOfRecord,
  isLeftToUndo,
  isObservedEdit,
  isWhollyUndone,
  passesFilter,
  readItems,
  withWholeSession,
} from "../history/items.ts";
import { type HistoryQuery, historyOf, lacksNewestChange, readEntries } from "../history/read.ts";
import { itemsWithGaps } from "../timeline/gaps.ts";

/** A session that first shows this long after an unlisted cut is taken to have begun after it. */
const LONGEST_PAUSE_MS = 86_400_000;

/**
 * Refuses the undo of a session or an agent whose first entries the history has dropped. Such an undo would seem to
 * succeed, and leave the first changes in place. `first` is the oldest kept entry that passes the filter.
 */
function requireBeginning(query: HistoryQuery, filter: Filter, first: HistoryItem | undefined): void {
  const folder = historyFolder(query.store);
  const [oldestKept] = entriesListedIn(historyFiles(folder).at(-1) ?? "");
  if (!oldestKept || oldestKept.entry === 1) return;
  const refuse = (verb: string): never => {
    const since = first?.time && new Date(first.time).toISOString();
    const advice = since ? ` To take back only the entries that are kept, run this again with --since ${since}` : "";
    throw new Failure(`the history ${verb} dropped the first of these entries, so nothing was undone.${advice}`);
  };
  const dropped = entriesListedIn(`${folder}/${DROPPED_LIST}`).filter(({ entry }) => entry < oldestKept.entry);
  if (dropped.some((one) => passesFilter(filter, one))) refuse("has");

  // Releases before 2.0.0 dropped entries without listing them. All that is known is who was at work just afterwards.
  const afterCut = dropped[0] ?? oldestKept;
  if (!first?.id || afterCut.entry === 1 || (filter.since ?? -Infinity) >= afterCut.time) return;
  if (filter.session === undefined) refuse("may have");
  if ((first.time ?? 0) > afterCut.time + LONGEST_PAUSE_MS) return;
  for (const { entry, session } of readEntries({ ...query, wants: () => false }))
    if (entry >= first.id && session !== undefined && session === afterCut.session) refuse("may have");
  query.warn(`the entries before ${afterCut.entry} have been dropped. If this session made any, their changes stay.`);
}

export interface RecordChoice {
  type: "record";
  entity: Entity;
  id: string;
}

/** The ways to name items of the history: by nothing, by an entry's number, by a record, and by --session or --agent. */
export type ItemChoice =
  { type: "newest" } | { type: "entry"; entry: number } | RecordChoice | { type: "author"; filter: Filter };

/** Thrown where a session or an agent has no entry that is left to take back. */
export class NothingByAuthor extends Failure {}

function firstThat(items: Iterable<HistoryItem>, matches: (item: HistoryItem) => boolean): HistoryItem | undefined {
  for (const item of items) if (matches(item)) return item;
  return undefined;
}

/** The record's newest change that has not been undone, which may have been made outside the guard. */
export function newestChangeOf(view: ProjectView, entity: Entity, id: string): HistoryItem | undefined {
  return itemsWithGaps(historyOf(view, { wants: (file) => isFileOfRecord(file, entity, id) })).find(isLeftToUndo);
}

function newestOfRecord(view: ProjectView, entity: Entity, id: string): HistoryItem {
  const newest = newestChangeOf(view, entity, id);
  if (newest) return newest;

  const problem = `the history has no change to ${entity} ${showName(id)} that is left to take back.`;
  if (!hasStatus(entity) || !staysInFolder(id)) throw new Failure(problem);
  const file = recordFile(entity, id);
  const { cwd, store } = view.project;
  const restore = shellLine(["git", "restore", "--", path.relative(cwd, `${store}/${file}`)]);
  throw new Failure(`${problem} If git has the version that you want, run: ${restore}`);
}

/** A bare undo takes back only what the guard carried out itself, so it passes over an agent's own edits. */
function newestEntry(query: HistoryQuery): HistoryItem {
  const newest = firstThat(readItems(query), isLeftToUndo);
  const skippedEdit = newest && isObservedEdit(newest) ? newest : undefined;
  const item = skippedEdit ? firstThat(readItems(query), (one) => isLeftToUndo(one) && !isObservedEdit(one)) : newest;
  if (lacksNewestChange(query.store)) {
    const advice = item
      ? ` The change before it is entry ${item.id}: ${clip(item.command, 100)}. To take that back, run: store-guard undo ${item.id}`
      : "";
    throw new Failure(`the newest change was not fully recorded in the history, so nothing was undone.${advice}`);
  }
  if (skippedEdit) {
    const { id } = skippedEdit;
    const advice = `Entry ${id} is an agent's own edit of a file, which a plain undo passes over. To take it back, run: store-guard undo ${id}`;
    if (!item) throw new Failure(`there is nothing to undo. ${advice}`);
    query.warn(`a newer entry was left as it is. ${advice}`);
  }
  if (!item) throw new Failure("there is nothing to undo.");
  return item;
}

function namedEntry(query: HistoryQuery, entry: number): HistoryItem {
  const items = readItems({ ...query, includesSnapshots: true, wants: (_, closing) => closing.entry === entry });
  const item = firstThat(items, ({ id }) => id === entry);
  if (!item) throw new Failure(`the history has no entry ${entry}. See store-guard history.`);
  if (item.door === SNAPSHOT_DOOR)
    throw new Failure(
      `entry ${entry} is a snapshot: it saved copies of uncommitted files, and changed nothing. To bring back lost work, run: store-guard recover`,
    );
  if (item.undoneBy)
    throw new Failure(
      `entry ${entry} was undone by entry ${item.undoneBy}. To have it back, run: store-guard undo ${item.undoneBy}`,
    );
  if (isWhollyUndone(item))
    throw new Failure(`each file of entry ${entry} has been taken back already. See store-guard history.`);
  return item;
}

/**
 * Whether an item is a recovery that brought back only this worktree's own lost work. An undo of a session passes over
 * such an item. Suppose that session A wrote a task, a reset wiped it, and session B ran `recover`. The work is still
 * A's, so undoing B must not remove it again.
 */
function onlyRepeatsEntries({ door, changes, settled = [] }: HistoryItem): boolean {
  return door === "recover" && changes.length > 0 && settled.every(({ worktree }) => worktree === undefined);
}

function entriesByAuthor(query: HistoryQuery, givenFilter: Filter): HistoryItem[] {
  const filter = withWholeSession(givenFilter, [query]);
  const ownItems: HistoryItem[] = [];
  for (const item of readItems({ ...query, wants: (_, closing) => passesFilter(filter, closing) }))
    if (isByAuthor(filter, item)) ownItems.push(item);
  requireBeginning(
    query,
    filter,
    ownItems.findLast((item) => passesFilter(filter, item)),
  );
  const ownIds = new Set(ownItems.map(({ id }) => id));
  // An author's undo of someone else's entry is one of the author's changes, and is taken back with the rest.
  // Taking back any other undo would bring back the author's own change, or a change made outside.
  const undoesOnlyOthers = ({ undoes }: HistoryItem): boolean =>
    undoes.every(({ entry, outside }) => !outside && !ownIds.has(entry));
  const chosen = ownItems.filter(
    (item) =>
      passesFilter(filter, item) && undoesOnlyOthers(item) && !onlyRepeatsEntries(item) && !isWhollyUndone(item),
  );
  if (chosen.length > 0) return chosen;
  const reason =
    ownItems.length > 0
      ? "each entry that matches has already been undone, or is an undo or a recovery"
      : "no entry in this worktree's history matches";
  throw new NothingByAuthor(`there is nothing to undo: ${reason}. See store-guard history --all.`);
}

/** Returns at least one item, newest first, or throws a Failure that says why there is none. */
export function chooseItems(view: ProjectView, choice: ItemChoice): HistoryItem[] {
  switch (choice.type) {
    case "newest":
      return [newestEntry(historyOf(view))];
    case "entry":
      return [namedEntry(historyOf(view), choice.entry)];
    case "record":
      return [newestOfRecord(view, choice.entity, choice.id)];
    case "author":
      return entriesByAuthor(historyOf(view), choice.filter);
  }
}
