// Says what an undo takes back, or why it cannot.

import { print, printAll, STDERR, STDOUT } from "../base/output.ts";
import { clip, showName } from "../base/text/escape.ts";
import { counted, listed } from "../base/text/phrases.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import { MOST_REASONS } from "../check/rules/rule.ts";
import { ENTITIES, placeOf } from "../forge/entities.ts";
import type { TimelineItem } from "../history/timeline.ts";
import { blockMessage, problemLines } from "../report/block.ts";
import { changesText, subjectOfFile } from "../report/changes.ts";
import { itemHeading } from "../report/history.ts";
import { paintFor } from "../report/paint.ts";
import { fieldName } from "../schema/explain.ts";
import type { Conflict } from "../undo/conflict.ts";
import type { UndoPlan } from "../undo/plan.ts";
import { printLines } from "./command.ts";

const FILES_SHOWN = 20;
const ENTRIES_SHOWN = 10;

function madeWhere({ id, branch }: TimelineItem): string {
  return `entry ${id}${branch ? `, made on branch ${showName(branch)}` : ""}`;
}

/** The command that takes back the newest change to a file's record. */
function undoOfRecord(file: string): string | undefined {
  const { kind, id } = placeOf(file) ?? {};
  const entity = ENTITIES.find((one) => one === (kind === "event-sidecar" ? "event" : kind));
  return entity && id ? shellLine(["store-guard", "undo", entity, id]) : undefined;
}

/** `here` is the current branch. */
export function conflictProblem(
  { file, fields, by, item, isMissing }: Conflict,
  here: string | null | undefined,
): { reason: string; hint: string } {
  const what =
    fields.length > 0 ? `${listed(fields.map(fieldName), 5)} of ${subjectOfFile(file)}` : subjectOfFile(file);
  if (by && !isMissing)
    return {
      reason: `${what} was changed again by entry ${by.id}: ${clip(by.command, 100)}`,
      hint: `Take that back first: store-guard undo ${by.id}`,
    };
  const isDeleted = item.changes.some((change) => change.file === file && !change.after);
  const reason = isMissing
    ? `${what} does not hold the change of ${madeWhere(item)}.`
    : `${what} was changed again, outside the guard${item.id ? `, after ${madeWhere(item)}` : ""}.`;
  if (item.branch && item.branch !== here) {
    const byName = isDeleted ? `To create the record here all the same, run store-guard undo ${item.id}. ` : "";
    return {
      reason,
      hint: `${byName}To undo it where it was made, first run: ${shellLine(["git", "switch", item.branch])}`,
    };
  }
  const command = undoOfRecord(file);
  if (command && !isMissing) return { reason, hint: `Take that back first: ${command}` };
  const otherwise = by
    ? `The file is as entry ${by.id} left it.`
    : `Otherwise run: ${command ?? "store-guard undo --outside"}`;
  return {
    reason,
    hint: `To take back an older entry, name it. If git stash took this change, git stash pop brings it back. ${otherwise}`,
  };
}

export function printConflicts(conflicts: readonly Conflict[], here: string | null | undefined): void {
  const problems = conflicts.slice(0, MOST_REASONS).map((conflict) => conflictProblem(conflict, here));
  const blocks = conflicts.map((_, at) => ({
    reason: problems[at]?.reason ?? "",
    hint: `Nothing was changed. ${problems[0]?.hint}`,
  }));
  print(STDERR, blockMessage(problemLines({ blocks, restAt: "store-guard undo --json" }), paintFor(STDERR)));
}

/** A warning for each of the first few changes that the files do not hold. */
export function missingWarnings({ missing }: UndoPlan): string[] {
  const named = missing
    .slice(0, ENTRIES_SHOWN)
    .map(
      ({ file, item }) =>
        `${subjectOfFile(file)} does not hold the change of ${madeWhere(item)}, so that was not undone.`,
    );
  return missing.length > named.length
    ? [...named, `${counted(missing.length - named.length, "more change")} not undone for that reason.`]
    : named;
}

export function printUndo({ items, changes, undoes }: UndoPlan, isDone: boolean, showsAll: boolean): void {
  const paint = paintFor(STDOUT);
  const parts = new Set(undoes.flatMap(({ entry, file }) => (file ? entry : [])));
  if (items.length === 0)
    printLines([`${isDone ? "Took" : "Would take"} back the unfinished change, and nothing else.`]);
  for (const item of items.slice(0, ENTRIES_SHOWN))
    print(
      STDOUT,
      `${isDone ? "Undid" : "Would undo"}${item.id && parts.has(item.id) ? " part of" : ""} ${itemHeading(item, paint)}`,
    );
  if (items.length > ENTRIES_SHOWN)
    printLines([`and ${items.length - ENTRIES_SHOWN} more, ${items.length} entries in all`]);
  printAll(STDOUT, changesText(changes, paint, showsAll ? Infinity : FILES_SHOWN));
  if (changes.length === 0 && items.length > 0) printLines(["    No file changes, as these changes cancel out."]);
}
