// The batch command: it checks many calls, and then applies all of them or none.

import { mapped } from "../base/spool.ts";
import { readLine } from "../batch/line.ts";
import type { Request } from "../batch/plan.ts";
import { exitCodeOf, runBatch } from "../batch/run.ts";
import { readBatchLines, type SourceLine } from "../batch/source.ts";
import { readCall } from "../check/call/read-call.ts";
import type { ProjectView } from "../check/project-view.ts";
import { saveWaitingInput } from "../shim/waiting-input.ts";
import { batchJson, printBatch } from "./batch-report.ts";
import { type Invocation, noteUnfinishedBatch, openProject, ownCommand, printJson } from "./command.ts";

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
