// Merges two versions of a record that were made from the same base, field by field. As in fieldChanges,
// each key of a top-level object, such as summaries.plan, is a field of its own.
// In a list of ids, such as a sprint's taskIds, two writers can add or remove different ids without a conflict.
// `base` is what both started from, and `ours` and `theirs` are what each made of it.

import { isObjectOrAbsent, isSameValue, type JsonObject, type JsonPath, objectAt, valueAt } from "../base/json.ts";
import { LINKS, recordText } from "../forge/entities.ts";
import { soundRecord } from "./source.ts";

/** Whether a field is one of Forge's lists of ids, and each of the given values of it is a list or absent. */
export function isIdList([field, inner]: JsonPath, ...values: unknown[]): boolean {
  const isList = (value: unknown): boolean => value === undefined || Array.isArray(value);
  return inner === undefined && LINKS.some((link) => link.field === field) && values.every(isList);
}

/** A list's items as JSON text, so that an item that is no string can be compared too. An absent list has none. */
export function idsOf(list: unknown): string[] {
  return Array.isArray(list) ? list.map((item) => JSON.stringify(item)) : [];
}

function sharedIds(ids: readonly string[], others: readonly string[]): string[] {
  const inOthers = new Set(others);
  return [...new Set(ids)].filter((id) => inOthers.has(id));
}

/** Whether the ids that are in both lists have the same order in both. */
export function isSameOrder(one: readonly string[], other: readonly string[]): boolean {
  const inOtherOrder = sharedIds(other, one);
  return sharedIds(one, other).every((id, index) => id === inOtherOrder[index]);
}

/**
 * Adds to `ordered` each id that only `other` has. Such an id goes just before the next id of `other` that both lists
 * have, or else at the end. So [A, C] and [B, C, D] give [A, B, C, D].
 */
function withIdsOf(ordered: readonly string[], other: readonly string[]): string[] {
  const inOrdered = new Set(ordered);
  const goBefore = new Map<string, string[]>();
  let unplaced: string[] = [];
  for (const id of other) {
    if (inOrdered.has(id)) {
      goBefore.set(id, unplaced);
      unplaced = [];
    } else unplaced.push(id);
  }
  return [...ordered.flatMap((id) => [...(goBefore.get(id) ?? []), id]), ...unplaced];
}

/** A side's ids, without those that the other side has removed. */
function keptIds(base: readonly string[], side: readonly string[], other: readonly string[]): string[] {
  const inBase = new Set(base);
  const inOther = new Set(other);
  return [...new Set(side)].filter((id) => !inBase.has(id) || inOther.has(id));
}

/** Keeps both sides' additions and removals, and our order. */
export function mergeIdsInOurOrder(
  base: readonly string[],
  ours: readonly string[],
  theirs: readonly string[],
): string[] {
  return withIdsOf(keptIds(base, ours, theirs), keptIds(base, theirs, ours));
}

/** Keeps both sides' additions and removals. The order is ours, unless only they have changed the order. */
export function mergeIds(base: readonly string[], ours: readonly string[], theirs: readonly string[]): string[] {
  const takesTheirOrder =
    isSameOrder(base, keptIds(base, ours, theirs)) && !isSameOrder(base, keptIds(base, theirs, ours));
  return takesTheirOrder ? mergeIdsInOurOrder(base, theirs, ours) : mergeIdsInOurOrder(base, ours, theirs);
}

/** Whether each side has chosen an order for the ids that both have, and the two orders differ. */
export function disagreeOnOrder(base: readonly string[], ours: readonly string[], theirs: readonly string[]): boolean {
  if (isSameOrder(ours, theirs)) return false;
  const inBase = new Set(base);
  // A side that adds an id also chooses its place.
  const hasChosen = (shared: readonly string[]): boolean =>
    !isSameOrder(base, shared) || shared.some((id) => !inBase.has(id));
  return hasChosen(sharedIds(ours, theirs)) && hasChosen(sharedIds(theirs, ours));
}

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
