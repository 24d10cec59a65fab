// Tells what became of a batch, as text or as JSON.

import { describeEnding, print, printAll, STDERR, STDOUT } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { counted, toLines } from "../base/text/message.ts";
import type { Effect } from "../batch/plan.ts";
import type { Applied, BatchOutcome } from "../batch/run.ts";
import { blockMessage, type Line, renderLines, warningLines } from "../report/block.ts";
import { type CallMessage, type CallMessages, manyCallsText, NO_MESSAGES } from "../report/causes.ts";
import { fieldLine, takeBackLines } from "../report/changes.ts";
import { type Display, displayFor, paintFor } from "../report/display.ts";
import { isAuditMode } from "../report/log.ts";
import { describeUndone, type Undone, undoAdvice } from "../report/undone.ts";

/** Starts each reason and warning with the number of its line in the batch. The number 0 stands for no line. */
function atLine(line: number, lines: readonly Line[]): Line[] {
  return lines.map(([label, text]) => [
    label,
    line > 0 && (label === "reason" || label === "warning") ? `line ${line}: ${text}` : text,
  ]);
}

/** A `set` from the command line has no line, and its refusals name their records. */
function messageAt(line: number, lines: readonly Line[], cause: string): CallMessage {
  const place = line > 0 ? `line ${line}` : lines.find(([label]) => label === "record")?.[1];
  return { lines: atLine(line, lines), cause, place };
}

/** Prints the blocks and the warnings, on stderr. */
export function printProblems({ plan, refusals, notices }: BatchOutcome): void {
  const paint = paintFor(STDERR);
  const blocks: CallMessages = {
    count: plan.refusals.length,
    read: () => mapped(refusals(), ({ line, text, cause }) => messageAt(line, text, cause)),
  };
  const warnings: CallMessages = {
    count: plan.warnings.length,
    read: () => mapped(plan.warnings, ({ line, reason, cause }) => messageAt(line, [["warning", reason]], cause)),
  };
  if (plan.isRefused) print(STDERR, blockMessage([], paint));
  print(STDERR, manyCallsText(blocks, isAuditMode(process.env) ? NO_MESSAGES : warnings, "\n", paint));
  print(STDERR, renderLines(warningLines([], notices), paint));
}

function failureLines({ failedAt, signal }: Applied): string[] {
  if (!failedAt) return [`Interrupted by ${signal}.`];
  const place = failedAt.line > 0 ? `line ${failedAt.line}: ` : "";
  const toolLines = failedAt.stderr.trimEnd().split("\n");
  return [`${place}store-cli failed (${describeEnding(failedAt)}):`, ...toolLines.map((line) => `  ${line}`)];
}

/** Says why a batch stopped halfway, and what its rollback did. */
export function printUndone(applied: Applied, undone: Undone): void {
  const rollback = `The batch was undone: ${describeUndone(undone)}.${undoAdvice(undone)}`;
  print(STDERR, toLines([...failureLines(applied), rollback]));
}

/** What one line of a dry run would do. A creation, a deletion and a move of the status need no list of fields. */
function effectText({ line, change, fields, isCreationOrDeletion }: Effect, display: Display): string {
  const isOnlyMove = fields.length === 1 && fields[0]?.field === "status";
  const shownFields = isOnlyMove || isCreationOrDeletion ? [] : fields;
  return toLines([`line ${line}: ${change}`]) + shownFields.map((field) => fieldLine("    ", field, display)).join("");
}

function effectJson({ line, change, file, fields }: Effect): object {
  return { line, change, file, fields };
}

export function printBatch(outcome: BatchOutcome): void {
  const { plan, applied } = outcome;
  const calls = counted(plan.calls, "call");
  const changes = counted(plan.effects.length, "change");
  const display = displayFor(STDOUT);
  printProblems(outcome);
  if (plan.isRefused) print(STDERR, `Refused ${plan.refusals.length} of ${calls}. Nothing was changed.\n`);
  else if (applied?.undone) printUndone(applied, applied.undone);
  else if (applied) {
    for (const { stdout, stderr } of applied.outputs) {
      print(STDOUT, stdout);
      print(STDERR, stderr);
    }
    print(STDOUT, toLines([`Applied ${calls}, with ${changes} to the store.`, ...takeBackLines(outcome.entry)]));
  } else {
    printAll(
      STDOUT,
      mapped(plan.effects, (effect) => effectText(effect, display)),
    );
    const result = plan.willFail
      ? `store-cli would refuse line ${plan.willFail.line}, and the batch would be undone`
      : `${calls} would make ${changes}`;
    print(STDOUT, `Dry run: ${result}. Nothing was changed.\n`);
  }
}

function outcomeName({ plan, applied }: BatchOutcome): string {
  if (plan.isRefused) return "blocked";
  if (!applied) return plan.willFail ? "failed" : "dry-run";
  if (applied.signal) return "interrupted";
  return applied.failedAt ? "failed" : "applied";
}

function* allWarnings({ plan, notices }: BatchOutcome): Generator<{ reason: string }> {
  // `cause` only serves to group the text report, and is no part of the JSON.
  yield* mapped(plan.warnings, (warning) => ({ ...warning, cause: undefined }));
  for (const reason of notices) yield { reason };
}

/** The call on which store-cli failed, or in a dry run the one on which it would. */
function failureJson({ plan: { willFail, isRefused }, applied }: BatchOutcome): object | null {
  if (applied) return applied.failedAt ?? null;
  if (!willFail || isRefused) return null;
  return { line: willFail.line, exitCode: 1, stdout: "", stderr: willFail.reason };
}

export function batchJson(outcome: BatchOutcome): object {
  const { plan, applied } = outcome;
  return {
    outcome: outcomeName(outcome),
    entry: outcome.entry ?? null,
    calls: plan.calls,
    changes: plan.isRefused || applied?.undone ? [] : mapped(plan.effects, effectJson),
    blocked: mapped(outcome.refusals(), ({ line, reasons, fix, example }) => ({ line, reasons, fix, example })),
    warnings: allWarnings(outcome),
    outputs: mapped(applied?.outputs ?? [], ({ line, stdout, stderr }) => ({ line, stdout, stderr })),
    failure: failureJson(outcome),
    undone: applied?.undone ? { ...applied.undone, isUndoable: undefined } : null,
  };
}
