// Tells whether two versions of a file hold the same record. git pairs files by their names and by their share of
// equal lines. So it may ask for a merge of a deleted record with an unrelated new one, or of two records that were
// given the same id on different branches. Merging those would mix two records into one.

import { isSameValue, type JsonObject, keepEntries, stringAt } from "../base/json/value.ts";
import { hasStatus, ID_FIELDS, type Kind } from "../forge/entities.ts";
import type { StateMachine } from "../forge/transitions.ts";
import type { PastEdit } from "./file-past.ts";

/** What is known about the file, apart from its versions. */
export interface IdentityFacts {
  kind: Kind;
  machine: StateMachine | undefined;
  /** The file's edits in git's history. Asking git is slow, so this is called only where the versions themselves leave a doubt. */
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

function hasSameLabel(kind: Kind, one: JsonObject, other: JsonObject): boolean {
  return isSameValue(labelOf(kind, one), labelOf(kind, other));
}

/** Whether more than half of the distinct words in `before` are also in `after`. */
function keepsMostWords(before: string, after: string): boolean {
  const words = [...new Set(before.split(/\s+/))];
  const kept = new Set(after.split(/\s+/));
  return words.filter((word) => kept.has(word)).length * 2 > words.length;
}

/** Whether so much has changed that the record was probably replaced, and not just retitled or corrected. */
function looksWrittenAnew({ kind, machine }: IdentityFacts, base: JsonObject, side: JsonObject): boolean {
  const hasOtherTime = creationTime(base) !== creationTime(side);
  // An event counts as replaced if its time has changed together with some other part of its label.
  if (kind === "event")
    return hasOtherTime && !hasSameLabel(kind, base, { ...side, startTimestamp: base.startTimestamp });
  if (base.title === side.title) return false;
  const wentBack = base.status !== side.status && machine?.isPast(String(base.status), String(side.status));
  if (hasOtherTime || wentBack) return true;
  const baseDescription = descriptionOf(base);
  return baseDescription === undefined
    ? base.path !== side.path
    : !keepsMostWords(baseDescription, descriptionOf(side) ?? "");
}

/** Whether git's history shows the file being created with different labels. */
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

/**
 * Whether a side is the base with only a new id and path. Records without a description never count, because two
 * different ones can be equal in everything else.
 */
export function isRenumbered(kind: Kind, base: JsonObject, side: JsonObject): boolean {
  const content = (record: JsonObject): JsonObject =>
    keepEntries(record, (key) => key !== ID_FIELDS[kind] && key !== "path");
  return !hasSameId(kind, base, side) && descriptionOf(base) !== undefined && isSameValue(content(base), content(side));
}
