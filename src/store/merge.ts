// Merges two versions of a record that were made from the same base, field by field. As in fieldChanges,
// each key of a top-level object, such as summaries.plan, is a field of its own.

import { isObjectOrAbsent, isSameValue, type JsonObject, type JsonPath, objectAt, valueAt } from "../base/json.ts";
import { recordText } from "../forge/entities.ts";
import { idsOf, isIdList, mergeIds } from "./id-lists.ts";
import { soundRecord } from "./source.ts";

export interface Sides {
  base: unknown;
  ours: unknown;
  theirs: unknown;
}

/** Gives the value of a field that the two sides changed differently, or undefined to make it a conflict. */
export type Resolver = (path: JsonPath, sides: Sides) => { value: unknown } | undefined;

interface Merged {
  /** A field that is in conflict has our value here. */
  record: JsonObject;
  conflicts: JsonPath[];
}

/**
 * Lists the keys of both sides, in our order. A key that only they have goes after the shared key that precedes it on
 * their side.
 */
function mergedKeys(ours: JsonObject, theirs: JsonObject): string[] {
  const leading: string[] = [];
  const following = new Map<string, string[]>();
  let newKeys = leading;
  for (const key of Object.keys(theirs)) {
    if (Object.hasOwn(ours, key)) {
      newKeys = [];
      following.set(key, newKeys);
    } else newKeys.push(key);
  }
  return [...leading, ...Object.keys(ours).flatMap((key) => [key, ...(following.get(key) ?? [])])];
}

/** The length of the longest path that names a field, such as summaries.plan. */
const FIELD_DEPTH = 2;

/**
 * Returns the merged value, or undefined for a field that is removed. It adds the path of each
 * conflict to `conflicts`.
 */
function mergeValues(path: JsonPath, sides: Sides, resolve: Resolver, conflicts: JsonPath[]): unknown {
  const { base, ours, theirs } = sides;
  if (isSameValue(base, theirs) || isSameValue(ours, theirs)) return ours;
  if (isSameValue(base, ours)) return theirs;
  if (path.length < FIELD_DEPTH && [base, ours, theirs].every(isObjectOrAbsent)) {
    const entries = mergedKeys(objectAt(ours, []), objectAt(theirs, [])).flatMap((key) => {
      const inner = { base: valueAt(base, [key]), ours: valueAt(ours, [key]), theirs: valueAt(theirs, [key]) };
      const value = mergeValues([...path, key], inner, resolve, conflicts);
      return value === undefined ? [] : [[key, value]];
    });
    // An object that one side removed stays removed, unless the other side has put something in it.
    return entries.length === 0 && !(ours && theirs) ? undefined : Object.fromEntries(entries);
  }
  const resolved = resolve(path, sides);
  if (resolved) return resolved.value;
  conflicts.push(path);
  return ours;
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
  // A list that one side removed stays removed, unless the other side has added to it.
  if (ids.length === 0 && !(ours && theirs)) return { value: undefined };
  return { value: ids.map((id) => JSON.parse(id)) };
};

interface MergedFile {
  /** If the merged record equals one side, these are that side's own bytes. Otherwise it is laid out as Forge does. */
  content: Buffer;
  conflicts: JsonPath[];
}

/** Returns undefined if one of the three files is missing or cannot be read as a record. */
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
