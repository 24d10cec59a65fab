// The rules on whether work may move on, which also look at the repository's other worktrees.
//
// - `gate`: a status moves on before the work that it waits for is done. That work is a review, a task that this one
//   depends on, or the tasks of a sprint. Forge's workflows check these things, but store-cli does not.
// - `claim`: a call starts work that another session has started already, or reuses the id of a record that another
//   session created. The history says which session set each status.

import { fieldChanges, type JsonObject, objectAt, valueAt } from "../../base/json.ts";
import { listed, quote, shellLine, showName } from "../../base/text.ts";
import { hasStatus, type Kind, linkedIds, recordFile, staysInFolder } from "../../forge/entities.ts";
import {
  CLOSED_TASK_STATUSES,
  CODE_REVIEW,
  freesDependents,
  HALTED_STATUSES,
  isFinished,
  isStartOfWork,
  isTakingUp,
  requiredReviews,
  requiredReviewsBetween,
  reviewsBefore,
  reviewsLeftOut,
  revisionRound,
} from "../../forge/gates.ts";
import { worktreeCount } from "../../git/checkout.ts";
import { type Claims, type ClaimsSource, readClaims, type StatusMove } from "../../history/claims.ts";
import type { ClosingLine } from "../../history/format.ts";
import { type WorktreeHistory, worktreeHistories } from "../../history/git-links.ts";
import { diskSource } from "../../store/source.ts";
import type { StoreView } from "../../store/view.ts";
import { type Change, type Finding, replacedRecord, subjectOf, UNKNOWN } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import { updatedField } from "./transition.ts";

/** A call reads this many tasks at most, so that its cost does not grow with the store. */
const MOST_READ = 1000;
const MOST_NAMED = 5;

interface LinkedTask {
  id: string;
  status: string;
}

/** The tasks that a field names, with their statuses. A missing task is left out: the rule `reference` reports it. */
function linkedTasks(change: Change, field: string, store: StoreView): LinkedTask[] {
  const ids = [...new Set(linkedIds(change.after, field))].slice(0, MOST_READ).filter(staysInFolder);
  return ids.flatMap((id) => {
    const status = store.read(recordFile("task", id)).record?.status;
    return typeof status === "string" && status !== UNKNOWN ? [{ id, status }] : [];
  });
}

function openTasks(change: Change, store: StoreView): Finding[] {
  const open = linkedTasks(change, "taskIds", store).filter(({ status }) => !CLOSED_TASK_STATUSES.includes(status));
  if (open.length === 0) return [];
  const ids = listed(
    open.map(({ id }) => showName(id)),
    MOST_NAMED,
  );
  const reason = `${subjectOf(change)} is completed with tasks still open: ${ids}. Forge's status for that is partially-completed.`;
  return [{ reason }];
}

/** This finding only warns, because Forge's own sprint runner starts a task whose dependency was escalated. */
function openDependencies(change: Change, view: ProjectView): Finding[] {
  // Forge's parallel modes run each task in a worktree of its own, and leave its status there.
  const isDoneElsewhere = (id: string): boolean =>
    otherWorktrees(view).some((other) => freesDependents(statusIn(other, recordFile("task", id), view)));
  const open = linkedTasks(change, "dependencies", view.store)
    .filter(({ id, status }) => id !== change.id?.value && !freesDependents(status) && !isDoneElsewhere(id))
    .map(({ id, status }) => `${showName(id)} is ${showName(status)}`);
  if (open.length === 0) return [];
  const problem = `${subjectOf(change)} depends on work that is not done: ${listed(open, MOST_NAMED)}.`;
  const advice = "Have that finished before this task is implemented, or tell the operator.";
  return [{ reason: `${problem} ${advice}`, onlyWarns: true }];
}

function verdictOf(phase: string, record: JsonObject | undefined): unknown {
  return valueAt(record, ["summaries", phase, "verdict"]);
}

function revisionsAsked(change: Change, reviews: readonly string[]): Finding[] {
  const unmet = reviews.filter((phase) => verdictOf(phase, change.after) === "revision");
  if (unmet.length === 0) return [];
  return [
    {
      reason: `${subjectOf(change)} becomes ${change.after?.status}, but the stored verdict of its ${listed(unmet)} is revision.`,
      code: "revision-asked",
      hint: "Make the revision, and store that review's new summary first.",
    },
  ];
}

/** Whether the project's Forge stores summaries. If its schema is too old to list them, only the record shows that. */
function keepsSummaries(kind: Kind, record: JsonObject | undefined, view: ProjectView): boolean {
  if (Object.keys(objectAt(record, ["summaries"])).length > 0) return true;
  return valueAt(view.schema(kind)?.json, ["properties", "summaries"]) !== undefined;
}

