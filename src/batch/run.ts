// Runs a batch, which is many calls that land together or not at all. `store-guard set` is run as a batch too.
//
// source.ts and line.ts read the batch's file into requests. Under the lock, plan.ts judges all of them. If none is
// blocked, apply.ts runs them in one transaction, which becomes one entry in the history.

import { EXIT_BLOCKED, exitBySignal, Failure, isFailure, type SetupFailure } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { Tool } from "../forge/real-tool.ts";
import { jsonWithRecovery, recoveryHints } from "../lost/recover-first.ts";
import { linesWithRecovery } from "../report/block.ts";
import { isAuditMode, logDecisions } from "../report/log.ts";
import { enclosingTool } from "../transaction/nested-call.ts";
import { beginTransaction, type Work } from "../transaction/transaction.ts";
import { type Applied, applyBatch } from "./apply.ts";
import { BatchPlan, type PlanOptions, type Refusal, type Request } from "./plan.ts";

export interface BatchOutcome {
  plan: BatchPlan;
  /** The plan's refusals, each with a hint to `recover` if its record has lost work. */
  refusals(): Iterable<Refusal>;
  /** Warnings about the project or the lock. */
  notices: readonly string[];
  /** Absent for a dry run and for a batch that was blocked. */
  applied?: Applied;
  /** The history entry that the batch became. A batch that changed nothing or was rolled back has none. */
  entry?: number;
}

export interface BatchJob extends Omit<Work, "kind">, PlanOptions {
  /** Gives the calls. It must be repeatable, because a batch may be judged both before and after the lock is taken. */
  requests(): Iterable<Request>;
  isDryRun: boolean;
}

/** Adds a hint to each refusal whose record has lost work. The search for lost work is slow, so it runs only once. */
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
    const plan = new BatchPlan(current.withFullListings(), { ...job, lacksTool: isFailure(tool) });
    for (const request of job.requests()) plan.add(request);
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
  const realTool = isFailure(tool) ? undefined : tool;
  const applied = plan.isRefused ? undefined : await applyBatch(plan, transaction, realTool, view.project);
  const refusals = refusalsOf(plan, view);
  return { plan, refusals, applied, entry: transaction.entry, notices: [...view.notices, ...transaction.warnings] };
}

/** The exit code for a batch. If a signal interrupted the batch, this ends the process with that signal instead. */
export function exitCodeOf({ plan, applied }: BatchOutcome): number {
  if (applied?.signal) exitBySignal(applied.signal);
  if (plan.isRefused) return EXIT_BLOCKED;
  // A dry run fails if the real run would.
  const hasFailed = applied ? applied.undone !== undefined : plan.willFail !== undefined;
  return hasFailed ? 1 : 0;
}
