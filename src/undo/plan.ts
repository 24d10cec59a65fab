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
import { type Moment, outsideMoment, recordTimeline, stands, timeline } from "../history/timeline.ts";
import type { FileChange } from "../store/file-change.ts";
import { isMissingOrUnreadable, isSameRecord, storedFrom } from "../store/source.ts";
import type { ChangePlan } from "../transaction/apply-changes.ts";
import { foreseeRecovery } from "../transaction/recovery.ts";
import { openCommits } from "./newer-work.ts";
import { reverseOutside } from "./outside.ts";
import { type Reversal, reverse } from "./reverse.ts";

export type Choice =
  | { type: "newest" }
  | { type: "entry"; entry: number }
  | { type: "record"; entity: Entity; id: string }
  | { type: "author" | "outside"; filter: Filter };

/** It has no moments where a killed batch was what there was to take back. */
export type UndoPlan = ChangePlan & Reversal;

function firstThat(moments: Iterable<Moment>, matches: (moment: Moment) => boolean): Moment | undefined {
  for (const moment of moments) if (matches(moment)) return moment;
  return undefined;
}

/** A record that was broken or deleted before its first entry has an earlier version only in git. */
function sinceGitVersion({ project: { store }, store: records }: ProjectView, file: string): Moment | undefined {
  const isLost = isMissingOrUnreadable(records.read(file)) && records.read(file).flaw !== "conflict";
  const staged = isLost ? readGitFile(store, "", `./${file}`) : undefined;
  if (!storedFrom(staged).record) return undefined;
  const changes = [{ file, before: staged, after: readBytesIfFile(`${store}/${file}`) }];
  return {
    ...outsideMoment({ entry: 0, file, outside: true }, changes, null),
    command: "changed outside the guard, since git's version",
  };
}

/** Taking back a change made outside spares what commits have added, unless those are the whole change. */
function sparingCommits({ store }: Project, outside: Moment, moments: Iterable<Moment>): Moment {
  const [change] = outside.changes;
  const commits = outside.id === null && openCommits(store);
  if (!change || !commits) return outside;
  const commit = firstThat(moments, ({ id }) => id === outside.self.entry)?.commit;
  const before = commits.withNewerWork(change.file, change.before, commit);
  return isSameRecord(before, change.after) ? outside : { ...outside, changes: [{ ...change, before }] };
}

function newestOfRecord(view: ProjectView, entity: Entity, id: string): Moment {
  const moments = (): Iterable<Moment> => recordTimeline(historyOf(view), entity, id);
  const file = isTracked(entity) && staysInFolder(id) ? recordFile(entity, id) : undefined;
  const standing = firstThat(moments(), stands);
  if (standing) return sparingCommits(view.project, standing, moments());
  const moment = file && !firstThat(moments(), () => true) ? sinceGitVersion(view, file) : undefined;
  if (moment) return moment;
  const restore =
    file && shellLine(["git", "restore", "--", path.relative(view.project.cwd, `${view.project.store}/${file}`)]);
  throw new Failure(
    `the history has no change to ${entity} ${showName(id)} that is left to take back.${restore ? ` If git has the version that you want, run: ${restore}` : ""}`,
  );
}

function newestStanding(query: HistoryQuery): Moment {
  const moment = firstThat(timeline(query), stands);
  if (lacksNewestChange(query.store)) {
    const older = moment
      ? ` The change before it is entry ${moment.id}: ${clip(moment.command, 100)}. To take that back, run: store-guard undo ${moment.id}`
      : "";
    throw new Failure(`the newest change has no whole entry in the history, so nothing was undone.${older}`);
  }
  if (!moment) throw new Failure("there is nothing to undo.");
  return moment;
}

function namedEntry(query: HistoryQuery, entry: number): Moment {
  const moment = firstThat(
    timeline({ ...query, wants: (_, closing) => closing.entry === entry }),
    ({ id }) => id === entry,
  );
  if (!moment) throw new Failure(`the history has no entry ${entry}. See store-guard history.`);
  if (moment.undoneBy)
    throw new Failure(`entry ${entry} was undone by entry ${moment.undoneBy}. To have it back, undo that.`);
  if (moment.changes.length > 0 && moment.undoneFiles.size === moment.changes.length)
    throw new Failure(`each file of entry ${entry} has been taken back already. See store-guard history.`);
  return moment;
}