/** Those of `reviews` that the project asks of this record, and of which it has no approving summary. */
function unapproved(
  reviews: readonly string[],
  kind: Kind,
  record: JsonObject | undefined,
  view: ProjectView,
): string[] {
  const lacking = reviews.filter((phase) => verdictOf(phase, record) !== "approved");
  if (lacking.length === 0 || !keepsSummaries(kind, record, view)) return [];
  const leftOut = reviewsLeftOut(kind, record, view.pipelines);
  return lacking.filter((phase) => !leftOut.includes(phase));
}

/** The phases whose approval a finished task or bug lacks, or whose verdict is `revision`. Other records have none. */
export function unmetApprovals(kind: Kind, record: JsonObject, view: ProjectView): string[] {
  if (!isFinished(kind, record.status)) return [];
  const sentBack = reviewsBefore(kind, undefined, record.status).filter(
    (phase) => verdictOf(phase, record) === "revision",
  );
  return [...new Set([...unapproved(requiredReviews(kind), kind, record, view), ...sentBack])];
}

/**
 * Only a missing approval of finished code can block. For an earlier review, a person may have done it without storing a
 * summary, and a later review is still to come.
 */
function missingApprovals(change: Change, view: ProjectView): Finding[] {
  const { kind, before, after } = change;
  const from = before.record?.status;
  const unmet = unapproved(requiredReviewsBetween(kind, from, after?.status), kind, after, view);
  if (unmet.length === 0) return [];
  const verb = kind === "bug" ? "set-bug-summary" : "set-summary";
  const move = `${change.spansSeveralWrites ? "went" : "goes"} ${from} → ${after?.status}`;
  return [
    {
      reason: `${subjectOf(change)} ${move} with no approving summary of its ${listed(unmet)}.`,
      code: "no-approving-summary",
      hint: `If the review took place, store its summary with store-cli ${verb}. If not, have the work reviewed.`,
      onlyWarns: !unmet.includes(CODE_REVIEW),
    },
  ];
}

/** Whether a single write finishes the work. A move that the rule `transition` blocks needs no second finding. */
function finishesWork({ kind, before, after }: Change, view: ProjectView): boolean {
  if (!hasStatus(kind) || !isFinished(kind, after?.status)) return false;
  return (
    view.levels.transition !== "block" ||
    view.machine(kind)?.isLegal(before.record?.status, String(after?.status)) !== false
  );
}

function reviewsPassed(change: Change, view: ProjectView): Finding[] {
  const revisions = revisionsAsked(
    change,
    reviewsBefore(change.kind, change.before.record?.status, change.after?.status),
  );
  if (revisions.length > 0) return revisions;
  return change.spansSeveralWrites || finishesWork(change, view) ? missingApprovals(change, view) : [];
}

export function gate(change: Change, view: ProjectView): Finding[] {
  const { kind, before, after } = change;
  const from = before.record?.status;
  const to = after?.status;
  if (from === undefined || from === to) return [];
  // Between two git versions, the other records in the view may belong to neither, so they are not consulted.
  if (change.spansSeveralWrites) return reviewsPassed(change, view);
  if (kind === "sprint") return to === "completed" ? openTasks(change, view.store) : [];
  const dependencies = kind === "task" && isStartOfWork(from, to) ? openDependencies(change, view) : [];
  return [...reviewsPassed(change, view), ...dependencies];
}

/** One day. After that, a session that takes up the same work is assumed to be resuming it. */
const CLAIM_LASTS_MS = 86_400_000;

const CLAIM_ADVICE = "Take other work, unless it was handed over.";

function isByAnother(entry: ClosingLine, view: ProjectView): boolean {
  return entry.session !== undefined && entry.session !== view.sources.session?.();
}

function anotherSession({ agent, session = "", entry }: ClosingLine): string {
  const names = agent ? [agent, session] : [session];
  return `another session (${names.map(showName).join(" ")}, entry ${entry})`;
}

/**
 * Whether another session has recently made the move that this change makes, in the same round of revision. Work that a
 * review has sent back starts a new round, which any session may take up.
 */
function isRival(move: StatusMove, { after }: Change, view: ProjectView): boolean {
  return (
    move.to === after?.status &&
    move.round === revisionRound(after) &&
    Date.now() - move.by.time < CLAIM_LASTS_MS &&
    isByAnother(move.by, view)
  );
}

