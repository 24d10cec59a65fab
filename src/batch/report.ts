// Tells what became of a batch, as text or as JSON.

import { print, STDERR, STDOUT } from "../base/output.ts";
import { toLines } from "../base/text/escape.ts";
import { counted } from "../base/text/phrases.ts";
import { TOOL_NAME } from "../forge/real-tool.ts";
import { describeEnding } from "../guard/ending.ts";
import { describeUndone } from "../guard/with-lock.ts";
import { type Line, problemLines, renderLines, shellSpeller, warningLines } from "../report/block.ts";
import { describeEffect } from "../report/effect.ts";
import { paintFor } from "../report/paint.ts";
import { verdictJson } from "../report/verdict-json.ts";
import type { Applied } from "./apply.ts";
import type { Step } from "./plan.ts";

export interface BatchOutcome {
  steps: readonly Step[];
  refused: readonly Step[];
  /** Warnings about the project or the lock. */
  notices: readonly string[];
  isAudit: boolean;
  /** Absent where nothing was run. */
  applied?: Applied;
}

function atLine({ line }: Step, lines: readonly Line[]): Line[] {
  return lines.map(([label, text]) => [
    label,
    label === "reason" || label === "warning" ? `line ${line}: ${text}` : text,
  ]);
}

function effectsOf(steps: readonly Step[]): { line: number; change: string }[] {
  return steps.flatMap(({ line, verdict }) => {
    const change = verdict && describeEffect(verdict);
    return change ? [{ line, change }] : [];
  });
}

function printRefusals({ refused }: BatchOutcome): void {
  const [paint, spell] = [paintFor(STDERR), shellSpeller(() => TOOL_NAME)];
  print(STDERR, renderLines([["block", "true"]], paint));
  for (const step of refused) {
    const lines: Line[] = step.verdict ? problemLines(step.verdict, spell) : [["reason", step.problem ?? ""]];
    print(STDERR, `${renderLines(atLine(step, lines), paint)}\n`);
  }
}

function printWarnings({ steps, notices, isAudit }: BatchOutcome): void {
  const lines = isAudit
    ? []
    : steps.flatMap((step) => atLine(step, warningLines(step.verdict?.warnings ?? [], step.notes)));
  print(STDERR, renderLines([...lines, ...warningLines([], notices)], paintFor(STDERR)));
}

function printApplied({ outputs, failedAt, signal, undone }: Applied, steps: readonly Step[]): void {
  for (const { stdout, stderr } of outputs) {
    print(STDOUT, stdout);
    print(STDERR, stderr);
  }
  if (!undone) {
    print(
      STDOUT,
      `Applied ${counted(steps.length, "call")}, with ${counted(effectsOf(steps).length, "change")} to the store.\n`,
    );
    return;
  }
  const said = failedAt
    ? failedAt.stderr
        .trimEnd()
        .split("\n")
        .map((line) => `  ${line}`)
    : [];
  const cause = failedAt
    ? `line ${failedAt.line}: store-cli failed (${describeEnding(failedAt)}):`
    : `Interrupted by ${signal}.`;
  print(STDERR, toLines([cause, ...said, `The batch was undone: ${describeUndone(undone)}.`]));
}

export function printBatch(outcome: BatchOutcome): void {
  const { steps, refused, applied } = outcome;
  if (refused.length > 0) printRefusals(outcome);
  printWarnings(outcome);
  if (refused.length > 0)
    print(STDERR, `Refused ${refused.length} of ${counted(steps.length, "call")}. Nothing was changed.\n`);
  else if (applied) printApplied(applied, steps);
  else {
    const effects = effectsOf(steps).map(({ line, change }) => `line ${line}: ${change}`);
    const total = `Dry run: ${counted(steps.length, "call")} would make ${counted(effects.length, "change")}. Nothing was changed.`;
    print(STDOUT, toLines([...effects, total]));
  }
}

function outcomeName({ refused, applied }: BatchOutcome): string {
  if (refused.length > 0) return "blocked";
  if (!applied) return "dry-run";
  return applied.signal ? "interrupted" : applied.failedAt ? "failed" : "applied";
}

export function batchJson(outcome: BatchOutcome): object {
  const { steps, refused, notices, applied } = outcome;
  return {
    outcome: outcomeName(outcome),
    calls: steps.length,
    changes: refused.length > 0 || applied?.undone ? [] : effectsOf(steps),
    blocked: refused.map(({ line, problem, verdict }) => {
      const { reasons, fix } = verdictJson(verdict);
      return { line, reasons: problem ? [{ rule: "unreadable", reason: problem }] : reasons, fix };
    }),
    warnings: [
      ...steps.flatMap(({ line, verdict, notes }) =>
        [...verdictJson(verdict).warnings, ...notes.map((reason) => ({ reason }))].map((warning) => ({
          line,
          ...warning,
        })),
      ),
      ...notices.map((reason) => ({ reason })),
    ],
    outputs: applied?.outputs.map(({ line, stdout, stderr }) => ({ line, stdout, stderr })) ?? [],
    failure: applied?.failedAt ?? null,
    undone: applied?.undone ?? null,
  };
}
