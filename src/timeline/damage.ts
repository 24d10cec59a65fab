// Judges an edit that was made outside the guard, after the fact, and finds the damage that it left in a part.

import { isSameValue } from "../base/json/value.ts";
import { identityOf, type Judgement, type Problem } from "../check/judge.ts";
import { type FileJudging, judgeFileChange } from "../check/judge-file.ts";
import type { ProjectView } from "../check/project-view.ts";
import { isUndo } from "../history/items.ts";
import type { FileChange } from "../store/file-change.ts";
import { STATUS } from "../store/parts.ts";
import { storedFrom } from "../store/source.ts";
import type { Step, Write } from "./step.ts";

/** What the guard would have blocked the change for. A fault that the record already had does not count. */
export function rulesBrokenBy({ file, before, after }: FileChange, view: ProjectView): Problem[] {
  const stored = storedFrom(before);
  const judge = (content: Buffer | undefined, how: FileJudging): Judgement =>
    judgeFileChange(file, stored, content, view, how);

  // A status that jumped several steps may be the sum of legal moves, made by calls that went round the guard.
  // That is believed only if the record has also gained summaries, and those satisfy the gate rule.
  const hasNewSummaries = !isSameValue(stored.record?.summaries, storedFrom(after).record?.summaries);
  const asSeveralWrites = hasNewSummaries ? judge(after, { spansSeveralWrites: true, rules: ["gate"] }) : undefined;
  const tookEachStep = asSeveralWrites?.blocks.length === 0 && asSeveralWrites.warnings.length === 0;
  const { blocks } = judge(after, { spansSeveralWrites: tookEachStep });
  const oldFaults = before && blocks.length > 0 ? judge(before, {}).blocks.map(identityOf) : [];
  return blocks.filter((problem) => !oldFaults.includes(identityOf(problem)));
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

export interface WriteTests {
  isCommitted(write: Write): boolean;
  faultsOf(step: Step): readonly Problem[];
}

/**
 * The first of the writes at the end of the list that are damage. A status that was reached from an illegal one is
 * damage too, however legal the later moves were, unless one of them was forced or was an undo.
 */
export function startOfDamage(key: string, writes: readonly Write[], tests: WriteTests): Write | undefined {
  let start: Write | undefined;
  for (const write of writes) {
    const { step, value } = write;
    const isFreshStart =
      value === undefined || step.isForced || (step.kind === "entry" && !!step.entry && isUndo(step.entry));
    const followsIllegalMove = key === STATUS && start?.step.faults?.().some(({ rule }) => rule === "transition");
    const isDamage = (followsIllegalMove && !isFreshStart) || tests.faultsOf(step).length > 0;
    start = isDamage && !tests.isCommitted(write) ? (start ?? write) : undefined;
  }
  return start;
}
