// Tells whether two versions of a file hold the same record. An id does not settle that: two worktrees may each give
// it to a different bug, and the id of a wiped task is free for the next one. git also pairs files by their share of
// equal lines, so it may take an unrelated new record for a deleted one under a new name.

import { isSameValue, type JsonObject, keepEntries, stringAt } from "../base/json.ts";
import { hasStatus, ID_FIELDS, type Kind, placeOf } from "../forge/entities.ts";
import type { StateMachine } from "../forge/transitions.ts";
import { soundRecord } from "./source.ts";

export function idOf(kind: Kind, record: JsonObject): unknown {
  const field = ID_FIELDS[kind];
  return field && record[field];
}

/** An event's id is unique only within its sprint's folder. */
export function hasSameId(kind: Kind, one: JsonObject, other: JsonObject): boolean {
  const isSameFolder = kind !== "event" || one.sprintId === other.sprintId;
  return isSameFolder && isSameValue(idOf(kind, one), idOf(kind, other));
}

/** Each kind of record has its own name for this field. */
function creationTime(record: JsonObject): unknown {
  return record.createdAt ?? record.created_at ?? record.reportedAt ?? record.startTimestamp;
}

function descriptionOf(record: JsonObject): string | undefined {
  return stringAt(record, ["description"]) || stringAt(record, ["goal"]);
}

/**
 * A record's label is the set of values by which a person would tell it from another record with the same id. An
 * event's sidecar holds only usage figures, so its label is all of it.
 */
function labelOf(kind: Kind, record: JsonObject): unknown {
  if (hasStatus(kind)) return [record.title, creationTime(record)];
  if (kind === "event") return [record.action, record.role, record.taskId, record.bugId, creationTime(record)];
  return kind === "event-sidecar" ? record : undefined;
}

export function hasSameLabel(kind: Kind, one: JsonObject, other: JsonObject): boolean {
  return isSameValue(labelOf(kind, one), labelOf(kind, other));
}

/** Whether more than half of the distinct words in `before` are also in `after`. */
function keepsMostWords(before: string, after: string): boolean {
  const words = [...new Set(before.split(/\s+/))];
  const kept = new Set(after.split(/\s+/));
  return words.filter((word) => kept.has(word)).length * 2 > words.length;
}

/** Whether both versions have a value, and the values differ. */
export function differIn(field: string, one: JsonObject, other: JsonObject): boolean {
  return Boolean(one[field] && other[field]) && !isSameValue(one[field], other[field]);
}

/**
 * Whether `after`, written over `before` under the same id, is probably another record. A new title alone is a
 * correction. It takes a second sign: another creation time, path or description, or a status that has gone back.
 */
export function isReplacement(kind: Kind, before: JsonObject, after: JsonObject, machine?: StateMachine): boolean {
  const hasOtherTime = creationTime(before) !== creationTime(after);
  if (kind === "event")
    return hasOtherTime && !hasSameLabel(kind, before, { ...after, startTimestamp: before.startTimestamp });
  if (!hasStatus(kind) || before.title === after.title) return false;
  const wentBack = before.status !== after.status && machine?.isPast(String(before.status), String(after.status));
  if (hasOtherTime || wentBack || differIn("path", before, after)) return true;
  const description = descriptionOf(before);
  return description === undefined
    ? before.path !== after.path
    : !keepsMostWords(description, descriptionOf(after) ?? "");
}

/** Whether two versions that were created separately are one record, as they are after a cherry-pick. */
export function areCreatedAlike(kind: Kind, one: JsonObject, other: JsonObject): boolean {
  if (!hasSameId(kind, one, other)) return false;
  if (!hasStatus(kind)) return kind !== "event" || hasSameLabel(kind, one, other);
  const oneDescription = descriptionOf(one);
  const otherDescription = descriptionOf(other);
  const areDescribedAlike =
    !oneDescription ||
    !otherDescription ||
    keepsMostWords(oneDescription, otherDescription) ||
    keepsMostWords(otherDescription, oneDescription);
  return one.title === other.title && areDescribedAlike;
}

/** Like areCreatedAlike, for two contents of a file. A content that is no record is like any other. */
export function areAlike(file: string, one: Buffer | undefined, other: Buffer | undefined): boolean {
  const kind = placeOf(file)?.kind;
  const [oneRecord, otherRecord] = [one, other].map(soundRecord);
  return !kind || !oneRecord || !otherRecord || areCreatedAlike(kind, oneRecord, otherRecord);
}

/**
 * Whether a side is the base with only a new id and path. Records without a description never count, because two
 * different ones can be equal in everything else.
 */
export function isRenumbered(kind: Kind, base: JsonObject, side: JsonObject): boolean {
  const content = (record: JsonObject): JsonObject =>
    keepEntries(record, (key) => key !== ID_FIELDS[kind] && key !== "path");
  return !hasSameId(kind, base, side) && descriptionOf(base) !== undefined && isSameValue(content(base), content(side));
}
