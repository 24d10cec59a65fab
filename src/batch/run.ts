// Judges many calls and applies them as one transaction.

import { EXIT_BLOCKED, Failure, isFailure, type SetupFailure } from "../base/failure.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { Tool } from "../forge/real-tool.ts";
import { exitBySignal } from "../guard/exit.ts";
import type { Work } from "../guard/transaction.ts";
import { Transaction } from "../guard/transaction.ts";
import { isAuditMode } from "../report/log.ts";
import type { Applied } from "./apply.ts";
import { applyBatch } from "./apply.ts";
import type { PlanOptions, Request } from "./plan.ts";
import { BatchPlan } from "./plan.ts";

export interface BatchOutcome {
  plan: BatchPlan;
  /** Warnings about the project or the lock. */
  notices: readonly string[];
  /** Absent where nothing was run. */
  applied?: Applied;
}

export interface BatchJob extends Omit<Work, "scope">, PlanOptions {
  /** Gives the calls. It may be asked more than once. */
  requests(): Iterable<Request>;
  isDryRun: boolean;
}

export async function runBatch(job: BatchJob, view: ProjectView, tool: Tool | SetupFailure): Promise<BatchOutcome> {
  const judge = (current: ProjectView): BatchPlan => new BatchPlan(job.requests(), current, job);
  if (job.isDryRun && !isAuditMode(process.env)) return { plan: judge(view), notices: [...view.notices] };
  const batch = new Transaction(view, { ...job, scope: job.isDryRun || isFailure(tool) ? "none" : "batch" }, judge);
  const { plan, warnings } = batch;
  let applied: Applied | undefined;
  if (!plan.isRefused && !job.isDryRun) {
    if (isFailure(tool)) throw new Failure(tool.message);
    applied = await applyBatch(batch, tool, view.project);
  }
  return { plan, applied, notices: [...view.notices, ...warnings] };
}

/** Ends this process by the signal, if one interrupted the batch. */
export function exitCodeOf({ plan, applied }: BatchOutcome): number {
  if (applied?.signal) exitBySignal(applied.signal);
  if (plan.isRefused) return EXIT_BLOCKED;
  return (applied ? applied.undone : plan.willFail) ? 1 : 0;
}
