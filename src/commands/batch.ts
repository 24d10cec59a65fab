import { applyBatch } from "../batch/apply.ts";
import { planBatch, refusedSteps, type Step } from "../batch/plan.ts";
import { type BatchOutcome, batchJson, printBatch } from "../batch/report.ts";
import { readBatchLines } from "../batch/source.ts";
import { isAuditMode, logVerdict } from "../report/log.ts";
import { dieOf } from "../run/ending.ts";
import { takeTurn } from "../run/turn.ts";
import { isInBatch } from "../run/work-folder.ts";
import { EXIT_BLOCKED, Failure, isFailure } from "../runtime/failure.ts";
import { type Invocation, noteUnfinishedBatch, openWorkplace, printJson } from "./command.ts";

export async function batch({ words: [file = "-"], switches }: Invocation): Promise<number> {
  const lines = await readBatchLines(file);
  const { view, tool } = openWorkplace();
  const [isAudit, isDryRun] = [isAuditMode(process.env), switches.has("dry-run")];
  const plan = (): Step[] => planBatch(lines, view, isAudit);
  const runs = !isDryRun && !isFailure(tool);
  const {
    result: steps,
    lock,
    warnings,
  } = runs
    ? takeTurn(view, "batch", plan, (planned) => refusedSteps(planned, isAudit).length > 0)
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
  if (outcome.applied?.signal) dieOf(outcome.applied.signal);
  if (refused.length > 0) return EXIT_BLOCKED;
  return outcome.applied?.undone ? 1 : 0;
}
