import { applyBatch } from "../batch/apply.ts";
import { planBatch, refusedSteps, type Step } from "../batch/plan.ts";
import { type BatchOutcome, batchJson, printBatch } from "../batch/report.ts";
import { readBatchLines } from "../batch/source.ts";
import { isAuditMode, logVerdict } from "../report/log.ts";
import { dieOf } from "../run/ending.ts";
import { takeTurn } from "../run/turn.ts";
import { EXIT_BLOCKED, Failure, isFailure } from "../runtime/failure.ts";
import { type Invocation, openWorkplace, printJson } from "./command.ts";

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

  const refused = refusedSteps(steps, isAudit);
  const outcome: BatchOutcome = { steps, refused, isAudit, notices: [...view.notices, ...warnings] };
  if (refused.length === 0 && !isDryRun && isFailure(tool)) throw new Failure(tool.message);
  for (const { verdict } of refused.length > 0 && !isAudit ? refused : steps) {
    if (verdict && (isAudit || !isDryRun)) logVerdict({ project: view.project, door: "batch", isAudit }, verdict);
  }
  if (refused.length === 0 && runs) outcome.applied = await applyBatch(steps, view, tool, lock);
  lock?.release();

  if (switches.has("json")) printJson(batchJson(outcome));
  else printBatch(outcome);
  if (outcome.applied?.signal) dieOf(outcome.applied.signal);
  if (refused.length > 0) return EXIT_BLOCKED;
  return outcome.applied?.undone ? 1 : 0;
}
