// The order in which Forge's orchestrator wants work done and reviewed. store-cli itself does not check it.

import path from "node:path";
import { type JsonObject, keepEntries, objectAt, objectFrom, stringAt, valueAt } from "../base/json/value.ts";
import { readTextIfFile } from "../base/text/decode.ts";
import type { Kind } from "./entities.ts";
import { CONFIG_FILE, type Project } from "./project.ts";

/** A task in one of these keeps no sprint open. */
export const CLOSED_TASK_STATUSES = ["committed", "abandoned"];

/** Nobody works on a record in one of these. */
export const HALTED_STATUSES = ["blocked", "escalated", "abandoned"];

/** Setting one of these takes up a record's work. Any other status reports a result, which a later phase may repeat. */
export function isTakingUp(kind: Kind, status: unknown): boolean {
  if (kind === "task") return status === "planned" || status === "implementing";
  return kind === "bug" && (status === "triaged" || status === "in-progress");
}

/** Whether a task's planning or its implementation begins with this move. A round of revision begins neither. */
export function isStartOfWork(from: unknown, to: unknown): boolean {
  return (from === "draft" && to === "planned") || (from === "plan-approved" && to === "implementing");
}

/**
 * Whether the tasks that depend on one with this status need not wait. Forge sets `committed` only after its git
 * commit, so a checkout that has the task's code may still show it as `approved`.
 */
export function freesDependents(status: unknown): boolean {
  return status === "approved" || CLOSED_TASK_STATUSES.includes(status as string);
}

/** Differs between two versions of a record where a review has sent the work back in between. */
export function revisionRound(record: JsonObject | undefined): string {
  const summaries = objectAt(record, ["summaries"]);
  return JSON.stringify(keepEntries(summaries, (_, summary) => valueAt(summary, ["verdict"]) === "revision"));
}

/** A reviewer sets the status before the summary, so the review that leads into a status is not among its gates. */
export function reviewsBefore(kind: Kind, from: unknown, to: unknown): string[] {
  if (kind === "task" && from === "plan-approved" && to === "implementing") return ["review_plan"];
  if (kind === "task" && to === "approved") return ["code_review", "validation"];
  return (kind === "task" && to === "committed") || (kind === "bug" && to === "fixed")
    ? ["code_review", "validation", "approve"]
    : [];
}

/** A review that a task cannot pass without an approving summary. Those of validation and approval are optional. */
interface RequiredReview {
  phase: string;
  /** Its name in a pipeline of Forge's config. */
  role: string;
  /** The first status that needs its summary. */
  neededFor: string;
}

const REQUIRED_REVIEWS: readonly RequiredReview[] = [
  { phase: "review_plan", role: "review-plan", neededFor: "implementing" },
  { phase: "code_review", role: "review-code", neededFor: "approved" },
];

/** A task's statuses in order. One that asks for a revision stands before the review that the task must pass again. */
const TASK_PROGRESS: readonly unknown[] = [
  "draft",
  "plan-revision-required",
  "planned",
  "plan-approved",
  "implementing",
  "code-revision-required",
  "implemented",
  "review-approved",
  "approved",
  "committed",
];

/** The required reviews that lie between two statuses of a task, which may be several steps apart. */
export function requiredReviewsBetween(from: unknown, to: unknown): string[] {
  const start = TASK_PROGRESS.indexOf(from);
  if (start < 0) return [];
  const reached = TASK_PROGRESS.slice(start + 1, TASK_PROGRESS.indexOf(to) + 1);
  return REQUIRED_REVIEWS.filter(({ neededFor }) => reached.includes(neededFor)).map(({ phase }) => phase);
}

/** The required reviews that the task's pipeline leaves out. A project may define pipelines of its own in its config. */
export function reviewsLeftOut(task: JsonObject | undefined, project: Project): string[] {
  const config = objectFrom(readTextIfFile(path.resolve(project.base, CONFIG_FILE)));
  const phases = valueAt(config, ["pipelines", stringAt(task, ["pipeline"]) || "default", "phases"]);
  if (!Array.isArray(phases)) return [];
  const roles = phases.map((phase) => stringAt(phase, ["role"]));
  return REQUIRED_REVIEWS.filter(({ role }) => !roles.includes(role)).map(({ phase }) => phase);
}
