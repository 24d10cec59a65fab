// Splits a change to a record into the smallest parts that another change can overwrite. An undo is in conflict with a
// later entry only where their parts overlap. For example, adding T3 to a sprint's taskIds does not overlap with adding
// T2, so either can be undone alone.

import { type FieldChange, fieldChanges } from "../base/json/diff.ts";
import { isSameValue, type JsonObject, type JsonPath, startsWith, valueAt } from "../base/json/value.ts";
import type { FileChange } from "../store/file-change.ts";
import { idsOf, isIdList, isSameOrder } from "../store/id-lists.ts";
import { soundRecord } from "../store/source.ts";

/** Most fields change as one value. In a list of ids, each added or removed id is a part, and so is a new order. */
export type ChangePart =
  | { type: "value"; path: JsonPath; after: unknown }
  | { type: "id"; path: JsonPath; id: string; isAdded: boolean }
  | { type: "order"; path: JsonPath; before: string[]; after: string[] };

function hasRepeats(ids: readonly string[]): boolean {
  return new Set(ids).size < ids.length;
}

/** Gives no parts where ids and their order cannot describe the change, as when an id is listed twice. */
function partsOfIdList(path: JsonPath, before: string[], after: string[]): ChangePart[] {
  if (hasRepeats(before) || hasRepeats(after)) return [];
  const idsBefore = new Set(before);
  const idsAfter = new Set(after);
  const parts: ChangePart[] = [];
  for (const id of after) if (!idsBefore.has(id)) parts.push({ type: "id", path, id, isAdded: true });
  for (const id of before) if (!idsAfter.has(id)) parts.push({ type: "id", path, id, isAdded: false });
  if (!isSameOrder(before, after)) parts.push({ type: "order", path, before, after });
  return parts;
}

function partsOfField({ path, before, after }: FieldChange): ChangePart[] {
  const parts = isIdList(path, before, after) ? partsOfIdList(path, idsOf(before), idsOf(after)) : [];
  return parts.length > 0 ? parts : [{ type: "value", path, after }];
}

/** Returns undefined where the file changed as a whole, because it held no record before or after the change. */
export function partsOfChange({ before, after }: FileChange): ChangePart[] | undefined {
  const oldRecord = soundRecord(before);
  const newRecord = soundRecord(after);
  if (!oldRecord || !newRecord) return undefined;
  return fieldChanges(oldRecord, newRecord).flatMap(partsOfField);
}

/** Whether a record still is as this part of a change left it. */
export function holdsPart(record: JsonObject | undefined, part: ChangePart): boolean {
  if (!record) return false;
  const value = valueAt(record, part.path);
  if (part.type === "value") return isSameValue(value, part.after);
  if (!isIdList(part.path, value)) return false;
  const ids = idsOf(value);
  if (part.type === "id") return ids.includes(part.id) === part.isAdded;
  // If the ids that were moved have since been removed, the list fits both the old and the new order. It does not hold
  // the change then.
  return isSameOrder(ids, part.after) && !isSameOrder(ids, part.before);
}

/** Whether two parts concern the same field, or one concerns a field inside the other's. */
export function isSameField(one: { path: JsonPath }, other: { path: JsonPath }): boolean {
  return startsWith(one.path, other.path) || startsWith(other.path, one.path);
}

/** Two parts have the same key if they set the same thing: one field's value, one id of a list, or a list's order. */
export function keyOfPart(part: ChangePart): string {
  return JSON.stringify([part.type, part.path, part.type === "id" ? part.id : ""]);
}

/** Whether the later of two parts overwrites the earlier. */
export function overlaps(one: ChangePart, other: ChangePart): boolean {
  if (!isSameField(one, other)) return false;
  return one.type === "value" || other.type === "value" || keyOfPart(one) === keyOfPart(other);
}
