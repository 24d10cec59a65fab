// Where the real tool stores something other than its caller and its schemas say. It fills in some fields, and the guard
// fills in the same, so that it judges the record that would be stored. It also writes values that its schemas forbid,
// and the guard allows those, because blocking them would stop Forge's own workflows.

import { withExactNumbers } from "../base/json/numbers.ts";
import { isObject, type JsonObject, keepEntries, objectAt, stringsAt } from "../base/json/value.ts";
import { type Kind, SUMMARY_PHASES } from "./entities.ts";

/** A placeholder for a time that the real tool takes from its clock. The rules judge every valid time alike. */
export const SOME_TIME = "2000-01-01T12:00:00.000Z";
const DATE_WITHOUT_TIME = /^\d{4}-\d\d-\d\d$/;

/** `write bug` adds a time to a date that has none. This returns the fields that it would change. */
export function bugDefaults(bug: JsonObject): JsonObject {
  const defaults: JsonObject = {};
  for (const field of ["reportedAt", "resolvedAt"]) {
    const date = bug[field];
    if (typeof date === "string" && DATE_WITHOUT_TIME.test(date)) defaults[field] = date + SOME_TIME.slice(date.length);
  }
  return defaults;
}

/** Returns the fields that `emit` supplies or replaces. It treats a time of exactly midnight as missing. */
export function eventDefaults(event: JsonObject): JsonObject {
  const defaults: JsonObject = { durationMinutes: 0 };
  for (const field of ["startTimestamp", "endTimestamp"]) {
    const time = event[field];
    if (typeof time !== "string" || time.includes("T00:00:00")) defaults[field] = SOME_TIME;
  }
  for (const field of ["model", "provider"]) {
    const name = event[field];
    if (!name || (typeof name === "string" && name.trim() === "")) defaults[field] = "unknown";
  }
  return defaults;
}

/**
 * Lays out a record as Forge does. `sources` are the files that the record was parsed from, and are used to restore the
 * digits of any number that parsing rounded.
 */
export function recordText(record: JsonObject, sources: readonly (Buffer | undefined)[] = []): string {
  return withExactNumbers(`${JSON.stringify(record, null, 2)}\n`, sources);
}

/** Forge lets these fields be null even where a schema requires them. */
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

/**
 * The limits that `set-summary` puts on a summary's `files_changed`. Forge's schema files do not mention that field.
 */
export const FILES_CHANGED = { mostItems: 100, longestItem: 300 };

/** The statuses that the schema does not list, but that `update-status` sets anyway. `write` refuses them. */
export function unlistedStatuses(kind: Kind): string[] {
  return kind === "bug" ? ["escalated", "abandoned"] : [];
}

/**
 * Changes one object of a schema in place, so that it allows what `set-summary` stores. The schema of a summary gains
 * `files_changed`, and the schema of `summaries` gains each phase that it lacks.
 */
export function widenSchemaNode(node: JsonObject): void {
  const fields = objectAt(node, ["properties"]);
  const isSummarySchema = fields.objective && fields.verdict;
  if (isSummarySchema) fields.files_changed ??= { type: "array", items: { type: "string" } };
  const phases = objectAt(fields, ["summaries", "properties"]);
  if (phases.plan) for (const phase of SUMMARY_PHASES) phases[phase] ??= phases.plan;
}

/**
 * Drops the null fields of a record and of its summaries, because Forge reads a null as a field that was left out. A
 * top-level field that the schema forbids is kept even if it is null, so that it is still reported.
 */
export function withoutNulls(record: JsonObject, schema: JsonObject): JsonObject {
  const declared = objectAt(schema, ["properties"]);
  const isForbidden = (key: string): boolean => schema.additionalProperties === false && !Object.hasOwn(declared, key);
  const kept = keepEntries(record, (key, value) => value !== null || isForbidden(key));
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

/** A time as Forge accepts it, such as 2026-01-31T09:30:00Z. Unlike RFC 3339, this allows an offset such as +0530. */
const DATE_TIME = /^(\d{4})-(\d\d)-(\d\d)T(\d\d):[0-5]\d:(?:[0-5]\d|60)(?:\.\d{1,9})?(?:Z|[+-](\d\d):?[0-5]\d)$/;

/** Forge checks only the spelling. This also refuses a time that does not exist, such as one on 30 February. */
export function isDateTime(text: string): boolean {
  const match = DATE_TIME.exec(text);
  if (!match) return false;
  const [year = 0, month = 0, day = 0, hour = 0, offsetHours = 0] = match.slice(1).map((digits) => Number(digits ?? 0));
  // Date moves a day that does not exist into the next month.
  const date = new Date(Date.UTC(year, month - 1, day));
  return date.getUTCMonth() === month - 1 && date.getUTCDate() === day && hour < 24 && offsetHours < 24;
}

/** Fields that one version of Forge requires, or writes, and that another does not know. */
export const VERSION_BOUND_FIELDS = ["model", "provider", "featureCount", "estimatedCostUSD"];
