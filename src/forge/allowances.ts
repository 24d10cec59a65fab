// What Forge itself writes although its schemas forbid it. Blocking any of this would stop its own workflows.

import { isObject, type JsonObject, keepEntries, objectAt, stringsAt } from "../base/json/value.ts";
import { type Kind, SUMMARY_PHASES } from "./entities.ts";

/** May be null even where they are required. */
export const NULLABLE_FIELDS = [
  "sprintId",
  "taskId",
  "endTimestamp",
  "durationMinutes",
  "feature_id",
  "description",
  "completedAt",
  "resolvedAt",
];

/** What `set-summary` takes in `files_changed`, which no schema file has. */
export const FILES_CHANGED = { mostItems: 100, longestItem: 300 };

/** Statuses outside the schema that `update-status` sets and `write` refuses. */
export function unlistedStatuses(kind: Kind): string[] {
  return kind === "bug" ? ["escalated", "abandoned"] : [];
}

/** Widens one object of a schema, in place, for the phases and fields that `set-summary` stores. */
export function widenSchemaNode(node: JsonObject): void {
  const fields = objectAt(node, ["properties"]);
  if (fields.objective && fields.verdict) fields.files_changed ??= { type: "array", items: { type: "string" } };
  const phases = objectAt(fields, ["summaries", "properties"]);
  if (phases.plan) for (const phase of SUMMARY_PHASES) phases[phase] ??= phases.plan;
}

/** The record as Forge reads it, where a null stands for a field left out. */
export function withoutNulls(record: JsonObject, schema: JsonObject): JsonObject {
  const declared = objectAt(schema, ["properties"]);
  const isClosed = schema.additionalProperties === false;
  const kept = keepEntries(record, (key, value) => value !== null || (isClosed && !Object.hasOwn(declared, key)));
  if (!isObject(kept.summaries)) return kept;
  const summaries = Object.entries(kept.summaries).map(([phase, summary]) => [
    phase,
    isObject(summary) ? keepEntries(summary, (_, value) => value !== null) : summary,
  ]);
  return { ...kept, summaries: Object.fromEntries(summaries) };
}

export function listedStatuses(schema: JsonObject | undefined): string[] {
  return stringsAt(schema, ["properties", "status", "enum"]);
}

/** The spellings that Forge takes. Unlike RFC 3339, they include an offset without a colon. */
const SPELLING = /^(\d{4})-(\d\d)-(\d\d)T(\d\d):[0-5]\d:(?:[0-5]\d|60)(?:\.\d{1,9})?(?:Z|[+-](\d\d):?[0-5]\d)$/;

/** Also consults the calendar, which Forge does not. */
export function isDateTime(text: string): boolean {
  const [, year = Number.NaN, month = 0, day, hour = 0, offset] = SPELLING.exec(text)?.map(Number) ?? [];
  const date = new Date(Date.UTC(year, month - 1, day));
  return date.getUTCMonth() === month - 1 && date.getUTCDate() === day && hour < 24 && (offset || 0) < 24;
}

/** Fields that one version of Forge requires, or writes, and that another does not know. */
export const VERSION_BOUND_FIELDS = ["model", "provider", "featureCount", "estimatedCostUSD"];
