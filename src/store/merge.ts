// The three-way merge of a record. A field is what fieldChanges takes for one.
import { isObject, isSameValue, type JsonObject, type JsonPath, objectAt, valueAt } from "../base/json/value.ts";

export interface Sides {
  base: unknown;
  ours: unknown;
  theirs: unknown;
}

/** Gives the value of a field that the two sides changed differently, or undefined to make it a conflict. */
export type Resolver = (path: JsonPath, sides: Sides) => { value: unknown } | undefined;

export interface Merged {
  /** It has our side of each conflict. */
  record: JsonObject;
  conflicts: JsonPath[];
}

/** Our keys in our order. A key that only they have goes after the one that it follows on their side. */
function mergedKeys(ours: JsonObject, theirs: JsonObject): string[] {
  const following = new Map<string | undefined, string[]>();
  let last: string | undefined;
  for (const key of Object.keys(theirs)) {
    if (Object.hasOwn(ours, key)) last = key;
    else if (!following.get(last)?.push(key)) following.set(last, [key]);
  }
  return [undefined, ...Object.keys(ours)].flatMap((key) => [key ?? [], following.get(key) ?? []].flat());
}

function mergeValues(path: JsonPath, sides: Sides, resolve: Resolver, conflicts: JsonPath[]): unknown {
  const { base, ours, theirs } = sides;
  if (isSameValue(base, theirs) || isSameValue(ours, theirs)) return ours;
  if (isSameValue(base, ours)) return theirs;
  if (path.length < 2 && [base, ours, theirs].every((side) => side === undefined || isObject(side))) {
    const entries = mergedKeys(objectAt(ours, []), objectAt(theirs, [])).flatMap((key) => {
      const inner = { base: valueAt(base, [key]), ours: valueAt(ours, [key]), theirs: valueAt(theirs, [key]) };
      const value = mergeValues([...path, key], inner, resolve, conflicts);
      return value === undefined ? [] : [[key, value]];
    });
    // An object that one side removed stays away, unless the other side has put something in it.
    return entries.length === 0 && !(ours && theirs) ? undefined : Object.fromEntries(entries);
  }
  const resolved = resolve(path, sides);
  if (!resolved) conflicts.push(path);
  return resolved ? resolved.value : ours;
}

export function mergeRecords(
  base: JsonObject,
  ours: JsonObject,
  theirs: JsonObject,
  resolve: Resolver = () => undefined,
): Merged {
  const conflicts: JsonPath[] = [];
  return { record: mergeValues([], { base, ours, theirs }, resolve, conflicts) as JsonObject, conflicts };
}
