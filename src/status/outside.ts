// Finds the uncommitted changes that were made outside the guard, and that it would have blocked.

import { shellLine } from "../base/text/shell-quote.ts";
import type { Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { placeOf } from "../forge/entities.ts";
import { findCheckout, placeIn } from "../git/checkout.ts";
import { uncommittedFiles } from "../git/status.ts";
import type { LostWork } from "../lost/find.ts";
import { subjectOfFile } from "../report/changes.ts";
import { rulesBrokenBy } from "../undo/broken-rules.ts";
import { findEditsSinceHead, findOutsideEdits, type OutsideEdit, readEntriesOf } from "../undo/outside-edits.ts";
import { recordNameOf, statusIn } from "./activity.ts";
import { moveText } from "./moves.ts";
import type { Need } from "./need.ts";
import { inWorktree, type LiveWorktree } from "./worktrees.ts";

function editsOfRecordsWithoutEntries(view: ProjectView): OutsideEdit[] {
  const checkout = findCheckout(view.project.store);
  if (!checkout) return [];
  const place = placeIn(checkout, view.project.store);
  const edited = [...(uncommittedFiles(checkout.top, place) ?? [])]
    .filter(([, state]) => state === "edited" || state === "staged")
    .map(([file]) => file.slice(place.length + 1))
    .filter((file) => recordNameOf(file));
  if (edited.length === 0) return [];
  const entries = readEntriesOf(view, edited);
  return findEditsSinceHead(
    view,
    edited.filter((file) => !entries.get(file)?.length),
  );
}

/** Every edit, whether or not it breaks a rule. Only a file in which recover found a gap can differ from its entries. */
export function recentEdits(view: ProjectView, { filesWithGaps }: LostWork, since: number): OutsideEdit[] {
  const afterEntries = filesWithGaps.size > 0 ? findOutsideEdits(view, { files: filesWithGaps }) : [];
  return [...afterEntries, ...editsOfRecordsWithoutEntries(view)].filter(({ time }) => time >= since);
}

function describeEdit(
  { file, before, after }: OutsideEdit,
  problems: readonly Problem[],
  worktree: LiveWorktree,
): string {
  const subject = subjectOfFile(file) + inWorktree(worktree);
  const entity = recordNameOf(file)?.entity;
  const from = statusIn(before);
  const to = statusIn(after);
  if (entity && from && to && problems.some(({ rule }) => rule === "transition"))
    return `${subject} was edited ${moveText(worktree.view.machine(entity), from, to)}`;
  return `${subject} was edited: ${problems[0]?.reason}`;
}

export function outsideNeeds(worktree: LiveWorktree, edits: readonly OutsideEdit[]): Need[] {
  return edits.flatMap((edit): Need[] => {
    const { file, time } = edit;
    const id = placeOf(file)?.id;
    const problems = rulesBrokenBy(edit, worktree.view);
    if (id === undefined || problems.length === 0) return [];
    const record = [recordNameOf(file)?.entity ?? "event", id];
    const command = shellLine(["store-guard", "undo", ...(id.startsWith("-") ? ["--"] : []), ...record]);
    const problem = describeEdit(edit, problems, worktree);
    return [{ kind: "outside", files: [file], worktree, time, problem, action: "Take it back", command }];
  });
}
