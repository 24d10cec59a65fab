import { EXIT_BLOCKED, Failure } from "../base/failure.ts";
import { isSameValue } from "../base/json/value.ts";
import { printWarnings } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { quote } from "../base/text/escape.ts";
import { oneOf } from "../base/text/words.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import type { ProjectView } from "../check/project-view.ts";
import { ENTITIES } from "../forge/entities.ts";
import { currentAuthor } from "../history/author.ts";
import { isByAuthor } from "../history/filter.ts";
import { changeJson } from "../report/changes.ts";
import { takeBackLines } from "../report/take-back.ts";
import { fieldName } from "../schema/explain.ts";
import type { FileChange } from "../store/file-change.ts";
import { applyFileChanges } from "../transaction/apply-changes.ts";
import { type Choice, currentBranch, foreseeUndo, planUndo, type UndoPlan } from "../undo/plan.ts";
import { filterOf } from "./arguments.ts";
import {
  type Invocation,
  noteUnfinishedBatch,
  openProject,
  ownCommand,
  printJson,
  printLines,
  requireHistory,
} from "./command.ts";
import { mayAsk, requireYes } from "./confirm.ts";
import { conflictProblem, missingWarnings, printConflicts, printUndo } from "./undo-report.ts";

function choiceOf({ words: [first, id], switches, values }: Invocation): Choice {
  const filter = filterOf(values);
  const isByWho = filter.agent !== undefined || filter.session !== undefined;
  if ([first !== undefined, isByWho, switches.has("outside")].filter(Boolean).length > 1)
    throw new Failure("choose one of an entry, a record, --session or --agent, and --outside.");
  if (isByWho || switches.has("outside")) return { type: isByWho ? "author" : "outside", filter };
  if (filter.since !== undefined || filter.branch !== undefined)
    throw new Failure("--since and --branch go with --session, --agent or --outside.");
  if (first === undefined) return { type: "newest" };
  if (id !== undefined) return { type: "record", entity: oneOf("entity", first, ENTITIES), id };
  if (/^\d+$/.test(first)) return { type: "entry", entry: Number(first) };
  throw new Failure(
    `${quote(first)} is not an entry's number. Give one from store-guard history, or an entity and an id.`,
  );
}

function needsAsking({ isRefused, items, undoes }: UndoPlan): boolean {
  const caller = currentAuthor(process.env);
  const isAnothers = items.some(({ agent, session }) => !isByAuthor({ agent, session }, caller));
  return !isRefused && (isAnothers || new Set(undoes.map(({ entry }) => entry)).size > 1);
}

/** Returns the changes that the user agreed to, if there was anything to ask. No lock is held meanwhile. */
async function askFirst(view: ProjectView, choice: Choice): Promise<FileChange[] | undefined> {
  const plan = foreseeUndo(view, choice);
  if (!needsAsking(plan)) return undefined;
  printUndo(plan, false, false);
  await requireYes("Take this back?");
  return plan.changes;
}

function carryOut(
  view: ProjectView,
  choice: Choice,
  agreed: FileChange[] | undefined,
): { plan: UndoPlan; entry?: number } {
  if (!view.config.keepsHistory)
    throw new Failure(`${GUARD_CONFIG} turns the history off, and an undo must be recorded.`);
  return applyFileChanges(view, { door: "undo", name: "undo", command: ownCommand() }, (_, hasRolledBack) => {
    const plan = planUndo(view, choice, hasRolledBack);
    if (agreed && plan.items.length > 0 && !plan.isRefused && !isSameValue(plan.changes, agreed))
      throw new Failure("the store changed while you were asked, so nothing was undone. Run this again.");
    return plan;
  });
}

export async function undo(invocation: Invocation): Promise<number> {
  const { switches } = invocation;
  const [choice, isDryRun] = [choiceOf(invocation), switches.has("dry-run")];
  const { view } = openProject();
  requireHistory(view);
  if (isDryRun) noteUnfinishedBatch(view);
  const agreed = mayAsk(switches) ? await askFirst(view, choice) : undefined;
  const { plan, entry = null } = isDryRun ? { plan: foreseeUndo(view, choice) } : carryOut(view, choice, agreed);
  const { isRefused, items, changes, conflicts } = plan;
  const here = currentBranch(view.project);
  const warnings = [...view.notices, ...(isRefused ? [] : missingWarnings(plan))];
  if (switches.has("json")) {
    const [undoes = null, ...alsoUndoes] = (isRefused ? conflicts.slice(0, 1).map(({ item }) => item) : items).map(
      ({ id }) => id,
    );
    printJson({
      outcome: isRefused ? "blocked" : isDryRun ? "dry-run" : "undone",
      undoes,
      alsoUndoes,
      entry,
      changes: mapped(isRefused ? [] : changes, changeJson),
      conflicts: mapped(conflicts, (conflict) => ({
        file: conflict.file,
        fields: conflict.fields.map(fieldName),
        entry: conflict.by?.id ?? null,
        ...conflictProblem(conflict, here),
      })),
      warnings,
    });
  } else {
    if (isRefused) printConflicts(conflicts, here);
    else printUndo(plan, !isDryRun, isDryRun);
    if (isDryRun && !isRefused) printLines(["Dry run: nothing was changed."]);
    printLines(takeBackLines(entry ?? undefined));
    printWarnings(warnings);
  }
  return isRefused ? EXIT_BLOCKED : 0;
}
