// Finds the fields that differ between two versions of a record.

import { isObjectOrAbsent, isSameValue, type JsonObject, type JsonPath, valueAt } from "./value.ts";

/** `before` is undefined for a field that was added, and `after` for one that was removed. */
export interface FieldChange {
  path: JsonPath;
  before: unknown;
  after: unknown;
}

function differences(before: unknown, after: unknown, parent: JsonPath): FieldChange[] {
  const keys = new Set([before, after].flatMap((side) => Object.keys(side ?? {})));
  return [...keys].flatMap((key) => {
    const change = { path: [...parent, key], before: valueAt(before, [key]), after: valueAt(after, [key]) };
    if (isSameValue(change.before, change.after)) return [];
    const isTopLevelObject = parent.length === 0 && isObjectOrAbsent(change.before) && isObjectOrAbsent(change.after);
    const inner = isTopLevelObject ? differences(change.before, change.after, change.path) : [];
    // An empty object that was added or removed has no inner change, so it is listed itself.
    return inner.length > 0 ? inner : [change];
  });
}

/**
 * Each key of a top-level object counts as a field of its own, such as summaries.plan. Anything deeper is compared as a
 * whole, and so is a list.
 */
export function fieldChanges(before: JsonObject | undefined, after: JsonObject | undefined): FieldChange[] {
  return differences(before, after, []);
}
