// The undo command: it reads the choice, asks where that is called for, and takes the changes back. It then tells what
// became of the undo, or why it is refused and what to do about that, as text or as JSON.

import { isSameValue } from "../base/json.ts";
import {
  debugFault,
  EXIT_BLOCKED,
  Failure,
  oneOf,
  print,
  printAll,
  printWarnings,
  STDERR,
  STDOUT,
} from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { clip, counted, listed, messageOf, quote, shellLine, showName } from "../base/text.ts";
import { MOST_REASONS } from "../check/change.ts";
import type { ProjectView } from "../check/project-view.ts";
import { ENTITIES } from "../forge/entities.ts";
import { type GitPosition, gitPositionOf } from "../git/reflog.ts";
import { currentAuthor, isAgent } from "../history/author.ts";
import { type HistoryItem, isByAuthor, isMadeOutside, isObservedEdit } from "../history/items.ts";
import { blockMessage, problemLines } from "../report/block.ts";
import {
  changeJson,
  changesText,
  recordArguments,
  subjectOfFile,
  subjectsOfFiles,
  takeBackLines,
} from "../report/changes.ts";
import { displayFor, paintFor } from "../report/display.ts";
import { itemHeading } from "../report/history.ts";
import { fieldName } from "../schema/explain.ts";
import type { FileChange } from "../store/source.ts";
import {
  applyFileChanges,
  applyPrepared,
  cleanUpBeforePlanning,
  type Prepared,
  prepare,
} from "../transaction/apply.ts";
import type { Work } from "../transaction/transaction.ts";
import { unfinishedOrigin } from "../transaction/unfinished.ts";
import { NothingByAuthor } from "../undo/choose.ts";
import type { UndoConflict, UndoPlan } from "../undo/effects.ts";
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
  printLines,
  printNotices,
  requireRecording,
  requireYes,
} from "./command.ts";

function choiceOf({ words: [first, id], switches, values }: Invocation): UndoChoice {
  const filter = filterOf(values);
  const namesAuthor = isAgent(filter);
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
  const takesAnothersWork = items.some((item) => !isByAuthor(item, caller));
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
    printNotices(view);
    if (!(error instanceof NothingByAuthor)) throw error;
    throw new Failure([error.message, ...leftOutsideSentences(filesLeftOutside(view, choice))].join(" "));
  });
  const changedOutside = filesLeftOutside(view, choice);
  const { branch } = gitPositionOf(view.project.store);
  const report = { ...result, changedOutside, branch, notices: [...view.notices] };
  if (switches.has("json")) printJson(undoJson(report));
  else printUndo(report);
  return result.outcome === "blocked" ? EXIT_BLOCKED : 0;
}

const FIELDS_NAMED = 5;
const LONGEST_COMMAND = 100;

function entryAndBranch({ id, branch }: HistoryItem): string {
  return branch ? `entry ${id}, made on branch ${showName(branch)}` : `entry ${id}`;
}

function conflictReason({ type, file, fields, by, item }: UndoConflict): string {
  const record = subjectOfFile(file);
  const subject = fields.length > 0 ? `${listed(fields.map(fieldName), FIELDS_NAMED)} of ${record}` : record;
  if (type === "not-held") return `${subject} does not hold the change of ${entryAndBranch(item)}.`;
  if (by) return `${subject} was changed again by entry ${by.id}: ${clip(by.command, LONGEST_COMMAND)}`;
  if (item.id) return `${subject} was changed again, outside the guard, after ${entryAndBranch(item)}.`;
  return `${subject} was changed again, outside the guard.`;
}

function conflictHint({ type, file, by, item }: UndoConflict, branch: GitPosition["branch"]): string {
  if (type === "changed-again" && by) return `Take that back first: store-guard undo ${by.id}`;

  const record = recordArguments(file);
  const recover = shellLine(["store-guard", "recover", ...record]);
  if (item.branch && item.branch !== branch) {
    const switchAdvice = `To undo it where it was made, first run: ${shellLine(["git", "switch", item.branch])}`;
    const isDeletion = item.changes.some((change) => change.file === file && !change.after);
    if (!isDeletion) return `If the change was wiped, ${recover} brings it back. ${switchAdvice}`;
    return `To create the record here all the same, run store-guard undo ${item.id}. ${switchAdvice}`;
  }

  if (type === "changed-again" && record.length > 0)
    return `Take that back first: ${shellLine(["store-guard", "undo", ...record])}`;
  const advice =
    "To take back an older entry, give its number from store-guard history. If git stash took this change, git stash pop brings it back.";
  const lastWriter = by ? ` The file is as entry ${by.id} left it.` : "";
  return `${advice}${lastWriter} If the change was wiped, run: ${recover}`;
}

