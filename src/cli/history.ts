import { Failure } from "../base/failure.ts";
import { isTerminal, printAll, printWarnings, STDOUT } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { quote, showName, toLines } from "../base/text/escape.ts";
import { listed } from "../base/text/phrases.ts";
import { oneOf } from "../base/text/words.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import { ENTITIES, EVENTS_FOLDER } from "../forge/entities.ts";
import { type Filter, interleave, passesFilter, withWholeSession } from "../history/filter.ts";
import { type ClosingLine, SNAPSHOT_DOOR } from "../history/format.ts";
import { type WorktreeHistory, worktreeHistories } from "../history/git-links.ts";
import { historyOf } from "../history/read.ts";
import { recordTimeline, timeline } from "../history/timeline.ts";
import { changesText } from "../report/changes.ts";
import { type Display, displayFor, fitLine } from "../report/display.ts";
import { entryLabel, itemHeading, itemJson, type ListedItem } from "../report/history.ts";
import type { FileChange } from "../store/file-change.ts";
import { filterOf } from "./arguments.ts";
import {
  confirmEditsIn,
  type Invocation,
  noteUnfinishedBatch,
  openProject,
  printJson,
  requireHistory,
} from "./command.ts";

/** On a terminal only: a pipe and JSON get everything. */
const ENTRIES_ON_A_SCREEN = 20;
const FILES_ON_A_SCREEN = 10;

function limitOf(text: string | undefined): number | undefined {
  if (text !== undefined && !/^\s*[1-9]\d*\s*$/.test(text))
    throw new Failure(`--limit takes a whole number from 1, not ${quote(text)}.`);
  return text === undefined ? undefined : Number(text);
}

function* chosen(items: Iterable<ListedItem>, filter: Filter, limit: number): Generator<ListedItem> {
  let count = 0;
  for (const item of items) {
    if (!passesFilter(filter, item)) continue;
    yield item;
    if (++count >= limit) return;
  }
}

function onlyAddsEvents({ door, changes, undoes, undoneBy }: ListedItem): boolean {
  if (door === SNAPSHOT_DOOR) return false;
  const isAdded = ({ file, before, isAppend }: FileChange): boolean =>
    file.startsWith(`${EVENTS_FOLDER}/`) && (!before || !!isAppend);
  return undoes.length === 0 && !undoneBy && changes.every(isAdded);
}

/** A new worktree may have the path of a removed one. */
function isSameWorktree(one: ListedItem, other: ListedItem): boolean {
  return one.worktree === other.worktree && one.isWorktreeRemoved === other.isWorktreeRemoved;
}

/** Gives each run of events and progress lines as one group, and any other item alone. */
function* inRuns(items: Iterable<ListedItem>): Generator<[ListedItem, ...ListedItem[]]> {
  let run: [ListedItem, ...ListedItem[]] | undefined;
  for (const item of items) {
    if (run && onlyAddsEvents(item) && onlyAddsEvents(run[0]) && isSameWorktree(item, run[0])) run.push(item);
    else {
      if (run) yield run;
      run = [item];
    }
  }
  if (run) yield run;
}

function runLine(run: readonly [ListedItem, ...ListedItem[]], display: Display): string {
  const [newest] = run;
  const oldest = run.at(-1) ?? newest;
  const agents = listed([...new Set(run.flatMap(({ agent }) => (agent ? showName(agent) : [])))], 3);
  const numbers = `${entryLabel(oldest, oldest.id)}-${newest.id}`;
  const text = `${run.length} entries of events and progress lines${agents && ` (${agents})`}`;
  return `${fitLine([{ text: numbers, colour: "yellow" }, { text: " " }, { text, colour: "dim", mayBeCut: true }], display)}\n`;
}

function* asText(items: Iterable<ListedItem>, fitsScreen: boolean, whenNone: string): Generator<string> {
  const display = displayFor(STDOUT);
  let count = 0;
  for (const run of isTerminal(STDOUT) ? inRuns(items) : mapped(items, (item): [ListedItem] => [item])) {
    const [item] = run;
    if (fitsScreen && count === ENTRIES_ON_A_SCREEN)
      return yield "There are older entries. See them with --limit, --since or a pipe.\n";
    count += 1;
    yield run.length > 1 ? runLine(run, display) : itemHeading(item, display);
    if (run.length === 1 && item.door !== SNAPSHOT_DOOR)
      yield* changesText(item.changes, display, fitsScreen ? FILES_ON_A_SCREEN : Infinity);
  }
  if (count === 0) yield toLines([whenNone]);
}

export function history({ words: [entity, id], switches, values }: Invocation): number {
  const [given, limit] = [filterOf(values), limitOf(values.limit)];
  const { view } = openProject();
  requireHistory(view);
  noteUnfinishedBatch(view);
  if (!view.config.keepsHistory)
    view.notices.add(`${GUARD_CONFIG} turns the history off, so new changes are not recorded.`);
  if (entity !== undefined && id === undefined)
    throw new Failure("give an entity and an id, such as: store-guard history task T1");
  const places: Partial<WorktreeHistory>[] = switches.has("all") ? worktreeHistories(view.project) : [{}];
  for (const { store } of places.slice(1)) if (store) confirmEditsIn(store, view);
  const queries = places.map((place) => ({ ...historyOf(view), ...place }));
  const filter = withWholeSession(given, queries);
  const timelines = queries.map(({ worktree, removedAt, ...query }, index) => {
    const wants = (_: string, closing: ClosingLine): boolean => passesFilter(filter, closing);
    const all =
      id === undefined
        ? timeline({ ...query, wants, includesSnapshots: true })
        : recordTimeline(query, oneOf("entity", entity, ENTITIES), id);
    const isWorktreeRemoved = worktree === undefined ? undefined : removedAt !== undefined;
    return mapped(all, (item): ListedItem => ({ ...item, worktree, isFromElsewhere: index > 0, isWorktreeRemoved }));
  });
  const items = chosen(interleave(timelines), filter, limit ?? Infinity);
  const isFiltered = Object.values(given).some((value) => value !== undefined);
  const whenNone = `The history has no ${isFiltered ? "such " : ""}change${id === undefined ? "" : ` to ${entity} ${showName(id)}`}.`;
  if (switches.has("json")) printJson({ entries: mapped(items, itemJson) });
  else printAll(STDOUT, asText(items, limit === undefined && !values.since && isTerminal(STDOUT), whenNone));
  printWarnings([...view.notices]);
  return 0;
}
