// Plans the undo of what happened outside the guard, which the timelines show.

import { Failure } from "../base/output.ts";
import { readBytesIfFile } from "../base/paths.ts";
import type { ProjectView } from "../check/project-view.ts";
import { hasStatus, isRecordFile, recordFile, staysInFolder } from "../forge/entities.ts";
import { SNAPSHOT_DOOR, type Undoes } from "../history/format.ts";
import {
  type Filter,
  type HistoryItem,
  isByAuthor,
  isFileOfRecord,
  isMadeOutside,
  outsideItem,
  withWholeSession,
} from "../history/items.ts";
import { historyOf } from "../history/read.ts";
import { startOfWatch } from "../history/watch.ts";
import { leftOutLines } from "../lost/describe.ts";
import { findLostWork, type LeftOut } from "../lost/find.ts";
import { changedKeys, holds, partsOf } from "../store/parts.ts";
import { type FileChange, isSameContent } from "../store/source.ts";
import { rulesBrokenBy, uncommittedEditOf } from "../timeline/edits.ts";
import { ownTimelines, type Timelines } from "../timeline/read.ts";
import type { Step, Timeline } from "../timeline/step.ts";
import { newestChangeOf, type RecordChoice } from "./choose.ts";
import type { UndoPlan } from "./effects.ts";

function newestEntryOf({ steps }: Timeline): HistoryItem | undefined {
  return steps.at(-1)?.entry;
}

/**
 * The changes that take the uncommitted edits back. A sound record that was made by hand stays, unless the history
 * shows that it had been deleted, because a program that the guard does not see may rightly have made it.
 */
function editsTakenBack(view: ProjectView, timelines: readonly Timeline[], since: number = 0): FileChange[] {
  return timelines.flatMap((timeline) => {
    const edit = uncommittedEditOf(timeline);
    if (!edit || edit.time < since) return [];
    if (!edit.before && !newestEntryOf(timeline) && rulesBrokenBy(edit, view).length === 0) return [];
    return {
      file: edit.file,
      before: edit.after ?? readBytesIfFile(`${view.project.store}/${edit.file}`),
      after: edit.before,
    };
  });
}

/**
 * A change made outside has no number. The undo's entry identifies it by its file and by that file's newest entry, or
 * by entry 0 if the file has none.
 */
function planOf({ entries }: Timelines, changes: FileChange[], item?: HistoryItem): UndoPlan {
  const newestEntries = new Map<string, number>();
  for (const { closing, changes: files } of entries.toReversed())
    if (closing.door !== SNAPSHOT_DOOR) for (const { file } of files) newestEntries.set(file, closing.entry);
  const undoes = changes.map(({ file }): Undoes => ({ entry: newestEntries.get(file) ?? 0, file, outside: true }));
  const items = [item ?? outsideItem({ entry: 0, outside: true }, [], null)];
  return { isRefused: false, changes, conflicts: [], missing: [], items, undoes };
}

/** The plan for --outside. It throws a Failure where there is nothing to undo. */
export function planOutsideUndo(view: ProjectView, { since, branch }: Filter): UndoPlan {
  const timelines = ownTimelines(view);
  // An edit has no branch, so --branch chooses the files whose newest entry was made on it.
  const isChosen = (timeline: Timeline): boolean => branch === undefined || newestEntryOf(timeline)?.branch === branch;
  const changes = editsTakenBack(view, timelines.of(timelines.editedFiles).filter(isChosen), since);
  const lostWork = findLostWork(view, {}, timelines);
  // An edit may have kept a lost value from coming back.
  const isFreed = (loss: LeftOut): boolean =>
    loss.obstacle !== "damage" && changes.some(({ file }) => file === loss.file);
  const hasLostWork = lostWork.changes.length > 0 || lostWork.leftOut.some(isFreed);
  const warnings = hasLostWork
    ? ["some work was wiped, which is no edit. To bring it back, run: store-guard recover"]
    : [];
  if (changes.length > 0) return { ...planOf(timelines, changes), warnings };
  const problem = "there is nothing to undo: no record has an uncommitted edit that was made outside the guard";
  throw new Failure([problem, ...view.notices, ...warnings].join(", but "));
}

/**
 * Takes back a record's last step, if that is an edit which has been committed. For a record with no entry, whose only
 * earlier versions are in git, the step may also be a commit that arrived.
 */
