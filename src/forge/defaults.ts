// What the real tool fills in before it stores a record, and how it lays out the file.
// The guard fills in the same, so that it judges the record that would be stored.

import { withExactNumbers } from "../base/json/numbers.ts";
import type { JsonObject } from "../base/json/value.ts";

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
