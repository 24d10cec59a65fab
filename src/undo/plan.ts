// Picks what to take back, and works out how.

import path from "node:path";
import { Failure } from "../base/failure.ts";
import { readBytesIfFile } from "../base/paths.ts";
import { clip, showName } from "../base/text/escape.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import type { ProjectView } from "../check/project-view.ts";
import { type Entity, isTracked, recordFile, staysInFolder } from "../forge/entities.ts";
import { isInStore, type Project } from "../forge/project.ts";
import { branchOf, findCheckout } from "../git/checkout.ts";
import { readGitFile } from "../git/tree.ts";
import { type Filter, isByAuthor, passesFilter, withWholeSession } from "../history/filter.ts";
import type { Undoes } from "../history/format.ts";
import { type HistoryQuery, historyOf, lacksNewestChange } from "../history/read.ts";
import { isLeftToUndo, outsideItem, recordTimeline, type TimelineItem, timeline } from "../history/timeline.ts";
import type { FileChange } from "../store/file-change.ts";
import { isMissingOrUnreadable, isSameRecord, storedFrom } from "../store/source.ts";
import type { ChangePlan } from "../transaction/apply-changes.ts";
import { foreseeRecovery } from "../transaction/recovery.ts";
import { openCommits } from "./newer-work.ts";
import { reverseOutside } from "./outside.ts";
import { reverse, type UndoEffects } from "./reverse.ts";

export type Choice =
  | { type: "newest" }
  | { type: "entry"; entry: number }
  | { type: "record"; entity: Entity; id: string }
  | { type: "author" | "outside"; filter: Filter };

/** It has no items where a killed batch was what there was to take back. */
export type UndoPlan = ChangePlan & UndoEffects;

function firstThat(items: Iterable<TimelineItem>, matches: (item: TimelineItem) => boolean): TimelineItem | undefined {
  for (const item of items) if (matches(item)) return item;
  return undefined;
}

/** A record that was broken or deleted before its first entry has an earlier version only in git. */
function sinceGitVersion({ project: { store }, store: records }: ProjectView, file: string): TimelineItem | undefined {
  const isLost = isMissingOrUnreadable(records.read(file)) && records.read(file).flaw !== "conflict";
  const staged = isLost ? readGitFile(store, "", `./${file}`) : undefined;
  if (!storedFrom(staged).record) return undefined;
  const changes = [{ file, before: staged, after: readBytesIfFile(`${store}/${file}`) }];
  return {
    ...outsideItem({ entry: 0, file, outside: true }, changes, null),
    command: "changed outside the guard, since git's version",
  };
}

/** Taking back a change made outside spares what commits have added, unless those are the whole change. */
function sparingCommits({ store }: Project, outside: TimelineItem, items: Iterable<TimelineItem>): TimelineItem {
  const [change] = outside.changes;
  const commits = outside.id === null && openCommits(store);
  if (!change || !commits) return outside;
  const commit = firstThat(items, ({ id }) => id === outside.undoMark.entry)?.commit;
  const before = commits.withNewerWork(change.file, change.before, commit);
  return isSameRecord(before, change.after) ? outside : { ...outside, changes: [{ ...change, before }] };
}

function newestOfRecord(view: ProjectView, entity: Entity, id: string): TimelineItem {
  const items = (): Iterable<TimelineItem> => recordTimeline(historyOf(view), entity, id);
  const file = isTracked(entity) && staysInFolder(id) ? recordFile(entity, id) : undefined;
  const standing = firstThat(items(), isLeftToUndo);
  if (standing) return sparingCommits(view.project, standing, items());
  const item = file && !firstThat(items(), () => true) ? sinceGitVersion(view, file) : undefined;
  if (item) return item;
  const restore =
    file && shellLine(["git", "restore", "--", path.relative(view.project.cwd, `${view.project.store}/${file}`)]);
  throw new Failure(
    `the history has no change to ${entity} ${showName(id)} that is left to take back.${restore ? ` If git has the version that you want, run: ${restore}` : ""}`,
  );
}

function newestLeftToUndo(query: HistoryQuery): TimelineItem {
  const item = firstThat(timeline(query), isLeftToUndo);
  if (lacksNewestChange(query.store)) {
    const older = item
      ? ` The change before it is entry ${item.id}: ${clip(item.command, 100)}. To take that back, run: store-guard undo ${item.id}`
      : "";
    throw new Failure(`the newest change has no whole entry in the history, so nothing was undone.${older}`);
  }
  if (!item) throw new Failure("there is nothing to undo.");
  return item;
}