/** The call only sets the status that the record has already, and another session in this worktree set it. */
function takenHere(file: string, change: Change, view: ProjectView): Finding[] {
  const stored = replacedRecord(change);
  const setsOnlyStatus =
    updatedField(change) === "status" || (stored !== undefined && fieldChanges(stored, change.after).length === 0);
  const move = setsOnlyStatus ? claimsOn(file, view)?.moves[0] : undefined;
  if (!move || !isRival(move, change, view)) return [];
  const taken = `${anotherSession(move.by)} has already set ${subjectOf(change)} to ${move.to}`;
  return [{ reason: `${taken}, so it may be working on it. ${CLAIM_ADVICE}` }];
}

/**
 * Another session made the same move in another worktree. This only warns, as a team may try a task twice on purpose.
 */
function takenElsewhere(file: string, change: Change, view: ProjectView): Finding[] {
  // Most writes end here, and so do not load the code that finds and reads histories.
  if (worktreeCount(view.project.store) === 1) return [];
  const from = change.before.record?.status;
  for (const other of otherWorktrees(view).filter(({ removedAt }) => removedAt === undefined)) {
    const status = statusIn(other, file, view);
    if (typeof status !== "string" || status === from || HALTED_STATUSES.includes(status)) continue;
    const move = claimsOn(file, view, other)?.moves.find((one) => one.from === from && isRival(one, change, view));
    if (!move) continue;
    const taken = `${anotherSession(move.by)} has already taken up ${subjectOf(change)} in the worktree ${quote(other.worktree)}`;
    return [{ reason: `${taken}, where it is ${showName(status)}. ${CLAIM_ADVICE}`, onlyWarns: true }];
  }
  return [];
}

/** The call gives a new title to a record that another session created, so both may have picked the same id. */
function takenId(file: string, change: Change, view: ProjectView): Finding[] {
  const created = claimsOn(file, view)?.created;
  if (!created || !isByAnother(created, view)) return [];
  const undo = shellLine(["store-guard", "undo", change.kind, String(change.id?.value)]);
  const taken = `${anotherSession(created)} created ${subjectOf(change)} as ${quote(change.before.record?.title)}`;
  return [
    {
      reason: `${taken}, and this retitles it. If it is other work, it needs its own id (${undo} brings the first back).`,
    },
  ];
}

export function claim(change: Change, view: ProjectView): Finding[] {
  const { kind, file, before, after, isFromSet } = change;
  if (!file || !hasStatus(kind) || !before.record || !after) return [];
  const stored = replacedRecord(change);
  const retitles = stored !== undefined && !isFromSet && stored.title !== after.title;
  if (!retitles && !isTakingUp(kind, after.status)) return [];
  if (!view.sources.session?.()) return [];
  if (retitles) return takenId(file, change, view);
  return before.record.status === after.status ? takenHere(file, change, view) : takenElsewhere(file, change, view);
}

/**
 * What has been read of a history: only the claims on one record, which are not kept, or those on all by their files.
 */
type ReadSoFar = "one record" | Map<string, Claims>;

/** For each view, what has been read of each worktree's history. */
const historiesRead = new WeakMap<StoreView, Map<string, ReadSoFar>>();
const worktreesOfView = new WeakMap<StoreView, WorktreeHistory[]>();

/**
 * Which sessions created a record and moved its status. A single call asks about one record, so the first question
 * reads only that record's claims. A batch asks about many, so the second question reads and keeps them all.
 */
function claimsOn(file: string, view: ProjectView, source: ClaimsSource = view.project): Claims | undefined {
  const histories = historiesRead.get(view.store) ?? new Map<string, ReadSoFar>();
  historiesRead.set(view.store, histories);
  const key = source.folder ?? source.store;
  const read = histories.get(key);
  if (read === undefined) {
    histories.set(key, "one record");
    return readClaims(source, file).get(file);
  }
  const all = read === "one record" ? readClaims(source) : read;
  histories.set(key, all);
  return all.get(file);
}

/** The repository's other worktrees, removed ones too. */
function otherWorktrees({ project, store }: ProjectView): WorktreeHistory[] {
  const others = worktreesOfView.get(store) ?? worktreeHistories(project).slice(1);
  worktreesOfView.set(store, others);
  return others;
}

/** The record's status in another worktree. For a removed one, it is the last status that was set there. */
function statusIn(worktree: WorktreeHistory, file: string, view: ProjectView): unknown {
  if (worktree.removedAt !== undefined) return claimsOn(file, view, worktree)?.moves[0]?.to;
  return diskSource(worktree.store).read(file).record?.status;
}
