// Gates are the conditions that Forge's orchestrator checks before a phase of work, such as an approved review
// of the plan before implementation. store-cli itself does not check them.

import path from "node:path";
import { type JsonObject, keepEntries, objectAt, objectFrom, stringAt, valueAt } from "../base/json.ts";
import { readTextIfFile } from "../base/paths.ts";
import type { Kind } from "./entities.ts";
import { CONFIG_FILE, type Project } from "./project.ts";

/** A sprint can be completed once each of its tasks has one of these statuses. */
export const CLOSED_TASK_STATUSES = ["committed", "abandoned"];

/** Nobody is working on a record that has one of these statuses. */
export const HALTED_STATUSES = ["blocked", "escalated", "abandoned"];

/**
 * Whether a session that sets this status starts to work on the record. Any other status reports a result, and the
 * session of a later phase may rightly set it again.
 */
export function isTakingUp(kind: Kind, status: unknown): boolean {
  if (kind === "task") return status === "planned" || status === "implementing";
  return kind === "bug" && (status === "triaged" || status === "in-progress");
}

/**
 * Whether a task's planning or implementation begins with this move. Going back to either after a review does not
 * count.
 */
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

/**
 * Identifies a record's round of revision, by the summaries whose verdict is `revision`. The result changes whenever a
 * review sends the work back, and is meant only for comparing.
 */
export function revisionRound(record: JsonObject | undefined): string {
  const summaries = objectAt(record, ["summaries"]);
  return JSON.stringify(keepEntries(summaries, (_, summary) => valueAt(summary, ["verdict"]) === "revision"));
}

/**
 * Lists the reviews that must not be asking for a revision when this move is made.
 *
 * The review that makes the move is not among them. A reviewer sets the status first and the summary second, so at that
 * point its stored verdict is still that of the round before.
 */
export function reviewsBefore(kind: Kind, from: unknown, to: unknown): string[] {
  if (kind === "task" && from === "plan-approved" && to === "implementing") return ["review_plan"];
  if (kind === "task" && to === "approved") return ["code_review", "validation"];
  return isFinished(kind, to) ? ["code_review", "validation", "approve"] : [];
}

/** A review that a task cannot pass without an approving summary. Validation and final approval need no summary. */
interface RequiredReview {
  phase: string;
  /** The review's name in a pipeline of Forge's config. */
  role: string;
  /** The first status that a task may reach only with this review's approval. */
  neededFor: string;
}

export const CODE_REVIEW = "code_review";

const REQUIRED_REVIEWS: readonly RequiredReview[] = [
  { phase: "review_plan", role: "review-plan", neededFor: "implementing" },
  { phase: CODE_REVIEW, role: "review-code", neededFor: "approved" },
];

/**
 * A task's statuses, from least to most advanced. A status that asks for a revision is placed before the review that
 * the task must pass again.
 */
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

/** The required reviews that lie between two statuses, which may be several steps apart. */
export function requiredReviewsBetween(kind: Kind, from: unknown, to: unknown): string[] {
  if (kind !== "task") return isFinished(kind, to) && !isFinished(kind, from) ? requiredReviews(kind) : [];
  const start = TASK_PROGRESS.indexOf(from);
  if (start < 0) return [];
  const reached = TASK_PROGRESS.slice(start + 1, TASK_PROGRESS.indexOf(to) + 1);
  return REQUIRED_REVIEWS.filter(({ neededFor }) => reached.includes(neededFor)).map(({ phase }) => phase);
}

/**
 * Whether the work on a record with this status is reported as finished. Only older versions of Forge have `verified`,
 * which follows `fixed`.
 */
export function isFinished(kind: Kind, status: unknown): boolean {
  if (kind === "task") return status === "approved" || status === "committed";
  return kind === "bug" && (status === "fixed" || status === "verified");
}

/** The reviews that finished work must have passed. A bug's plan needs none, as Forge's short path for bugs has no plan. */
export function requiredReviews(kind: Kind): string[] {
  return kind === "task" ? REQUIRED_REVIEWS.map(({ phase }) => phase) : [CODE_REVIEW];
}

/** The required reviews that the record's pipeline leaves out. `pipelines` are those that the project's config defines. */
export function reviewsLeftOut(kind: Kind, record: JsonObject | undefined, pipelines: JsonObject): string[] {
  const pipeline = kind === "bug" ? "bug" : stringAt(record, ["pipeline"]) || "default";
  const phases = valueAt(pipelines, [pipeline, "phases"]);
  if (!Array.isArray(phases)) return [];
  const roles = phases.map((phase) => stringAt(phase, ["role"]));
  return REQUIRED_REVIEWS.filter(({ role }) => !roles.includes(role)).map(({ phase }) => phase);
}

export function readPipelines(project: Project): JsonObject {
  return objectAt(objectFrom(readTextIfFile(path.resolve(project.base, CONFIG_FILE))), ["pipelines"]);
}
