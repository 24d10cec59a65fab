// Finds the uncommitted changes that were made outside the guard, and that it would have blocked.

import { shellLine } from "../base/text/shell-quote.ts";
import type { Problem } from "../check/judge.ts";
import { subjectOfFile } from "../report/changes.ts";
import { recordArguments } from "../report/record-arguments.ts";
import { rulesBrokenBy } from "../timeline/damage.ts";
import type { OutsideEdit } from "../timeline/edits.ts";
import type { Timeline } from "../timeline/step.ts";
import { type Activity, moveBetween, type RecordChange, recordNameOf, type StatusMove, statusIn } from "./activity.ts";
import { moveText } from "./moves.ts";
import type { Need } from "./need.ts";
import { inWorktree, type LiveWorktree } from "./worktrees.ts";

/** For each write that built on an illegal edit of a status, the move that the edit made. */
export type OverwrittenEdits = ReadonlyMap<RecordChange, StatusMove>;

export function overwrittenEditsIn(
  worktree: LiveWorktree,
  timelines: readonly Timeline[],
  { changesByFile }: Activity,
): OverwrittenEdits {
  const edits = new Map<RecordChange, StatusMove>();
  for (const { file, steps } of timelines)
    for (const [index, step] of steps.entries()) {
      const next = steps.slice(index).find(({ kind }) => kind === "entry")?.entry?.id;
      const change = changesByFile.get(file)?.find(({ entry }) => entry.madeIn === worktree && entry.id === next);
      const move = moveBetween(statusIn(step.before), statusIn(step.after));
      if (change && move && step.faults?.().some(({ rule }) => rule === "transition")) edits.set(change, move);
    }
  return edits;
}

function describeEdit(
  { file, before, after }: OutsideEdit,
  problems: readonly Problem[],
  worktree: LiveWorktree,
): string {
  const subject = subjectOfFile(file) + inWorktree(worktree);
  const entity = recordNameOf(file)?.entity;
  const move = moveBetween(statusIn(before), statusIn(after));
  if (entity && move && problems.some(({ rule }) => rule === "transition"))
    return `${subject} was edited ${moveText(worktree.view.machine(entity), move)}`;
  return `${subject} was edited: ${problems[0]?.reason}`;
}

export function outsideNeeds(worktree: LiveWorktree, edits: readonly OutsideEdit[]): Need[] {
  return edits.flatMap((edit): Need[] => {
    const { file, time } = edit;
    const record = recordArguments(file);
    const problems = rulesBrokenBy(edit, worktree.view);
    if (record.length === 0 || problems.length === 0) return [];
    const command = shellLine(["store-guard", "undo", ...record]);
    const problem = describeEdit(edit, problems, worktree);
    return [{ kind: "outside", files: [file], worktree, time, problem, action: "Take it back", command }];
  });
}
