// Merges Forge's lists of ids, such as a sprint's taskIds. Two writers can add or remove different ids without
// a conflict. `base` is the list that both started from, and `ours` and `theirs` are what each made of it.

import type { JsonPath } from "../base/json.ts";
import { LINKS } from "../forge/entities.ts";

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
