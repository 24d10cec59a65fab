// Judges many calls and applies them as one transaction.

import { exitBySignal } from "../base/exit.ts";
import { EXIT_BLOCKED, Failure, isFailure, type SetupFailure } from "../base/failure.ts";
import { mapped } from "../base/spool.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { Tool } from "../forge/real-tool.ts";
import { linesWithRecovery } from "../report/block.ts";
import { isAuditMode, logDecisions } from "../report/log.ts";
import { jsonWithRecovery, recoveryHints } from "../report/recover-first.ts";
import { enclosingTool } from "../transaction/nested-call.ts";
import { beginTransaction, type Work } from "../transaction/transaction.ts";
import { type Applied, applyBatch } from "./apply.ts";
import { BatchPlan, type PlanOptions, type Refusal, type Request } from "./plan.ts";

export interface BatchOutcome {
  plan: BatchPlan;
  /** The plan's refusals as they are reported. */
  refusals(): Iterable<Refusal>;
  /** Warnings about the project or the lock. */
  notices: readonly string[];
  /** Absent where nothing was run. */
  applied?: Applied;
  /** The history entry that the batch became. A batch that changed nothing or was rolled back has none. */
  entry?: number;
}

export interface BatchJob extends Omit<Work, "kind">, PlanOptions {
  /** Gives the calls. It may be asked more than once. */
  requests(): Iterable<Request>;
  isDryRun: boolean;
}

/** The lost work of all the refused records is looked for in one search. */
function refusalsOf({ refusals }: BatchPlan, view: ProjectView): () => Iterable<Refusal> {
  const files = new Set<string>();
  for (const { file } of refusals) if (file !== undefined) files.add(file);
  const hints = recoveryHints(view, files);
  return () =>
    mapped(refusals, (refusal) => {
      const hint = hints.get(refusal.file ?? "");
      const cause = hint === undefined ? refusal.cause : "lost work";
      return { ...jsonWithRecovery(refusal, hint), cause, text: linesWithRecovery(refusal.text, hint) };
    });
}

export async function runBatch(job: BatchJob, view: ProjectView, tool: Tool | SetupFailure): Promise<BatchOutcome> {
  const judge = (current: ProjectView): BatchPlan => {
    const plan = new BatchPlan(job.requests(), current, { ...job, lacksTool: isFailure(tool) });
    if (isFailure(tool) && plan.needsTool && !job.isDryRun && !plan.isRefused) throw new Failure(tool.message);
    return plan;
  };
  if (job.isDryRun) {
    const plan = judge(view);
    if (isAuditMode(process.env)) logDecisions(view.project, job.door, plan.logRecords);
    return { plan, refusals: refusalsOf(plan, view), notices: [...view.notices] };
  }
  const { plan, transaction } = beginTransaction(
    view,
    { ...job, kind: "batch", enclosing: enclosingTool(view.project.store) },
    judge,
  );
  const applied = plan.isRefused
    ? undefined
    : await applyBatch(plan, transaction, isFailure(tool) ? undefined : tool, view.project);
  const refusals = refusalsOf(plan, view);
  return { plan, refusals, applied, entry: transaction.entry, notices: [...view.notices, ...transaction.warnings] };
}

/** Ends this process by the signal, if one interrupted the batch. */
export function exitCodeOf({ plan, applied }: BatchOutcome): number {
  if (applied?.signal) exitBySignal(applied.signal);
  if (plan.isRefused) return EXIT_BLOCKED;
  return (applied ? applied.undone : plan.willFail) ? 1 : 0;
}
