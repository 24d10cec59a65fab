// Plans the undo of what happened outside the guard. It takes back the uncommitted edits, and brings back the lost work
// as `recover` does.

import { Failure } from "../base/failure.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { Filter } from "../history/filter.ts";
import type { Undoes } from "../history/format.ts";
import { type HistoryItem, isLeftToUndo, isMadeOutside, outsideItem, recordTimeline } from "../history/items.ts";
import { historyOf, readEntries } from "../history/read.ts";
import { findLostWork, type LostWork } from "../lost/find.ts";
import type { LossQuery } from "../lost/survey.ts";
import { leftOutLines, olderLossLines } from "../report/lost-work.ts";
import type { FileChange } from "../store/file-change.ts";
import { changedKeys, partsOf } from "../store/parts.ts";
import { firstThat, type RecordChoice } from "./choose.ts";
import type { UndoPlan } from "./effects.ts";
import { findOutsideEdits } from "./outside-edits.ts";
import { bringBackSetAside } from "./set-aside.ts";

const LEFT_OUT_NAMED = 10;

/** The edits are taken back first, because a value that an edit has set would keep a lost one from coming back. */
function findRepairs(view: ProjectView, query: LossQuery): LostWork {
  const editsTakenBack = findOutsideEdits(view, query).map(({ file, before, after }) => ({
    file,
    before: after,
    after: before,
  }));
  return findLostWork(view, query, editsTakenBack);
}

/**
 * What the undo's entry stores to say which changes it took back. A change made outside has no number, so it is
 * identified by its file and by that file's newest entry, or by entry 0 if the file has none.
 */
function outsideMarks(view: ProjectView, changes: readonly FileChange[]): Undoes[] {
  const waiting = new Set(changes.map(({ file }) => file));
  const newestEntries = new Map<string, number>();
  for (const { entry, changes: found } of readEntries({ ...historyOf(view), wants: (file) => waiting.has(file) })) {
    for (const { file } of found) if (waiting.delete(file)) newestEntries.set(file, entry);
    if (waiting.size === 0) break;
  }
  return changes.map(({ file }) => ({ entry: newestEntries.get(file) ?? 0, file, outside: true }));
}

function staysLostSentences({ leftOut, older }: LostWork): string[] {
  const lines = leftOut.flatMap(leftOutLines);
  const sentences = lines.slice(0, LEFT_OUT_NAMED).map((line) => `${line.trim().replace("  ", " ")}.`);
  if (lines.length > LEFT_OUT_NAMED)
    sentences.push(
      `${lines.length - LEFT_OUT_NAMED} more lost values cannot come back. To see them, run: store-guard recover --dry-run`,
    );
  if (older.length > 0) sentences.push(olderLossLines(older).join(" "));
  return sentences;
}

function planOf(view: ProjectView, repairs: LostWork, item: HistoryItem): UndoPlan {
  return {
    isRefused: false,
    changes: repairs.changes,
    conflicts: [],
    missing: [],
    items: [item],
    undoes: outsideMarks(view, repairs.changes),
    settled: repairs.settledByRecovery,
    warnings: staysLostSentences(repairs),
  };
}

/** The plan for --outside. It throws a Failure where there is nothing to undo. */
export function planOutsideUndo(view: ProjectView, { since, branch }: Filter): UndoPlan {
  const isNarrowed = since !== undefined || branch !== undefined;
  const repairs = findRepairs(view, { madeBy: isNarrowed ? { since, branch } : undefined, lostSince: since });
  if (repairs.changes.length > 0) return planOf(view, repairs, outsideItem({ entry: 0, outside: true }, [], null));
  const problem =
    "there is nothing to undo: no lost work can come back, and no record that has an entry has an uncommitted outside edit. To check the other records, run store-guard status.";
  throw new Failure([problem, ...view.notices, ...staysLostSentences(repairs)].join(" "));
}

function keysOf({ file, before, after }: FileChange): string[] {
  return changedKeys(partsOf(file, before), partsOf(file, after));
}

function changesSamePart(one: FileChange, other: FileChange): boolean {
  return one.file === other.file && keysOf(one).some((key) => keysOf(other).includes(key));
}

/**
 * The plan for `undo <entity> <id>` where the record's newest change was made outside the guard. Returns undefined
 * where that change is an entry. It also does where the change is all git's, such as a stash, and can simply be
 * reversed as an entry would be.
 */
export function planOutsideUndoOfRecord(view: ProjectView, { entity, id }: RecordChoice): UndoPlan | undefined {
  const newest = firstThat(recordTimeline(historyOf(view), entity, id), isLeftToUndo);
  if (!newest || !isMadeOutside(newest)) return undefined;
  // Whoever names a record wants its work, however long ago that was lost.
  const repairs = findRepairs(view, { record: { entity, id }, lostSince: 0 });
  if (repairs.changes.length === 0)
    repairs.changes = newest.changes.flatMap(({ file }) => bringBackSetAside(view, file) ?? []);
  if (repairs.changes.length === 0) return undefined;
  const plan = planOf(view, repairs, newest);
  // outsideMarks names the change after the file's newest entry. If the newest entries have been undone, the change
  // that is taken back here lies before them, and needs its own mark so that it is not offered again.
  const isTakenBack = newest.changes.some((change) => repairs.changes.some((other) => changesSamePart(change, other)));
  const isMarked = plan.undoes.some(({ entry }) => entry === newest.undoMark.entry);
  if (isTakenBack && !isMarked) plan.undoes.push(newest.undoMark);
  return plan;
}