/** Prints the first few reasons, and the hint for the first conflict. */
function printConflicts(conflicts: readonly UndoConflict[], branch: GitPosition["branch"]): void {
  const [first] = conflicts;
  if (!first) return;
  const hint = `Nothing was changed. ${conflictHint(first, branch)}`;
  // The conflicts after the first few are only counted, so their reasons need not be worded.
  const blocks = conflicts.map((conflict, index) => ({
    reason: index < MOST_REASONS ? conflictReason(conflict) : "",
    hint,
  }));
  print(STDERR, blockMessage(problemLines({ blocks, fullListCommand: "store-guard undo --json" }), paintFor(STDERR)));
}

const FILES_SHOWN = 20;
const ENTRIES_SHOWN = 10;

export interface UndoResult {
  outcome: "undone" | "dry-run" | "blocked";
  plan: UndoPlan;
  /** The undo's own entry, where it made one. */
  entry?: number;
}

export interface UndoReport extends UndoResult {
  /** The branch that is checked out. */
  branch: GitPosition["branch"];
  /** Warnings about the project, the lock or the history. */
  notices: readonly string[];
  /** For --session and --agent, the files that were changed outside the guard since the session began. */
  changedOutside?: readonly string[];
}

/** A warning for each of the first few changes that the files do not hold. */
function missingWarnings({ isRefused, missing }: UndoPlan): string[] {
  if (isRefused) return [];
  const warnings = missing
    .slice(0, ENTRIES_SHOWN)
    .map(
      ({ file, item }) =>
        `${subjectOfFile(file)} does not hold the change of ${entryAndBranch(item)}, so that was not undone.`,
    );
  if (missing.length > ENTRIES_SHOWN)
    warnings.push(`${counted(missing.length - ENTRIES_SHOWN, "more change")} not undone for that reason.`);
  return warnings;
}

/** The sentence that names the records whose outside changes stay. The list is empty where there are no such records. */
function leftOutsideSentences(files: readonly string[] = []): string[] {
  if (files.length === 0) return [];
  const records = subjectsOfFiles(files, FILES_SHOWN);
  return [`These records were changed outside the guard, by an unknown author, and those changes stay: ${records}.`];
}

/** Lists what is taken back, and the files that change. Only a dry run lists every file. */
function printPlan({ items, changes, undoes }: UndoPlan, occasion: "question" | "dry-run" | "undone"): void {
  const display = displayFor(STDOUT);
  const isDone = occasion === "undone";
  if (items.length === 0)
    printLines([`${isDone ? "Took" : "Would take"} back what an interrupted command had written, and nothing else.`]);

  const verb = isDone ? "Undid" : "Would undo";
  const partlyUndone = new Set(undoes.filter(({ file }) => file).map(({ entry }) => entry));
  for (const item of items.slice(0, ENTRIES_SHOWN)) {
    const isPart = item.id !== null && partlyUndone.has(item.id);
    if (isMadeOutside(item)) printLines([`${verb} what an editor, a script or git changed outside the guard:`]);
    else print(STDOUT, itemHeading(item, display, isPart ? `${verb} part of ` : `${verb} `));
  }
  if (items.length > ENTRIES_SHOWN)
    printLines([`and ${items.length - ENTRIES_SHOWN} more, ${items.length} entries in all`]);

  printAll(STDOUT, changesText(changes, display, occasion === "dry-run" ? Infinity : FILES_SHOWN));
  if (changes.length > 0 || items.length === 0) return;
  const effect = items.some(({ settled, fileCount }) => settled && fileCount === 0)
    ? "but what was dismissed is listed again"
    : "as these changes cancel out";
  printLines([`    No file changes, ${effect}.`]);
}

function printUndo({ outcome, plan, entry, branch, notices, changedOutside }: UndoReport): void {
  if (outcome === "blocked") printConflicts(plan.conflicts, branch);
  else printPlan(plan, outcome);
  if (outcome === "dry-run") printLines(["Dry run: nothing was changed."]);
  printLines(takeBackLines(entry));
  printWarnings([...notices, ...(plan.warnings ?? []), ...missingWarnings(plan)]);
  printLines(leftOutsideSentences(changedOutside));
}

function undoJson({ outcome, plan, entry, branch, notices, changedOutside }: UndoReport): object {
  // A refused undo takes nothing back, and names the entry of its first conflict instead.
  const items = plan.isRefused ? plan.conflicts.slice(0, 1).map(({ item }) => item) : plan.items;
  const ids = items.map(({ id }) => id);
  return {
    outcome,
    undoes: ids[0] ?? null,
    alsoUndoes: ids.slice(1),
    entry: entry ?? null,
    changes: mapped(plan.isRefused ? [] : plan.changes, changeJson),
    conflicts: mapped(plan.conflicts, (conflict) => ({
      file: conflict.file,
      fields: conflict.fields.map(fieldName),
      entry: conflict.by?.id ?? null,
      reason: conflictReason(conflict),
      hint: conflictHint(conflict, branch),
    })),
    warnings: [...notices, ...(plan.warnings ?? []), ...missingWarnings(plan)],
    changedOutside,
  };
}