function namedEntry(query: HistoryQuery, entry: number): TimelineItem {
  const item = firstThat(
    timeline({ ...query, wants: (_, closing) => closing.entry === entry }),
    ({ id }) => id === entry,
  );
  if (!item) throw new Failure(`the history has no entry ${entry}. See store-guard history.`);
  if (item.undoneBy)
    throw new Failure(`entry ${entry} was undone by entry ${item.undoneBy}. To have it back, undo that.`);
  if (item.changes.length > 0 && item.undoneFiles.size === item.changes.length)
    throw new Failure(`each file of entry ${entry} has been taken back already. See store-guard history.`);
  return item;
}

/** An author's undo of someone else's entry counts among its changes. */
function entriesBy(query: HistoryQuery, given: Filter): TimelineItem[] {
  const filter = withWholeSession(given, [query]);
  const own: TimelineItem[] = [];
  for (const item of timeline({ ...query, wants: (_, closing) => passesFilter(filter, closing) }))
    if (isByAuthor(filter, item)) own.push(item);
  const ids = new Set(own.map(({ id }) => id));
  const isToOthers = ({ entry, outside }: Undoes): boolean => !outside && !ids.has(entry);
  const chosen = own.filter(
    (item) => passesFilter(filter, item) && item.undoes.every(isToOthers) && isLeftToUndo({ ...item, undoes: [] }),
  );
  if (chosen.length === 0)
    throw new Failure(
      `there is nothing to undo: no such entry ${own.length > 0 ? "still stands" : "is in this worktree's history"}. See store-guard history --all.`,
    );
  return chosen;
}

function chosenItems(view: ProjectView, choice: Choice): TimelineItem[] {
  if (choice.type === "record") return [newestOfRecord(view, choice.entity, choice.id)];
  if (choice.type === "entry") return [namedEntry(historyOf(view), choice.entry)];
  return choice.type === "newest" ? [newestLeftToUndo(historyOf(view))] : entriesBy(historyOf(view), choice.filter);
}

export function currentBranch({ store }: Project): string | null | undefined {
  const checkout = findCheckout(store);
  return checkout && branchOf(checkout);
}

function planFor(view: ProjectView, items: readonly TimelineItem[], isNamed: boolean): UndoPlan {
  const isInside = (name: string): boolean => isInStore(view.project, path.resolve(view.project.store, name));
  const damaged = items.find(({ isDamaged, changes }) => isDamaged || !changes.every(({ file }) => isInside(file)));
  if (damaged)
    throw new Failure(
      `entry ${damaged.undoMark.entry} is damaged, so it cannot be taken back whole. Name another entry, or one record.`,
    );
  const here = currentBranch(view.project);
  // A record that another branch deleted may never have been on this one.
  const counts = ({ after }: FileChange, { branch = here }: TimelineItem): boolean =>
    isNamed || after !== undefined || branch === here;
  const effects = reverse(historyOf(view), items, counts);
  const conflicts = effects.items.length > 0 ? effects.conflicts : effects.conflicts.concat(effects.missing);
  const emptiedFolders = effects.items.toReversed().flatMap(({ folders = [] }) => folders.filter(isInside));
  return { ...effects, conflicts, emptiedFolders, isRefused: conflicts.length > 0 };
}

const NO_UNDO: UndoPlan = { isRefused: false, changes: [], conflicts: [], missing: [], items: [], undoes: [] };

export function planUndo(view: ProjectView, choice: Choice, hasRolledBack: boolean): UndoPlan {
  // Whoever types a bare undo after killing a batch means that batch, and not the entry before it too.
  if (hasRolledBack && choice.type === "newest") return NO_UNDO;
  if (choice.type === "outside")
    return {
      ...reverseOutside(view, currentBranch(view.project), choice.filter),
      isRefused: false,
    };
  return planFor(view, chosenItems(view, choice), choice.type === "entry" || choice.type === "record");
}

/** As `planUndo` will plan once the lock is taken, and what a killed writer left has been dealt with. */
export function foreseeUndo(view: ProjectView, choice: Choice): UndoPlan {
  const left = choice.type === "newest" ? foreseeRecovery(view.project.store) : undefined;
  if (!left) return planUndo(view, choice, false);
  const plan = planFor(view, [{ ...outsideItem({ entry: Infinity }, left.changes, null), ...left.origin }], false);
  return left.isRolledBack ? { ...NO_UNDO, changes: plan.changes } : plan;
}
