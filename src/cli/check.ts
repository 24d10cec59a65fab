// The check command: it says whether a store-cli call would be blocked, and does not run it.

import { EXIT_BLOCKED, isTerminal, print, STDERR } from "../base/output.ts";
import { readCall } from "../check/call.ts";
import { decide, toolRefusal, type Verdict } from "../check/decide.ts";
import { isBlocked } from "../check/judge.ts";
import { isToolName, TOOL_NAME } from "../forge/project.ts";
import { jsonWithRecovery, recoveryHint } from "../lost/recover-first.ts";
import { shellSpeller, verdictMessage } from "../report/block.ts";
import { paintFor } from "../report/display.ts";
import { describeEffect, verdictJson } from "../report/verdict.ts";
import { type Invocation, noteUnfinishedBatch, openProject, printJson, printLines } from "./command.ts";

function whyAllowed(verdict: Verdict | undefined): string {
  if (!verdict) return "not a writing call that the guard knows";
  if (verdict.lookupFailed) return "the record cannot be read, so store-cli decides (lookup-failed)";
  return describeEffect(verdict) ?? "it changes nothing";
}

export function check({ words, switches }: Invocation): number {
  const { view } = openProject();
  noteUnfinishedBatch(view);
  const argv = isToolName(words[0] ?? "") ? words.slice(1) : words;
  const call = readCall(argv);
  const verdict = call && decide(call, view);
  const isBlock = verdict !== undefined && isBlocked(verdict);
  const refusal = isBlock ? undefined : toolRefusal(argv, verdict, view);
  if (refusal) view.notices.add(refusal);
  const recovery = recoveryHint(view, verdict);
  if (switches.has("json"))
    printJson({ ...jsonWithRecovery(verdictJson(verdict), recovery), notices: [...view.notices] });
  else {
    const spell = shellSpeller(() => TOOL_NAME);
    const options = { offersForce: isTerminal(STDERR) && !view.sources.isForAgent(), recovery };
    print(STDERR, verdictMessage(verdict, spell, view.notices, paintFor(STDERR), options));
    if (!isBlock) printLines([`allowed: ${whyAllowed(verdict)}`]);
  }
  return isBlock ? EXIT_BLOCKED : 0;
}
