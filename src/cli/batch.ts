// The commands batch and set. batch checks many calls, and then applies all of them or none. set changes single fields
// of one record or many, by running as a batch of one request.

import { print, printAll, STDERR, STDOUT } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { counted } from "../base/text/message.ts";
import type { Request } from "../batch/plan.ts";
import { readBatchLines, readLine, type SourceLine } from "../batch/read.ts";
import { type BatchOutcome, exitCodeOf, runBatch } from "../batch/run.ts";
import { readSetWords } from "../batch/set/words.ts";
import { readCall } from "../check/call.ts";
import type { ProjectView } from "../check/project-view.ts";
import { changeText, takeBackLines } from "../report/changes.ts";
import { displayFor } from "../report/display.ts";
import { saveWaitingInput } from "../shim/waiting-input.ts";
import { batchJson, printBatch, printProblems, printUndone } from "./batch-report.ts";
import {
  type Invocation,
  noteUnfinishedBatch,
  openProject,
  ownCommand,
  printJson,
  printLines,
  requireProject,
} from "./command.ts";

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
  const { view, tool } = openProject();
  const isDryRun = switches.has("dry-run");
  if (isDryRun) noteUnfinishedBatch(view);
  saveWaitingInputs(lines, view);
  const requests = (): Iterable<Request> => mapped(lines, ({ line, text }) => ({ line, ...readLine(text) }));
  const outcome = await runBatch(
    {
      door: "batch",
      name: "batch",
      command: ownCommand(),
      requests,
      isDryRun,
      createsOnly: switches.has("create-only"),
      mostShown: isDryRun || switches.has("json") ? Infinity : 0,
    },
    view,
    tool,
  );
  if (switches.has("json")) printJson(batchJson(outcome));
  else printBatch(outcome);
  return exitCodeOf(outcome);
}

/** A real run lists its changes only up to this many records. Beyond that, it only counts them. */
const MOST_SHOWN = 20;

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
  const { view, tool } = openProject();
  requireProject(view);
  const isDryRun = switches.has("dry-run");
  if (isDryRun) noteUnfinishedBatch(view);
  const requests = (): Request[] => [{ line: 0, set: request }];
  const mostShown = isDryRun || switches.has("json") ? Infinity : MOST_SHOWN;
  const outcome = await runBatch(
    { door: "set", name: "set", command: ownCommand(), requests, isDryRun, mostShown },
    view,
    tool,
  );
  const { plan, applied } = outcome;
  const changed = plan.isRefused || applied?.undone ? 0 : plan.changed;
  // A batch's JSON counts its calls. That of set counts records instead.
  if (switches.has("json")) printJson({ matched: plan.matched, changed, ...batchJson(outcome), calls: undefined });
  else printSet(outcome, request.entity, isDryRun);
  return exitCodeOf(outcome);
}
