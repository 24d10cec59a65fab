// Tells whether two versions of a file hold one record. git pairs files by their names and by their share of equal
// lines, so it also pairs a deleted record with an unrelated new one, and two records that have had the same id.

import { isSameValue, type JsonObject, keepEntries, stringAt } from "../base/json/value.ts";
import { ID_FIELDS, isTracked, type Kind } from "../forge/entities.ts";
import type { StateMachine } from "../forge/transitions.ts";
import type { PastEdit } from "./file-past.ts";

export interface IdentityFacts {
  kind: Kind;
  machine: StateMachine | undefined;
  /** Asking git is slow, so this is called only where the versions themselves leave a doubt. */
  past(): readonly PastEdit[];
}

export function idOf(kind: Kind, record: JsonObject): unknown {
  const field = ID_FIELDS[kind];
  return field && record[field];
}

/** An event's id is unique only within its sprint's folder. */
export function hasSameId(kind: Kind, one: JsonObject, other: JsonObject): boolean {
  const isSameFolder = kind !== "event" || one.sprintId === other.sprintId;
  return isSameFolder && isSameValue(idOf(kind, one), idOf(kind, other));
}

function creationTime(record: JsonObject): unknown {
  return record.createdAt ?? record.created_at ?? record.reportedAt ?? record.startTimestamp;
}

function prose(record: JsonObject): string | undefined {
  return stringAt(record, ["description"]) || stringAt(record, ["goal"]);
}

/** The values by which a person tells one record from another with the same id. A sidecar has only its figures. */
function labelOf(kind: Kind, record: JsonObject): unknown {
  if (isTracked(kind)) return [record.title, creationTime(record)];
  if (kind === "event") return [record.action, record.role, record.taskId, record.bugId, creationTime(record)];
  return kind === "event-sidecar" ? record : undefined;
}

function hasSameLabel(kind: Kind, one: JsonObject, other: JsonObject): boolean {
  return isSameValue(labelOf(kind, one), labelOf(kind, other));
}

function keepsMostWords(before: string, after: string): boolean {
  const words = [...new Set(before.split(/\s+/))];
  const kept = new Set(after.split(/\s+/));
  return words.filter((word) => kept.has(word)).length * 2 > words.length;
}

/** Whether more has changed than a new title or a corrected field explains. */
function looksWrittenAnew({ kind, machine }: IdentityFacts, base: JsonObject, side: JsonObject): boolean {
  const hasOtherTime = creationTime(base) !== creationTime(side);
  if (kind === "event")
    return hasOtherTime && !hasSameLabel(kind, base, { ...side, startTimestamp: base.startTimestamp });
  if (base.title === side.title) return false;
  const wentBack = base.status !== side.status && machine?.isPast(String(base.status), String(side.status));
  if (hasOtherTime || wentBack) return true;
  const baseProse = prose(base);
  return baseProse === undefined ? base.path !== side.path : !keepsMostWords(baseProse, prose(side) ?? "");
}

/** Whether commits have created the file as more than one record. */
function hasHadTwoRecords({ kind, past }: IdentityFacts): boolean {
  const created = past().filter(({ before }) => before === undefined);
  const labels = created.map(({ after }) => JSON.stringify(labelOf(kind, after)));
  return new Set(labels).size > 1;
}

/** Whether a side may hold another record than the version that it is compared with. A doubt counts as yes. */
export function mayBeAnotherRecord(facts: IdentityFacts, base: JsonObject, side: JsonObject): boolean {
  if (!hasSameId(facts.kind, base, side)) return true;
  if (hasSameLabel(facts.kind, base, side)) return false;
  return looksWrittenAnew(facts, base, side) || hasHadTwoRecords(facts);
}

/** Whether two versions with no common ancestor are one record, as they are after a cherry-pick. */
export function areCreatedAlike(kind: Kind, one: JsonObject, other: JsonObject): boolean {
  if (!hasSameId(kind, one, other)) return false;
  if (!isTracked(kind)) return kind !== "event" || hasSameLabel(kind, one, other);
  const oneProse = prose(one);
  const otherProse = prose(other);
  const isProseAlike =
    !oneProse || !otherProse || keepsMostWords(oneProse, otherProse) || keepsMostWords(otherProse, oneProse);
  return one.title === other.title && isProseAlike;
}

/** Whether a side is the base under a new id. Records without a description are too much alike to tell. */
export function isRenumbered(kind: Kind, base: JsonObject, side: JsonObject): boolean {
  const content = (record: JsonObject): JsonObject =>
    keepEntries(record, (key) => key !== ID_FIELDS[kind] && key !== "path");
  return !hasSameId(kind, base, side) && prose(base) !== undefined && isSameValue(content(base), content(side));
}
