// The three-way merge of a record. A field is what fieldChanges takes for one.
import { isObject, isSameValue, type JsonObject, type JsonPath, objectAt, valueAt } from "../base/json/value.ts";
import { recordText } from "../forge/defaults.ts";
import { idsOf, isIdList, mergeIds } from "./id-lists.ts";
import { soundRecord } from "./source.ts";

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
  const leading = following.get(undefined) ?? [];
  return [...leading, ...Object.keys(ours).flatMap((key) => [key, ...(following.get(key) ?? [])])];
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

/** Resolves a list of ids that both sides changed, by keeping the changes of both. */
export const mergeIdLists: Resolver = (path, { base, ours, theirs }) => {
  if (!isIdList(path, base, ours, theirs)) return undefined;
  const ids = mergeIds(idsOf(base), idsOf(ours), idsOf(theirs));
  // A list that one side removed stays away, unless the other side has added to it.
  if (ids.length === 0 && !(ours && theirs)) return { value: undefined };
  return { value: ids.map((id) => JSON.parse(id)) };
};

export interface MergedFile {
  /** A side's own bytes where the result is that side, and otherwise in Forge's layout. */
  content: Buffer;
  conflicts: JsonPath[];
}

/** Undefined where a side is no record. */
export function mergeFiles(
  base: Buffer | undefined,
  ours: Buffer | undefined,
  theirs: Buffer | undefined,
): MergedFile | undefined {
  const baseRecord = soundRecord(base);
  const ourRecord = soundRecord(ours);
  const theirRecord = soundRecord(theirs);
  if (!ours || !theirs || !baseRecord || !ourRecord || !theirRecord) return undefined;
  const { record, conflicts } = mergeRecords(baseRecord, ourRecord, theirRecord, mergeIdLists);
  if (isSameValue(record, ourRecord)) return { content: ours, conflicts };
  if (isSameValue(record, theirRecord)) return { content: theirs, conflicts };
  return { content: Buffer.from(recordText(record, [ours, theirs])), conflicts };
}
