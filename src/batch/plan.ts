// Checks every call of a batch against the store as the earlier ones would leave it.

import { assumeRun } from "../check/assume.ts";
import { readCall } from "../check/call/read-call.ts";
import { decide, isBlocked, type Verdict } from "../check/decide.ts";
import type { ProjectView } from "../check/project-view.ts";
import { likelyRefusal } from "../report/likely-refusal.ts";
import { readLine } from "./line.ts";
import type { SourceLine } from "./source.ts";

export interface Step {
  line: number;
  argv: readonly string[];
  /** Why the line cannot be read. */
  problem?: string;
  /** Absent for a call that does not write. */
  verdict?: Verdict;
  /** Warnings about the line that come from no rule. */
  notes: string[];
}

function planStep({ line, text }: SourceLine, view: ProjectView, isAudit: boolean): Step {
  const read = readLine(text);
  if (read.problem !== undefined) return { line, argv: [], problem: `cannot be read: ${read.problem}`, notes: [] };
  const call = readCall(read.argv);
  const verdict = call && decide(call, view);
  if (verdict?.change && (isAudit || !isBlocked(verdict))) assumeRun(verdict, view.store);
  return {
    line,
    argv: read.argv,
    verdict,
    notes: [read.warning, likelyRefusal(read.argv, verdict)].flatMap((note) => note || []),
  };
}

export function planBatch(lines: readonly SourceLine[], view: ProjectView, isAudit: boolean): Step[] {
  return lines.map((line) => planStep(line, view, isAudit));
}

/** Audit mode lets a blocked call go on, but nothing can run a line that cannot be read. */
export function refusedSteps(steps: readonly Step[], isAudit: boolean): Step[] {
  return steps.filter(({ problem, verdict }) => problem !== undefined || (!isAudit && verdict && isBlocked(verdict)));
}
