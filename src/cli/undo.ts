// The undo command: it reads the choice, asks where that is called for, takes the changes back and reports.

import { isSameValue } from "../base/json/value.ts";
import { debugFault, EXIT_BLOCKED, Failure, printWarnings } from "../base/output.ts";
import { messageOf, quote } from "../base/text/message.ts";
import { oneOf } from "../base/text/words.ts";
import type { ProjectView } from "../check/project-view.ts";
import { ENTITIES } from "../forge/entities.ts";
import { currentAuthor } from "../history/author.ts";
import { isByAuthor, isMadeOutside, isObservedEdit } from "../history/items.ts";
import type { FileChange } from "../store/file-change.ts";
import {
  applyFileChanges,
  applyPrepared,
  cleanUpBeforePlanning,
  type Prepared,
  prepare,
} from "../transaction/apply-changes.ts";
import type { Work } from "../transaction/transaction.ts";
import { unfinishedOrigin } from "../transaction/unfinished.ts";
import { NothingByAuthor } from "../undo/choose.ts";
import { currentHead, type UndoPlan } from "../undo/effects.ts";
import { changedOutsideSince } from "../undo/outside.ts";
import { foreseeUndo, planIfOutside, planUndo, type UndoChoice } from "../undo/plan.ts";
import {
  filterOf,
  type Invocation,
  mayAsk,
  noteUnfinishedBatch,
  openHistory,
  ownCommand,
  printJson,
  requireRecording,
  requireYes,
} from "./command.ts";
import { leftOutsideSentences, printPlan, printUndo, type UndoResult, undoJson } from "./undo-report.ts";

function choiceOf({ words: [first, id], switches, values }: Invocation): UndoChoice {
  const filter = filterOf(values);
  const namesAuthor = filter.agent !== undefined || filter.session !== undefined;
  const choicesGiven = [first !== undefined, namesAuthor, switches.has("outside")].filter(Boolean).length;
  if (choicesGiven > 1)
    throw new Failure(
      "say what to undo in only one way: by entry, by record, by --session or --agent, or with --outside.",
    );
  if (namesAuthor) return { type: "author", filter };
  if (switches.has("outside")) return { type: "outside", filter };
  if (filter.since !== undefined || filter.branch !== undefined)
    throw new Failure("--since and --branch go with --session, --agent or --outside.");
  if (first === undefined) return { type: "newest" };
  if (id !== undefined) return { type: "record", entity: oneOf("entity", first, ENTITIES), id };
  if (/^\d+$/.test(first)) return { type: "entry", entry: Number(first) };
  throw new Failure(
    `${quote(first)} is not an entry's number. Give one from store-guard history, or an entity and an id.`,
  );
}

/** A person is asked before an undo takes back a change made outside, an agent's work, or several entries. */
function needsAsking({ isRefused, items, undoes }: UndoPlan): boolean {
  if (isRefused) return false;
  const caller = currentAuthor(process.env);
  const takesAnothersWork = items.some(({ agent, session }) => !isByAuthor({ agent, session }, caller));
  const takesSeveralEntries = new Set(undoes.map(({ entry }) => entry)).size > 1;
  return items.some(isMadeOutside) || items.some(isObservedEdit) || takesAnothersWork || takesSeveralEntries;
}

/** Returns the changes that the user agreed to, or undefined where there was no need to ask. */
async function askFirst(plan: UndoPlan): Promise<FileChange[] | undefined> {
  if (!needsAsking(plan)) return undefined;
  printPlan(plan, "question");
  await requireYes("Take this back?");
  return plan.changes;
}

function undoWork(): Omit<Work, "kind"> {
  return { door: "undo", name: "undo", command: ownCommand() };
}

/**
 * An undo of entries is planned anew under the lock, since no lock was held while the user was asked.
 * An undo of what happened outside comes `prepared`, and is planned anew only if another writer has come in between.
 */
function carryOut(
  view: ProjectView,
  choice: UndoChoice,
  prepared: Prepared<UndoPlan> | undefined,
  agreedChanges: FileChange[] | undefined,
): UndoResult {
  requireRecording(view, "an undo");
  const planAnew = (hasRolledBack: boolean): UndoPlan => {
    const plan = planUndo(view, choice, hasRolledBack);
    const willWrite = plan.items.length > 0 && !plan.isRefused;
    if (willWrite && agreedChanges && !isSameValue(plan.changes, agreedChanges))
      throw new Failure("the store changed while the question was open, so nothing was undone. Run this again.");
    return plan;
  };
  const work = undoWork();
  const { plan, entry } = prepared
    ? applyPrepared(view, work, prepared, () => planAnew(false))
    : applyFileChanges(view, work, (_, hasRolledBack) => planAnew(hasRolledBack));
  return { outcome: plan.isRefused ? "blocked" : "undone", plan, entry };
}

/** Returns undefined for an undo of entries. */
function prepareIfOutside(view: ProjectView, choice: UndoChoice): Prepared<UndoPlan> | undefined {
  const prepared = prepare(view.project.store, () => planIfOutside(view, choice));
  return prepared.plan && { ...prepared, plan: prepared.plan };
}

async function runUndo(view: ProjectView, choice: UndoChoice, switches: ReadonlySet<string>): Promise<UndoResult> {
  if (switches.has("dry-run")) {
    noteUnfinishedBatch(view);
    const plan = foreseeUndo(view, choice);
    return { outcome: plan.isRefused ? "blocked" : "dry-run", plan };
  }
  // A bare undo only rolls a killed writer back, unless that writer was this same command, which is being run again.
  if (choice.type !== "newest" || unfinishedOrigin(view.project.store)?.command === ownCommand())
    cleanUpBeforePlanning(view, undoWork());
  const prepared = prepareIfOutside(view, choice);
  const agreedChanges = mayAsk(switches) ? await askFirst(prepared?.plan ?? foreseeUndo(view, choice)) : undefined;
  return carryOut(view, choice, prepared, agreedChanges);
}

/**
 * An undo by --session or --agent leaves outside changes alone, and names their files. The undo is over when they are
 * looked for, so a fault here must not report it as failed.
 */
function filesLeftOutside(view: ProjectView, choice: UndoChoice): string[] | undefined {
  if (choice.type !== "author") return undefined;
  try {
    return changedOutsideSince(view, choice.filter);
  } catch (error) {
    debugFault(error);
    view.notices.add(`cannot tell which records were changed outside the guard: ${messageOf(error)}`);
    return undefined;
  }
}

export async function undo(invocation: Invocation): Promise<number> {
  const { switches } = invocation;
  const choice = choiceOf(invocation);
  const view = openHistory();
  const result = await runUndo(view, choice, switches).catch((error) => {
    printWarnings([...view.notices]);
    if (!(error instanceof NothingByAuthor)) throw error;
    throw new Failure([error.message, ...leftOutsideSentences(filesLeftOutside(view, choice))].join(" "));
  });
  const changedOutside = filesLeftOutside(view, choice);
  const report = { ...result, changedOutside, head: currentHead(view.project), notices: [...view.notices] };
  if (switches.has("json")) printJson(undoJson(report));
  else printUndo(report);
  return result.outcome === "blocked" ? EXIT_BLOCKED : 0;
}
