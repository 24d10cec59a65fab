import { EXIT_BLOCKED, Failure, isFailure } from "../base/failure.ts";
import { applyBatch } from "../batch/apply.ts";
import { planBatch, refusedSteps, type Step } from "../batch/plan.ts";
import { type BatchOutcome, batchJson, printBatch } from "../batch/report.ts";
import { readBatchLines } from "../batch/source.ts";
import { exitBySignal } from "../guard/ending.ts";
import { withLock } from "../guard/with-lock.ts";
import { isAuditMode, logVerdict } from "../report/log.ts";
import { isInBatch } from "../store/work-folder.ts";
import { type Invocation, noteUnfinishedBatch, openProject, printJson } from "./command.ts";

export async function batch({ words: [file = "-"], switches }: Invocation): Promise<number> {
  const lines = await readBatchLines(file);
  const { view, tool } = openProject();
  const [isAudit, isDryRun] = [isAuditMode(process.env), switches.has("dry-run")];
  const plan = (): Step[] => planBatch(lines, view, isAudit);
  const runs = !isDryRun && !isFailure(tool);
  const {
    result: steps,
    lock,
    warnings,
  } = runs
    ? withLock(view, "batch", plan, (planned) => refusedSteps(planned, isAudit).length > 0)
    : { result: plan(), lock: undefined, warnings: [] };

  if (!runs) noteUnfinishedBatch(view);
  else if (lock && isInBatch(view.project.store)) throw new Failure(warnings.join(" "));

  const refused = refusedSteps(steps, isAudit);
  const outcome: BatchOutcome = { steps, refused, isAudit, notices: [...view.notices, ...warnings] };
  if (refused.length === 0 && !isDryRun && isFailure(tool)) throw new Failure(tool.message);
  if (refused.length === 0 && runs) outcome.applied = await applyBatch(steps, view, tool, lock);
  lock?.release();

  // An override counts only once it has landed.
  const hasLanded = outcome.applied !== undefined && !outcome.applied.undone;
  for (const { verdict } of isAudit || hasLanded ? steps : isDryRun ? [] : refused) {
    if (verdict) logVerdict({ project: view.project, door: "batch", isAudit }, verdict);
  }

  if (switches.has("json")) printJson(batchJson(outcome));
  else printBatch(outcome);
  if (outcome.applied?.signal) exitBySignal(outcome.applied.signal);
  if (refused.length > 0) return EXIT_BLOCKED;
  return outcome.applied?.undone ? 1 : 0;
}
