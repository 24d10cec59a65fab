// Which fields differ between two versions of a record.

import { isObject, isSameValue, type JsonObject, type JsonPath, valueAt } from "./value.ts";

/** A side is undefined where the field is absent. */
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
    const isNested =
      parent.length === 0 && [change.before, change.after].every((side) => side === undefined || isObject(side));
    const inner = isNested ? differences(change.before, change.after, change.path) : [];
    return inner.length > 0 ? inner : [change];
  });
}

/** Each key of an object field counts as a field of its own, such as summaries.plan. A list is one field. */
export function fieldChanges(before: JsonObject | undefined, after: JsonObject | undefined): FieldChange[] {
  return differences(before, after, []);
}
