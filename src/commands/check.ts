import { readCall } from "../call/read-call.ts";
import { isToolName, TOOL_NAME } from "../forge/real-tool.ts";
import { renderLines, shellSpeller, verdictLines } from "../report/block.ts";
import { describeEffect } from "../report/effect.ts";
import { paintFor } from "../report/paint.ts";
import { verdictJson } from "../report/verdict-json.ts";
import { EXIT_BLOCKED } from "../runtime/failure.ts";
import { isTerminal, print, STDERR } from "../runtime/output.ts";
import { decide, isBlocked, type Verdict } from "../verdict/decide.ts";
import { type Invocation, openWorkplace, printJson, printLines } from "./command.ts";

function whyAllowed(verdict: Verdict | undefined): string {
  if (!verdict) return "not a writing call that the guard knows";
  if (verdict.lookupFailed) return "the record cannot be read, so store-cli decides (lookup-failed)";
  return describeEffect(verdict) ?? "it changes nothing";
}

export function check({ words, switches }: Invocation): number {
  const { view } = openWorkplace();
  const call = readCall(isToolName(words[0] ?? "") ? words.slice(1) : words);
  const verdict = call && decide(call, view);
  const blocks = verdict !== undefined && isBlocked(verdict);
  if (switches.has("json")) printJson({ ...verdictJson(verdict), notices: [...view.notices] });
  else {
    const lines = verdict
      ? verdictLines(
          verdict,
          shellSpeller(() => TOOL_NAME),
          view.notices,
          isTerminal(STDERR),
        )
      : [];
    print(STDERR, renderLines(lines, paintFor(STDERR)));
    if (!blocks) printLines([`allowed: ${whyAllowed(verdict)}`]);
  }
  return blocks ? EXIT_BLOCKED : 0;
}
