// The commands batch and set, and their reports as text or JSON. batch checks many calls, and then applies all of them
// or none. set changes single fields of one record or many, by running as a batch of one request.

import { describeEnding, print, printAll, STDERR, STDOUT } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { counted, toLines } from "../base/text.ts";
import type { Effect, Request } from "../batch/plan.ts";
import { readBatchLines, readLine, type SourceLine } from "../batch/read.ts";
import { type Applied, type BatchOutcome, exitCodeOf, runBatch } from "../batch/run.ts";
import { readSetWords } from "../batch/set.ts";
import { readCall } from "../check/call.ts";
import type { ProjectView } from "../check/project-view.ts";
import { blockMessage, type Line, renderLines, warningLines } from "../report/block.ts";
import { type CallMessage, type CallMessages, manyCallsText, NO_MESSAGES } from "../report/causes.ts";
import { changeText, describeUndone, fieldLine, takeBackLines, type Undone, undoAdvice } from "../report/changes.ts";
import { type Display, displayFor, paintFor } from "../report/display.ts";
import { isAuditMode } from "../report/log.ts";
import { saveWaitingInput } from "../shim/waiting-input.ts";
import {
  type Invocation,
  noteUnfinishedBatch,
  type OpenProject,
  openProject,
  ownCommand,
  printJson,
  printLines,
  requireProject,
} from "./command.ts";

/** A real run of set lists its changes only up to this many records. Beyond that, it only counts them. */
const MOST_SHOWN = 20;

function runRequests(
  name: "batch" | "set",
  requests: () => Iterable<Request>,
  switches: ReadonlySet<string>,
  { view, tool }: OpenProject,
): Promise<BatchOutcome> {
  const isDryRun = switches.has("dry-run");
  if (isDryRun) noteUnfinishedBatch(view);
  const mostShown = isDryRun || switches.has("json") ? Infinity : MOST_SHOWN;
  const createsOnly = switches.has("create-only");
  return runBatch({ door: name, name, command: ownCommand(), requests, isDryRun, createsOnly, mostShown }, view, tool);
}

/** A call may name a pipe as its summary's file. That is read first, so that no input is waited for under the lock. */
function saveWaitingInputs(lines: Iterable<SourceLine>, view: ProjectView): void {
  for (const { text } of lines) {
    // Only the verbs that set a summary read a file, so the other lines need not be parsed here.
    if (!text.includes("-summary")) continue;
    const parsed = readLine(text);
    const call = parsed.problem === undefined ? readCall(parsed.argv) : undefined;
    if (call) saveWaitingInput(call, view);
  }
}

export async function batch({ words: [file = "-"], switches }: Invocation): Promise<number> {
  const lines = await readBatchLines(file);
  const opened = openProject();
  saveWaitingInputs(lines, opened.view);
  const requests = (): Iterable<Request> => mapped(lines, ({ line, text }) => ({ line, ...readLine(text) }));
  const outcome = await runRequests("batch", requests, switches, opened);
  if (switches.has("json")) printJson(batchJson(outcome));
  else printBatch(outcome);
  return exitCodeOf(outcome);
}

function printSet(outcome: BatchOutcome, entity: string, isDryRun: boolean): void {
  const { plan, applied } = outcome;
  const matched = `Matched ${counted(plan.matched, entity)}`;
  printProblems(outcome);
  if (plan.isRefused)
    print(STDERR, `${matched}; refused ${counted(plan.refusals.length, "change")}. Nothing was changed.\n`);
  else if (applied?.undone) printUndone(applied, applied.undone);
  else {
    const display = displayFor(STDOUT);
    const isShown = isDryRun || plan.effects.length <= MOST_SHOWN;
    printAll(
      STDOUT,
      mapped(isShown ? plan.effects : [], ({ file = "", fields }) =>
        changeText({ file, action: "update", fields }, display),
      ),
    );
    printLines([
      isDryRun
        ? `Dry run: ${matched.toLowerCase()}; would change ${plan.changed}. Nothing was changed.`
        : `${matched}; changed ${plan.changed}.`,
      ...takeBackLines(outcome.entry),
    ]);
  }
}

export async function set({ argv, switches }: Invocation): Promise<number> {
  const request = readSetWords(argv, ["dry-run", "json"]);
  const opened = openProject();
  requireProject(opened.view);
  const outcome = await runRequests("set", () => [{ line: 0, set: request }], switches, opened);
  const { plan, applied } = outcome;
  const changed = plan.isRefused || applied?.undone ? 0 : plan.changed;
  // A batch's JSON counts its calls. That of set counts records instead.
  if (switches.has("json")) printJson({ matched: plan.matched, changed, ...batchJson(outcome), calls: undefined });
  else printSet(outcome, request.entity, switches.has("dry-run"));
  return exitCodeOf(outcome);
}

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
function printProblems({ plan, refusals, notices }: BatchOutcome): void {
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
function printUndone(applied: Applied, undone: Undone): void {
  const rollback = `The batch was undone: ${describeUndone(undone)}.${undoAdvice(undone)}`;
  print(STDERR, toLines([...failureLines(applied), rollback]));
}

/** What one line of a dry run would do. A creation, a deletion and a move of the status need no list of fields. */
function effectText({ line, change, fields, isCreationOrDeletion }: Effect, display: Display): string {
  const isOnlyMove = fields.length === 1 && fields[0]?.field === "status";
  const shownFields = isOnlyMove || isCreationOrDeletion ? [] : fields;
  return toLines([`line ${line}: ${change}`]) + shownFields.map((field) => fieldLine("    ", field, display)).join("");
}

function printBatch(outcome: BatchOutcome): void {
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

function batchJson(outcome: BatchOutcome): object {
  const { plan, applied } = outcome;
  return {
    outcome: outcomeName(outcome),
    entry: outcome.entry ?? null,
    calls: plan.calls,
    changes:
      plan.isRefused || applied?.undone
        ? []
        : mapped(plan.effects, ({ line, change, file, fields }) => ({ line, change, file, fields })),
    blocked: mapped(outcome.refusals(), ({ line, reasons, fix, example }) => ({ line, reasons, fix, example })),
    warnings: allWarnings(outcome),
    outputs: mapped(applied?.outputs ?? [], ({ line, stdout, stderr }) => ({ line, stdout, stderr })),
    failure: failureJson(outcome),
    undone: applied?.undone ? { ...applied.undone, isUndoable: undefined } : null,
  };
}
