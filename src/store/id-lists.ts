// Forge's lists of ids, such as a sprint's taskIds, in which two writers can change different ids without a conflict.

import type { JsonPath } from "../base/json/value.ts";
import { LINKS } from "../forge/links.ts";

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

/** Adds each id that only `other` has. It goes before the shared id that follows it there, or else to the end. */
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

/** Keeps both sides' additions and removals. The order is ours, unless only they have changed the order. */
export function mergeIds(base: readonly string[], ours: readonly string[], theirs: readonly string[]): string[] {
  const inBase = new Set(base);
  const onBothSides = new Set(sharedIds(ours, theirs));
  const isKept = (id: string): boolean => !inBase.has(id) || onBothSides.has(id);
  const ourKept = [...new Set(ours)].filter(isKept);
  const theirKept = [...new Set(theirs)].filter(isKept);
  const takesTheirOrder = isSameOrder(base, ourKept) && !isSameOrder(base, theirKept);
  return takesTheirOrder ? withIdsOf(theirKept, ourKept) : withIdsOf(ourKept, theirKept);
}
