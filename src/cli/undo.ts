import { EXIT_BLOCKED, Failure } from "../base/failure.ts";
import { print, printAll, printWarnings, STDERR, STDOUT } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { clip, quote } from "../base/text/escape.ts";
import { listed } from "../base/text/phrases.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import { oneOf } from "../base/text/words.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import type { ProjectView } from "../check/project-view.ts";
import { MOST_REASONS } from "../check/rules/rule.ts";
import { ENTITIES, placeOf } from "../forge/entities.ts";
import { blockMessage, problemLines } from "../report/block.ts";
import { changeJson, changesText, subjectOfFile } from "../report/changes.ts";
import { momentHeading } from "../report/history.ts";
import { paintFor } from "../report/paint.ts";
import { fieldName } from "../schema/explain.ts";
import { isInBatch } from "../store/work-folder.ts";
import { applyFileChanges } from "../transaction/apply-changes.ts";
import { type Choice, planUndo, type UndoPlan } from "../undo/plan.ts";
import type { Conflict } from "../undo/reverse.ts";
import {
  type Invocation,
  noteUnfinishedBatch,
  openProject,
  ownCommand,
  printJson,
  printLines,
  requireProject,
} from "./command.ts";

const FILES_SHOWN = 20;

function choiceOf([first, id]: readonly string[]): Choice {
  if (first === undefined) return {};
  if (id !== undefined) return { entity: oneOf("entity", first, ENTITIES), id };
  if (/^\d+$/.test(first)) return { entry: Number(first) };
  throw new Failure(
    `${quote(first)} is not an entry's number. Give one from store-guard history, or an entity and an id.`,
  );
}

function conflictProblem({ file, fields, by }: Conflict): { reason: string; hint: string } {
  const place = placeOf(file);
  const what =
    fields.length > 0 ? `${listed(fields.map(fieldName), 5)} of ${subjectOfFile(file)}` : subjectOfFile(file);
  if (by)
    return {
      reason: `${what} was changed again by entry ${by.id}: ${clip(by.command, 100)}`,
      hint: `Take that back first: store-guard undo ${by.id}`,
    };
  const entity = ENTITIES.find((one) => one === place?.kind);
  const hint =
    entity && place?.id
      ? `Take that back first: ${shellLine(["store-guard", "undo", entity, place.id])}`
      : "See store-guard history.";
  return { reason: `${what} was changed again, outside the guard.`, hint };
}

function printConflicts(conflicts: readonly Conflict[]): void {
  const problems = conflicts.slice(0, MOST_REASONS).map(conflictProblem);
  const blocks = conflicts.map((_, at) => ({
    reason: problems[at]?.reason ?? "",
    hint: `Nothing was changed. ${problems[0]?.hint}`,
  }));
  print(STDERR, blockMessage(problemLines({ blocks, restAt: "store-guard undo --json" }), paintFor(STDERR)));
}

function printUndo({ moment, changes }: UndoPlan, isDryRun: boolean): void {
  if (!moment) {
    printLines([`${isDryRun ? "Would take" : "Took"} back the unfinished change, and nothing else.`]);
    return;
  }
  const paint = paintFor(STDOUT);
  print(
    STDOUT,
    `${isDryRun ? "Would undo" : "Undid"}${moment.self.file && moment.id ? " part of" : ""} ${momentHeading(moment, paint)}`,
  );
  printAll(STDOUT, changesText(changes, paint, isDryRun ? Infinity : FILES_SHOWN));
  if (changes.length === 0) printLines(["    Its files were already as before."]);
  if (isDryRun) printLines(["Dry run: nothing was changed."]);
}

function carryOut(view: ProjectView, choice: Choice): { plan: UndoPlan; entry?: number } {
  if (!view.config.keepsHistory)
    throw new Failure(`${GUARD_CONFIG} turns the history off, and an undo must be recorded.`);
  return applyFileChanges(view, { door: "undo", name: "undo", command: ownCommand() }, (_, hasRolledBack) =>
    planUndo(view, choice, hasRolledBack),
  );
}

export function undo({ words, switches }: Invocation): number {
  const [choice, isDryRun] = [choiceOf(words), switches.has("dry-run")];
  const { view } = openProject();
  requireProject(view);
  if (isDryRun) noteUnfinishedBatch(view);
  const { plan, entry = null } = isDryRun
    ? { plan: planUndo(view, choice, isInBatch(view.project.store)) }
    : carryOut(view, choice);
  const { isRefused, moment, changes, conflicts } = plan;
  if (switches.has("json")) {
    printJson({
      outcome: isRefused ? "blocked" : isDryRun ? "dry-run" : "undone",
      undoes: moment?.id ?? null,
      entry,
      changes: mapped(isRefused ? [] : changes, changeJson),
      conflicts: mapped(conflicts, (conflict) => ({
        file: conflict.file,
        fields: conflict.fields.map(fieldName),
        entry: conflict.by?.id ?? null,
        reason: conflictProblem(conflict).reason,
      })),
      warnings: view.notices,
    });
  } else {
    if (isRefused) printConflicts(conflicts);
    else printUndo(plan, isDryRun);
    printWarnings([...view.notices]);
  }
  return isRefused ? EXIT_BLOCKED : 0;
}
