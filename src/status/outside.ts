// Finds the uncommitted changes that were made outside the guard, and that it would have blocked.

import path from "node:path";
import { shellLine } from "../base/text/shell-quote.ts";
import type { Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { type FileStatus, uncommittedFiles } from "../git/status.ts";
import type { Readings } from "../lost/find.ts";
import type { StoreRepository } from "../lost/store-repository.ts";
import { subjectOfFile } from "../report/changes.ts";
import { recordArguments } from "../report/record-arguments.ts";
import { rulesBrokenBy } from "../undo/broken-rules.ts";
import { findEditsSinceHead, findOutsideEdits, type OutsideEdit, readEntriesOf } from "../undo/outside-edits.ts";
import { moveBetween, recordNameOf, statusIn } from "./activity.ts";
import { moveText } from "./moves.ts";
import type { Need } from "./need.ts";
import { inWorktree, type LiveWorktree } from "./worktrees.ts";

/** The store's uncommitted files, named from inside the store. Undefined without git, and where git cannot say. */
function uncommittedIn(repository: StoreRepository | undefined): Map<string, FileStatus> | undefined {
  const states = repository && uncommittedFiles(repository.checkout.top, repository.repoPath);
  return states && new Map([...states].map(([file, state]) => [path.relative(repository.repoPath, file), state]));
}

/** The edits of records that the history has never seen, and that can only be compared with HEAD. */
function editsWithoutEntries(view: ProjectView, uncommitted: ReadonlyMap<string, FileStatus>): OutsideEdit[] {
  const isEdited = (file: string): boolean => uncommitted.get(file) === "edited" || uncommitted.get(file) === "staged";
  const edited = [...uncommitted.keys()].filter((file) => isEdited(file) && recordNameOf(file));
  if (edited.length === 0) return [];
  const entries = readEntriesOf(view, edited);
  const withoutEntries = edited.filter((file) => !entries.get(file)?.length);
  return findEditsSinceHead(view, withoutEntries);
}

/** Every uncommitted outside edit since that time, whether or not it breaks a rule. */
export function recentEdits(view: ProjectView, { filesWithGaps, repository }: Readings, since: number): OutsideEdit[] {
  const uncommitted = uncommittedIn(repository);
  // An edited file differs both from its entries and from HEAD. Few files do, and only those are looked at closely.
  const files = new Set([...filesWithGaps].filter((file) => uncommitted?.has(file) ?? true));
  const afterEntries = files.size > 0 ? findOutsideEdits(view, { files }) : [];
  return [...afterEntries, ...editsWithoutEntries(view, uncommitted ?? new Map())].filter(({ time }) => time >= since);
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