/** An author's undo of someone else's entry counts among its changes. */
function entriesBy(query: HistoryQuery, given: Filter): Moment[] {
  const filter = withWholeSession(given, [query]);
  const own: Moment[] = [];
  for (const moment of timeline({ ...query, wants: (_, closing) => passesFilter(filter, closing) }))
    if (isByAuthor(filter, moment)) own.push(moment);
  const ids = new Set(own.map(({ id }) => id));
  const isToOthers = ({ entry, outside }: Undoes): boolean => !outside && !ids.has(entry);
  const chosen = own.filter(
    (moment) => passesFilter(filter, moment) && moment.undoes.every(isToOthers) && stands({ ...moment, undoes: [] }),
  );
  if (chosen.length === 0)
    throw new Failure(
      `there is nothing to undo: no such entry ${own.length > 0 ? "still stands" : "is in this worktree's history"}. See store-guard history --all.`,
    );
  return chosen;
}

function chosenMoments(view: ProjectView, choice: Choice): Moment[] {
  if (choice.type === "record") return [newestOfRecord(view, choice.entity, choice.id)];
  if (choice.type === "entry") return [namedEntry(historyOf(view), choice.entry)];
  return choice.type === "newest" ? [newestStanding(historyOf(view))] : entriesBy(historyOf(view), choice.filter);
}

export function currentBranch({ store }: Project): string | null | undefined {
  const checkout = findCheckout(store);
  return checkout && branchOf(checkout);
}

function planFor(view: ProjectView, moments: readonly Moment[], isNamed: boolean): UndoPlan {
  const isInside = (name: string): boolean => isInStore(view.project, path.resolve(view.project.store, name));
  const damaged = moments.find(({ isDamaged, changes }) => isDamaged || !changes.every(({ file }) => isInside(file)));
  if (damaged)
    throw new Failure(
      `entry ${damaged.self.entry} is damaged, so it cannot be taken back whole. Name another entry, or one record.`,
    );
  const here = currentBranch(view.project);
  // A record that another branch deleted may never have been on this one.
  const counts = ({ after }: FileChange, { branch = here }: Moment): boolean =>
    isNamed || after !== undefined || branch === here;
  const reversal = reverse(historyOf(view), moments, counts);
  const conflicts = reversal.moments.length > 0 ? reversal.conflicts : reversal.conflicts.concat(reversal.missing);
  const emptiedFolders = reversal.moments.toReversed().flatMap(({ folders = [] }) => folders.filter(isInside));
  return { ...reversal, conflicts, emptiedFolders, isRefused: conflicts.length > 0 };
}

const NO_UNDO: UndoPlan = { isRefused: false, changes: [], conflicts: [], missing: [], moments: [], undoes: [] };

export function planUndo(view: ProjectView, choice: Choice, hasRolledBack: boolean): UndoPlan {
  // Whoever types a bare undo after killing a batch means that batch, and not the entry before it too.
  if (hasRolledBack && choice.type === "newest") return NO_UNDO;
  if (choice.type === "outside")
    return {
      ...reverseOutside(view, currentBranch(view.project), choice.filter),
      isRefused: false,
    };
  return planFor(view, chosenMoments(view, choice), choice.type === "entry" || choice.type === "record");
}

/** As `planUndo` will plan once the lock is taken, and what a killed writer left has been dealt with. */
export function foreseeUndo(view: ProjectView, choice: Choice): UndoPlan {
  const left = choice.type === "newest" ? foreseeRecovery(view.project.store) : undefined;
  if (!left) return planUndo(view, choice, false);
  const plan = planFor(view, [{ ...outsideMoment({ entry: Infinity }, left.changes, null), ...left.origin }], false);
  return left.isRolledBack ? { ...NO_UNDO, changes: plan.changes } : plan;
}
