// Deals with the edits that were made outside the guard: it judges them after the fact, finds the damage that they left,
// and works out what a file would hold without them.

import { isSameValue } from "../base/json.ts";
import { type FileJudging, type Judgement, judgeFileChange, newAmong, type Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { isUndo } from "../history/items.ts";
import {
  BYTES,
  contentOf,
  EXISTS,
  holds,
  isLog,
  partsOf,
  STATUS,
  withListOrders,
  withPartsOf,
} from "../store/parts.ts";
import { type FileChange, isSameVersion, recordIn, storedFrom } from "../store/source.ts";
import type { Step, Timeline, Write } from "./step.ts";

/** What the guard would have blocked the change for. A fault that the record already had does not count. */
export function rulesBrokenBy({ file, before, after }: FileChange, view: ProjectView): Problem[] {
  const stored = storedFrom(before);
  const judge = (content: Buffer | undefined, how: FileJudging): Judgement =>
    judgeFileChange(file, stored, content, view, how);

  // A status that jumped several steps may be the sum of legal moves, made by calls that went round the guard.
  // That is believed only if the record has also gained summaries, and those satisfy the gate rule.
  const hasNewSummaries = !isSameValue(stored.record?.summaries, recordIn(after)?.summaries);
  const asSeveralWrites = hasNewSummaries ? judge(after, { spansSeveralWrites: true, rules: ["gate"] }) : undefined;
  const tookEachStep = asSeveralWrites?.blocks.length === 0 && asSeveralWrites.warnings.length === 0;
  const { blocks } = judge(after, { spansSeveralWrites: tookEachStep });
  return newAmong(blocks, () => (before ? judge(before, {}).blocks : []));
}

/**
 * The faults of an edit that a later version of the file still has. A link to a missing record is left out, because a
 * wipe may have taken that record too.
 */
export function faultsLeftIn(later: Buffer | undefined, edit: Step, view: ProjectView): Problem[] {
  const faults = edit.faults?.().filter(({ rule }) => rule !== "reference") ?? [];
  if (faults.length === 0 || later === edit.after) return faults;
  const remaining = rulesBrokenBy({ ...edit, after: later }, view);
  return faults.filter(({ rule }) => remaining.some((problem) => problem.rule === rule));
}

/**
 * The first of the writes at the end of the list that are damage in `last`, the version that they led to. A status that
 * was reached from an illegal one is damage too, however legal the later moves were, unless one was forced or an undo.
 */
export function startOfDamage(
  key: string,
  writes: readonly Write[],
  last: Buffer | undefined,
  view: ProjectView,
  isCommitted: (write: Write) => boolean,
): Write | undefined {
  let start: Write | undefined;
  for (const write of writes) {
    const { step, value } = write;
    const isFreshStart =
      value === undefined || step.isForced || (step.kind === "entry" && !!step.entry && isUndo(step.entry));
    const followsIllegalMove = key === STATUS && start?.step.faults?.().some(({ rule }) => rule === "transition");
    const isDamage = (followsIllegalMove && !isFreshStart) || faultsLeftIn(last, step, view).length > 0;
    start = isDamage && !isCommitted(write) ? (start ?? write) : undefined;
  }
  if (!start) return undefined;
  // The version beneath the damage will be brought back in its place, so that one must be free of damage too.
  return startOfDamage(key, writes.slice(0, writes.indexOf(start)), start.step.before, view, isCommitted) ?? start;
}

/** `after` is what the file holds, and `before` is what it would hold without the edits. */
export interface OutsideEdit extends FileChange {
  /** When the last edit was made, in milliseconds since 1970. */
  time: number;
}

/**
 * Takes the uncommitted edits together. A progress log has none, so that an undo never removes a line from one. Nor has
 * a file with conflict markers, since those belong to a merge that someone has to finish.
 */
export function uncommittedEditOf({ file, steps, content, committed }: Timeline): OutsideEdit | undefined {
  if (isLog(file) || storedFrom(content).flaw === "conflict") return undefined;
  const sinceEntry = steps.slice(steps.findLastIndex(({ kind }) => kind === "entry") + 1);
  const edits = sinceEntry.filter(({ kind }) => kind === "edit");
  const inHead = committed && partsOf(file, committed);
  let without = content;
  for (const { before, after, keys } of edits.toReversed()) {
    if (keys.includes(EXISTS) || keys.includes(BYTES)) {
      if (isSameVersion(without, after) && !isSameVersion(after, committed)) without = before;
      continue;
    }
    const [parts, edited] = [partsOf(file, without), partsOf(file, after)];
    const held = keys.filter((key) => holds(parts, key, edited.get(key)) && !holds(inHead, key, edited.get(key)));
    if (parts.size > 0)
      without = contentOf(file, withPartsOf(parts, partsOf(file, before), withListOrders(held)), [without, before]);
  }
  const time = edits.at(-1)?.time;
  return time === undefined || isSameVersion(without, content)
    ? undefined
    : { file, before: without, after: content, time };
}
