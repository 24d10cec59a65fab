// The reviews that Forge's orchestrator wants passed before a status. store-cli itself does not check them.

import type { Kind } from "./entities.ts";

/** A task in one of these keeps no sprint open. */
export const CLOSED_TASK_STATUSES = ["committed", "abandoned"];

/** A reviewer sets the status before the summary, so the review that leads into a status is not among its gates. */
export function reviewsBefore(kind: Kind, from: unknown, to: unknown): string[] {
  if (kind === "task" && from === "plan-approved" && to === "implementing") return ["review_plan"];
  if (kind === "task" && to === "approved") return ["code_review", "validation"];
  return (kind === "task" && to === "committed") || (kind === "bug" && to === "fixed")
    ? ["code_review", "validation", "approve"]
    : [];
}
