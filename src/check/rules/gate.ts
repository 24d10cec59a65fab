// The rule `gate`: a status moves on before the work that it waits for is done. That work is a review, a task that this
// one depends on, or the tasks of a sprint. Forge's workflows check these things, but store-cli does not.

import { type JsonObject, objectAt, valueAt } from "../../base/json/value.ts";
import { listed, showName } from "../../base/text/message.ts";
import { hasStatus, type Kind, recordFile, staysInFolder } from "../../forge/entities.ts";
import {
  CLOSED_TASK_STATUSES,
  CODE_REVIEW,
  freesDependents,
  isFinished,
  isStartOfWork,
  requiredReviews,
  requiredReviewsBetween,
  reviewsBefore,
  reviewsLeftOut,
} from "../../forge/gates.ts";
import { linkedIds } from "../../forge/links.ts";
import type { StoreView } from "../../store/view.ts";
import { type Change, UNKNOWN } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import { type Finding, subjectOf } from "./rule.ts";
import { otherWorktrees, statusIn } from "./work-done.ts";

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
