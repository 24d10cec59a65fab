// The set command: it changes single fields of one record or many, by running as a batch of one request.

import { print, printAll, STDERR, STDOUT } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { counted } from "../base/text/message.ts";
import type { Request } from "../batch/plan.ts";
import { type BatchOutcome, exitCodeOf, runBatch } from "../batch/run.ts";
import { readSetWords } from "../batch/set/words.ts";
import { changeText, takeBackLines } from "../report/changes.ts";
import { displayFor } from "../report/display.ts";
import { batchJson, printProblems, printUndone } from "./batch-report.ts";
import {
  type Invocation,
  noteUnfinishedBatch,
  openProject,
  ownCommand,
  printJson,
  printLines,
  requireProject,
} from "./command.ts";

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
