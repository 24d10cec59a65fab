// What the real tool fills in before it stores a record.
import { withExactNumbers } from "../base/json/numbers.ts";
import type { JsonObject } from "../base/json/value.ts";

/** Stands for a time that the tool takes from its clock. Any valid one gives the same verdict. */
export const SOME_TIME = "2000-01-01T12:00:00.000Z";

/** The fields that `write bug` replaces: dates that lack a time. */
export function bugDefaults(bug: JsonObject): JsonObject {
  const defaults: JsonObject = {};
  for (const field of ["reportedAt", "resolvedAt"]) {
    const date = bug[field];
    if (typeof date === "string" && /^\d{4}-\d\d-\d\d$/.test(date)) defaults[field] = date + SOME_TIME.slice(10);
  }
  return defaults;
}

/** The fields that `emit` supplies or replaces. */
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

/** A record as Forge lays it out in its file. Its numbers keep their digits from `sources`, the files it was made of. */
export function recordText(record: JsonObject, sources: readonly (Buffer | undefined)[] = []): string {
  return withExactNumbers(`${JSON.stringify(record, null, 2)}\n`, sources);
}