function committedChangeTakenBack(view: ProjectView, timelines: Timelines, { entity, id }: RecordChoice): FileChange[] {
  if (!hasStatus(entity) || !staysInFolder(id)) return [];
  const file = recordFile(entity, id);
  const start = startOfWatch(
    view.project.store,
    timelines.entries.slice(-1).map(({ closing }) => closing),
  );
  const [timeline] = timelines.of([file], { start });
  const last = timeline?.steps.at(-1);
  const isTakenBack = last?.kind === "edit" || (last?.kind === "commit" && !last.entry && last.before);
  if (!last || !isTakenBack || !isSameContent(timeline?.content, timeline?.committed)) return [];
  return [{ file, before: readBytesIfFile(`${view.project.store}/${file}`), after: last.before }];
}

function changesSamePart(one: FileChange, other: FileChange): boolean {
  const keysOf = ({ file, before, after }: FileChange): string[] =>
    changedKeys(partsOf(file, before), partsOf(file, after));
  return one.file === other.file && keysOf(one).some((key) => keysOf(other).includes(key));
}

/**
 * The plan for `undo <entity> <id>` where the record's newest change was made outside the guard: an edit, a wipe or a
 * stash. Returns undefined for an entry, and for any other change by git, which is simply reversed as an entry would be.
 */
export function planOutsideUndoOfRecord(view: ProjectView, choice: RecordChoice): UndoPlan | undefined {
  const { entity, id } = choice;
  const newest = newestChangeOf(view, entity, id);
  if (newest && !isMadeOutside(newest)) return undefined;
  const timelines = ownTimelines(view, (file) => isFileOfRecord(file, entity, id));
  const uncommitted = editsTakenBack(view, timelines.of(timelines.editedFiles));
  const edits = uncommitted.length > 0 ? uncommitted : committedChangeTakenBack(view, timelines, choice);
  let plan = planOf(timelines, edits, newest);
  if (edits.length === 0) {
    // Whoever names a record wants its work, however long ago that was lost.
    const lostWork = findLostWork(view, { record: choice, lostSince: 0, includesStashed: true }, timelines);
    const warnings = lostWork.leftOut.flatMap(leftOutLines).map((line) => `${line.trim().replace("  ", " ")}.`);
    plan = { ...planOf(timelines, lostWork.changes, newest), settled: lostWork.settledByRecovery, warnings };
  }
  if (plan.changes.length === 0) return undefined;
  // If the newest entries have been undone, the change that is taken back here lies before them. It then needs a mark
  // of its own, so that it is not offered again.
  const isTakenBack = newest?.changes.some((change) => plan.changes.some((other) => changesSamePart(change, other)));
  if (newest && isTakenBack && plan.undoes.every(({ entry }) => entry !== newest.undoMark.entry))
    plan.undoes.push(newest.undoMark);
  return plan;
}

/**
 * The records that were changed outside the guard since a session began, and that still hold the change uncommitted.
 * An undo of the session leaves those changes, since nothing says who made them, and names the records instead.
 */
export function changedOutsideSince(view: ProjectView, givenFilter: Filter): string[] {
  const filter = withWholeSession(givenFilter, [historyOf(view)]);
  const timelines = ownTimelines(view, isRecordFile);
  const firstEntry = timelines.entries.findLast(({ closing }) => isByAuthor(filter, closing));
  const start = Math.max(firstEntry?.closing.time ?? 0, filter.since ?? 0);
  const isChanged = ({ file, steps, content, committed }: Timeline): boolean => {
    const [now, inHead] = [partsOf(file, content), partsOf(file, committed)];
    const isHeld = ({ kind, keys, after }: Step): boolean => {
      if (kind === "found") return steps.length === 1 && start > 0;
      if (kind === "wipe") return !after && !content;
      const written = partsOf(file, after);
      const isUncommitted = (key: string): boolean => !holds(inHead, key, written.get(key));
      return kind === "edit" && keys.some((key) => holds(now, key, written.get(key)) && isUncommitted(key));
    };
    return steps.some((step) => step.time > start && isHeld(step));
  };
  const changed = timelines.of([...timelines.uncommitted.keys(), ...timelines.editedFiles]).filter(isChanged);
  return changed.map(({ file }) => file).sort();
}
