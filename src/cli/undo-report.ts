// Tells what became of an undo, as text or as JSON.

import { print, printAll, printWarnings, STDOUT } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { counted, listed } from "../base/text/message.ts";
import { isMadeOutside } from "../history/items.ts";
import { changeJson, changesText, subjectOfFile } from "../report/changes.ts";
import { displayFor } from "../report/display.ts";
import { itemHeading } from "../report/history.ts";
import { takeBackLines } from "../report/take-back.ts";
import { fieldName } from "../schema/explain.ts";
import type { UndoPlan } from "../undo/effects.ts";
import type { Head } from "../undo/head.ts";
import { printLines } from "./command.ts";
import { conflictHint, conflictReason, entryAndBranch, printConflicts } from "./undo-conflicts.ts";

const FILES_SHOWN = 20;
const ENTRIES_SHOWN = 10;

export interface UndoResult {
  outcome: "undone" | "dry-run" | "blocked";
  plan: UndoPlan;
  /** The undo's own entry, where it made one. */
  entry?: number;
}

export interface UndoReport extends UndoResult {
  head: Head;
  /** Warnings about the project, the lock or the history. */
  notices: readonly string[];
  /** For --session and --agent, the files that were changed outside the guard since the session began. */
  changedOutside?: readonly string[];
}

/** A warning for each of the first few changes that the files do not hold. */
function missingWarnings({ isRefused, missing }: UndoPlan): string[] {
  if (isRefused) return [];
  const warnings = missing
    .slice(0, ENTRIES_SHOWN)
    .map(
      ({ file, item }) =>
        `${subjectOfFile(file)} does not hold the change of ${entryAndBranch(item)}, so that was not undone.`,
    );
  if (missing.length > ENTRIES_SHOWN)
    warnings.push(`${counted(missing.length - ENTRIES_SHOWN, "more change")} not undone for that reason.`);
  return warnings;
}

/** The sentence that names the records whose outside changes stay. The list is empty where there are no such records. */
export function leftOutsideSentences(files: readonly string[] = []): string[] {
  if (files.length === 0) return [];
  const records = listed(files.map(subjectOfFile), FILES_SHOWN);
  return [`These records were changed outside the guard, by an unknown author, and those changes stay: ${records}.`];
}

/** Lists what is taken back, and the files that change. Only a dry run lists every file. */
export function printPlan({ items, changes, undoes }: UndoPlan, occasion: "question" | "dry-run" | "undone"): void {
  const display = displayFor(STDOUT);
  const isDone = occasion === "undone";
  if (items.length === 0)
    printLines([`${isDone ? "Took" : "Would take"} back what an interrupted command had written, and nothing else.`]);

  const verb = isDone ? "Undid" : "Would undo";
  const partlyUndone = new Set(undoes.filter(({ file }) => file).map(({ entry }) => entry));
  for (const item of items.slice(0, ENTRIES_SHOWN)) {
    const isPart = item.id !== null && partlyUndone.has(item.id);
    if (isMadeOutside(item)) printLines([`${verb} what an editor, a script or git changed outside the guard:`]);
    else print(STDOUT, itemHeading(item, display, isPart ? `${verb} part of ` : `${verb} `));
  }
  if (items.length > ENTRIES_SHOWN)
    printLines([`and ${items.length - ENTRIES_SHOWN} more, ${items.length} entries in all`]);

  printAll(STDOUT, changesText(changes, display, occasion === "dry-run" ? Infinity : FILES_SHOWN));
  if (changes.length === 0 && items.length > 0) printLines(["    No file changes, as these changes cancel out."]);
}

export function printUndo({ outcome, plan, entry, head, notices, changedOutside }: UndoReport): void {
  if (outcome === "blocked") printConflicts(plan.conflicts, head);
  else printPlan(plan, outcome);
  if (outcome === "dry-run") printLines(["Dry run: nothing was changed."]);
  printLines(takeBackLines(entry));
  printWarnings([...notices, ...(plan.warnings ?? []), ...missingWarnings(plan)]);
  printLines(leftOutsideSentences(changedOutside));
}

export function undoJson({ outcome, plan, entry, head, notices, changedOutside }: UndoReport): object {
  // A refused undo takes nothing back, and names the entry of its first conflict instead.
  const items = plan.isRefused ? plan.conflicts.slice(0, 1).map(({ item }) => item) : plan.items;
  const ids = items.map(({ id }) => id);
  return {
    outcome,
    undoes: ids[0] ?? null,
    alsoUndoes: ids.slice(1),
    entry: entry ?? null,
    changes: mapped(plan.isRefused ? [] : plan.changes, changeJson),
    conflicts: mapped(plan.conflicts, (conflict) => ({
      file: conflict.file,
      fields: conflict.fields.map(fieldName),
      entry: conflict.by?.id ?? null,
      reason: conflictReason(conflict),
      hint: conflictHint(conflict, head),
    })),
    warnings: [...notices, ...(plan.warnings ?? []), ...missingWarnings(plan)],
    changedOutside,
  };
}
