// Says why an undo is refused, and what to do about it.

import { print, STDERR } from "../base/output.ts";
import { clip, listed, shellLine, showName } from "../base/text/message.ts";
import { MOST_REASONS } from "../check/rules/rule.ts";
import type { HistoryItem } from "../history/items.ts";
import { blockMessage, problemLines } from "../report/block.ts";
import { subjectOfFile } from "../report/changes.ts";
import { paintFor } from "../report/paint.ts";
import { recordArguments } from "../report/record-arguments.ts";
import { fieldName } from "../schema/explain.ts";
import type { Conflict } from "../undo/conflict.ts";
import { type Head, wasMadeOn } from "../undo/head.ts";

const FIELDS_NAMED = 5;
const LONGEST_COMMAND = 100;

export function entryAndBranch({ id, branch }: HistoryItem): string {
  return branch ? `entry ${id}, made on branch ${showName(branch)}` : `entry ${id}`;
}

export function conflictReason({ type, file, fields, by, item }: Conflict): string {
  const record = subjectOfFile(file);
  const subject = fields.length > 0 ? `${listed(fields.map(fieldName), FIELDS_NAMED)} of ${record}` : record;
  if (type === "not-held") return `${subject} does not hold the change of ${entryAndBranch(item)}.`;
  if (by) return `${subject} was changed again by entry ${by.id}: ${clip(by.command, LONGEST_COMMAND)}`;
  if (item.id) return `${subject} was changed again, outside the guard, after ${entryAndBranch(item)}.`;
  return `${subject} was changed again, outside the guard.`;
}

export function conflictHint({ type, file, by, item }: Conflict, head: Head): string {
  if (type === "changed-again" && by) return `Take that back first: store-guard undo ${by.id}`;

  const record = recordArguments(file);
  const recover = shellLine(["store-guard", "recover", ...record]);
  if (item.branch && !wasMadeOn(head, item)) {
    const switchAdvice = `To undo it where it was made, first run: ${shellLine(["git", "switch", item.branch])}`;
    const isDeletion = item.changes.some((change) => change.file === file && !change.after);
    if (!isDeletion) return `If the change was wiped, ${recover} brings it back. ${switchAdvice}`;
    return `To create the record here all the same, run store-guard undo ${item.id}. ${switchAdvice}`;
  }

  if (type === "changed-again" && record.length > 0)
    return `Take that back first: ${shellLine(["store-guard", "undo", ...record])}`;
  const advice =
    "To take back an older entry, give its number from store-guard history. If git stash took this change, git stash pop brings it back.";
  const lastWriter = by ? ` The file is as entry ${by.id} left it.` : "";
  return `${advice}${lastWriter} If the change was wiped, run: ${recover}`;
}

/** Prints the first few reasons, and the hint for the first conflict. */
export function printConflicts(conflicts: readonly Conflict[], head: Head): void {
  const [first] = conflicts;
  if (!first) return;
  const hint = `Nothing was changed. ${conflictHint(first, head)}`;
  // The conflicts after the first few are only counted, so their reasons need not be worded.
  const blocks = conflicts.map((conflict, index) => ({
    reason: index < MOST_REASONS ? conflictReason(conflict) : "",
    hint,
  }));
  print(STDERR, blockMessage(problemLines({ blocks, fullListCommand: "store-guard undo --json" }), paintFor(STDERR)));
}
