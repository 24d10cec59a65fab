// The history command: it lists the entries of this worktree or of all, or the changes to one record.

import { Failure, isTerminal, oneOf, printAll, STDOUT } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { listed, quote, showName, toLines } from "../base/text.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import type { ProjectView } from "../check/project-view.ts";
import { ENTITIES, EVENTS_FOLDER } from "../forge/entities.ts";
import { type ClosingLine, SNAPSHOT_DOOR } from "../history/format.ts";
import { type WorktreeHistory, worktreeHistories } from "../history/git-links.ts";
import {
  type Filter,
  interleave,
  isFileOfRecord,
  passesFilter,
  readItems,
  withWholeSession,
} from "../history/items.ts";
import { historyOf } from "../history/read.ts";
import { changesText } from "../report/changes.ts";
import { type Display, displayFor, fitLine, type Piece } from "../report/display.ts";
import { entryLabel, itemHeading, itemJson, type ListedItem } from "../report/history.ts";
import type { FileChange } from "../store/source.ts";
import { itemsWithGaps } from "../timeline/gaps.ts";
import { filterOf, type Invocation, noteUnfinishedBatch, openHistory, printJson, printNotices } from "./command.ts";

// These limits hold only at a terminal. A pipe and JSON get everything.
const ENTRIES_ON_A_SCREEN = 20;
const FILES_ON_A_SCREEN = 10;

function limitOf(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (!/^\s*[1-9]\d*\s*$/.test(text)) throw new Failure(`--limit takes a whole number from 1, not ${quote(text)}.`);
  return Number(text);
}

function* firstMatching(items: Iterable<ListedItem>, filter: Filter, limit: number): Generator<ListedItem> {
  let count = 0;
  for (const item of items) {
    if (!passesFilter(filter, item)) continue;
    yield item;
    count += 1;
    if (count >= limit) return;
  }
}

function onlyAddsEvents({ door, changes, undoes, undoneBy }: ListedItem): boolean {
  if (door === SNAPSHOT_DOOR) return false;
  const isAdded = ({ file, before, isAppend }: FileChange): boolean =>
    file.startsWith(`${EVENTS_FOLDER}/`) && (!before || !!isAppend);
  return undoes.length === 0 && !undoneBy && changes.every(isAdded);
}

/** The path alone does not tell, since a new worktree may have the path of a removed one. */
function isSameWorktree(one: ListedItem, other: ListedItem): boolean {
  return one.worktree === other.worktree && one.isWorktreeRemoved === other.isWorktreeRemoved;
}

/** Entries in a row that only add events or progress lines, or any other entry by itself. The newest is first. */
type Run = [ListedItem, ...ListedItem[]];

/** Agents write many events, so a terminal shows each run of them as one line. */
function* inRuns(items: Iterable<ListedItem>): Generator<Run> {
  let run: Run | undefined;
  for (const item of items) {
    if (run && onlyAddsEvents(item) && onlyAddsEvents(run[0]) && isSameWorktree(item, run[0])) run.push(item);
    else {
      if (run) yield run;
      run = [item];
    }
  }
  if (run) yield run;
}

function runLine(run: Run, display: Display): string {
  const [newest] = run;
  const oldest = run.at(-1) ?? newest;
  const agents = listed([...new Set(run.flatMap(({ agent }) => (agent ? showName(agent) : [])))], 3);
  const numbers = `${entryLabel(oldest, oldest.id)}-${newest.id}`;
  const text = `${run.length} entries of events and progress lines${agents && ` (${agents})`}`;
  const pieces: Piece[] = [{ text: numbers, colour: "yellow" }, { text: " " }, { text, colour: "dim", mayBeCut: true }];
  return `${fitLine(pieces, display)}\n`;
}

function* asText(items: Iterable<ListedItem>, isOneScreen: boolean, whenNone: string): Generator<string> {
  const display = displayFor(STDOUT);
  let count = 0;
  for (const run of isTerminal(STDOUT) ? inRuns(items) : mapped(items, (item): Run => [item])) {
    const [item] = run;
    if (isOneScreen && count === ENTRIES_ON_A_SCREEN) {
      yield "There are older entries. See them with --limit, --since or a pipe.\n";
      return;
    }
    count += 1;
    yield run.length > 1 ? runLine(run, display) : itemHeading(item, display);
    if (run.length === 1 && item.door !== SNAPSHOT_DOOR)
      yield* changesText(item.changes, display, isOneScreen ? FILES_ON_A_SCREEN : Infinity);
  }
  if (count === 0) yield toLines([whenNone]);
}

/** The items of the chosen worktrees that pass the filter, newest first. */
function chosenItems(
  view: ProjectView,
  { words: [entity, id], switches }: Invocation,
  givenFilter: Filter,
  limit: number,
): Iterable<ListedItem> {
  // Without --all there is one history, and its items name no worktree.
  const worktrees: Partial<WorktreeHistory>[] = switches.has("all") ? worktreeHistories(view.project) : [{}];
  const queries = worktrees.map((worktree) => historyOf(view, worktree));
  const filter = withWholeSession(givenFilter, queries);
  const wants = (_: string, closing: ClosingLine): boolean => passesFilter(filter, closing);
  const kind = id === undefined ? undefined : oneOf("entity", entity, ENTITIES);
  const isOfRecord = (file: string): boolean => !!kind && isFileOfRecord(file, kind, id as string);
  const histories = queries.map((query, index) => {
    const { worktree, removedAt } = worktrees[index] ?? {};
    const items =
      id === undefined
        ? readItems({ ...query, wants, includesSnapshots: true })
        : itemsWithGaps({ ...query, wants: isOfRecord }, { isRemoved: removedAt !== undefined });
    const isWorktreeRemoved = worktree === undefined ? undefined : removedAt !== undefined;
    return mapped(items, (item): ListedItem => ({ ...item, worktree, isFromElsewhere: index > 0, isWorktreeRemoved }));
  });
  return firstMatching(interleave(histories), filter, limit);
}

function noChangeSentence([entity, id]: readonly string[], filter: Filter): string {
  const isFiltered = Object.values(filter).some((value) => value !== undefined);
  const toRecord = id === undefined ? "" : ` to ${entity} ${showName(id)}`;
  return `The history has no ${isFiltered ? "such " : ""}change${toRecord}.`;
}

export function history(invocation: Invocation): number {
  const { words, switches, values } = invocation;
  const filter = filterOf(values);
  const limit = limitOf(values.limit);
  const view = openHistory();
  noteUnfinishedBatch(view);
  if (!view.config.keepsHistory)
    view.notices.add(`${GUARD_CONFIG} turns the history off, so new changes are not recorded.`);
  if (words.length === 1) throw new Failure("give an entity and an id, such as: store-guard history task T1");

  const items = chosenItems(view, invocation, filter, limit ?? Infinity);
  const isOneScreen = limit === undefined && !values.since && isTerminal(STDOUT);
  if (switches.has("json")) printJson({ entries: mapped(items, itemJson) });
  else printAll(STDOUT, asText(items, isOneScreen, noChangeSentence(words, filter)));
  printNotices(view);
  return 0;
}
