// Links are the fields in which one record names others, such as a task's sprintId.

import { type JsonObject, valueAt } from "../base/json/value.ts";
import type { EntityWithStatus } from "./entities.ts";

export interface Link {
  from: EntityWithStatus;
  field: string;
  to: EntityWithStatus;
  isList?: true;
}

export const LINKS: readonly Link[] = [
  { from: "sprint", field: "taskIds", to: "task", isList: true },
  { from: "sprint", field: "features", to: "feature", isList: true },
  { from: "sprint", field: "feature_id", to: "feature" },
  { from: "feature", field: "tasks", to: "task", isList: true },
  { from: "feature", field: "sprints", to: "sprint", isList: true },
  { from: "task", field: "sprintId", to: "sprint" },
  { from: "task", field: "dependencies", to: "task", isList: true },
  { from: "task", field: "feature_id", to: "feature" },
];

/**
 * Returns the ids in a field, which may hold one id or a list. An empty string means that no link has been made yet,
 * and a string with a NUL cannot name a file, so both are skipped.
 */
export function linkedIds(record: JsonObject | undefined, field: string): string[] {
  const value = valueAt(record, [field]);
  const items: unknown[] = Array.isArray(value) ? value : [value];
  return items.filter((id): id is string => typeof id === "string" && id !== "" && !id.includes("\0"));
}

/** The ids that a field holds in `record` and not in `other`. */
export function linkedOnlyIn(record: JsonObject | undefined, other: JsonObject | undefined, field: string): string[] {
  const others = new Set(linkedIds(other, field));
  return linkedIds(record, field).filter((id) => !others.has(id));
}
