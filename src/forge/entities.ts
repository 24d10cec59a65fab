// Forge's kinds of record: where each is kept, how one names others, and what the real tool makes of their fields.
//
// The real tool fills in some fields. The guard fills in the same, so that it judges the record that would be stored.
// Forge also writes values that its schemas forbid. The guard allows those, or it would stop Forge's own workflows.

import { isObject, type JsonObject, keepEntries, objectAt, stringsAt, valueAt } from "../base/json.ts";
import { withExactNumbers } from "../base/json-numbers.ts";

/** An entity is a kind of record that a store-cli call can name, as in `store-cli write task …`. */
export const ENTITIES = ["sprint", "task", "bug", "event", "feature"] as const;
export type Entity = (typeof ENTITIES)[number];

/** The entities that have a status and a folder of their own. Only an event has neither. */
export const ENTITIES_WITH_STATUS = ["sprint", "task", "bug", "feature"] as const;
export type EntityWithStatus = (typeof ENTITIES_WITH_STATUS)[number];

/**
 * Every kind of data in the store. Each has a schema named `<kind>.schema.json`. Besides the entities, there are an
 * event's sidecar, which is a file with its token usage, the one file of collation state, and a line of a progress log.
 */
export const KINDS = [...ENTITIES, "event-sidecar", "collation-state", "progress-entry"] as const;
export type Kind = (typeof KINDS)[number];

export const ID_FIELDS: Partial<Record<Kind, string>> & Record<Entity, string> = {
  sprint: "sprintId",
  task: "taskId",
  bug: "bugId",
  feature: "id",
  event: "eventId",
  "event-sidecar": "eventId",
};

/** The phases of work for which a task or bug can hold a summary, as `summaries.<phase>`. */
export const SUMMARY_PHASES = [
  "plan",
  "review_plan",
  "implementation",
  "code_review",
  "validation",
  "triage",
  "approve",
] as const;

export const EVENTS_FOLDER = "events";

/**
 * An event is normally kept in `events/<sprintId>/`, and its sprint must exist. Forge also uses these folders, for the
 * events of bug fixes and enhancements, which belong to no sprint.
 */
export const RESERVED_EVENT_FOLDERS = ["bugs", "enhancement"];

/** Whether `emit` accepts this folder of events without a sprint of that name. `SYS-…` is for Forge's system events. */
export function needsNoSprint(folder: string): boolean {
  return RESERVED_EVENT_FOLDERS.includes(folder) || folder.startsWith("SYS-");
}

export const COLLATION_FILE = "COLLATION_STATE.json";

export const PROGRESS_LOG = "progress.log";

/** Whether records of this kind have a status, as a task has and an event has not. */
export function hasStatus(kind: string | undefined): kind is EntityWithStatus {
  return ENTITIES_WITH_STATUS.includes(kind as EntityWithStatus);
}

export function entityFolder(entity: EntityWithStatus): string {
  return `${entity}s`;
}

export function recordFile(entity: EntityWithStatus, id: string): string {
  return `${entityFolder(entity)}/${id}.json`;
}

export function eventFolder(sprintId: string): string {
  return `${EVENTS_FOLDER}/${sprintId}`;
}

/** Returns a record's path relative to the store. `sprintId` matters only for an event, a sidecar or a progress log. */
export function storeFile(kind: Kind, id: string, sprintId: string): string {
  if (hasStatus(kind)) return recordFile(kind, id);
  if (kind === "collation-state") return COLLATION_FILE;
  if (kind === "progress-entry") return `${eventFolder(sprintId)}/${PROGRESS_LOG}`;
  return `${eventFolder(sprintId)}/${kind === "event" ? id : `_${id}_usage`}.json`;
}

/** Returns the id in a record's file name, or undefined if the name does not end in .json. */
export function idOfFile(name: string): string | undefined {
  return name.endsWith(".json") ? name.slice(0, -".json".length) : undefined;
}

/** Returns the event's id from a sidecar's file name, such as E1 from `_E1_usage.json`. */
export function eventOfSidecar(name: string): string | undefined {
  return /^_(.+)_usage\.json$/s.exec(name)?.[1];
}

/** What a file's path in the store says about the file. An event directly in events/ has no `sprintId`. */
export interface Place {
  kind: Kind;
  id?: string;
  sprintId?: string;
}

function placeUnderEvents(name: string, sprintId: string | undefined): Place | undefined {
  if (name === PROGRESS_LOG) return { kind: "progress-entry", sprintId };
  const eventId = eventOfSidecar(name);
  if (eventId) return { kind: "event-sidecar", id: eventId, sprintId };
  const id = idOfFile(name);
  // Forge skips any other file whose name starts with an underscore.
  return id === undefined || name.startsWith("_") ? undefined : { kind: "event", id, sprintId };
}

/** A folder, perhaps one more inside it, and a file's name. */
const FOLDERS_AND_NAME = /^([^/]*)\/(?:([^/]*)\/)?([^/]*)$/;

/** The inverse of storeFile. Returns undefined for a path at which Forge keeps nothing, such as `tasks/notes.txt`. */
export function placeOf(file: string): Place | undefined {
  if (file === COLLATION_FILE) return { kind: "collation-state" };
  const [, folder, subfolder, name = ""] = FOLDERS_AND_NAME.exec(file) ?? [];
  if (folder === EVENTS_FOLDER) return placeUnderEvents(name, subfolder);
  const entity = ENTITIES_WITH_STATUS.find((candidate) => entityFolder(candidate) === folder);
  const id = idOfFile(name);
  return entity && id !== undefined && subfolder === undefined ? { kind: entity, id } : undefined;
}

/** Whether an id stays inside its folder when Forge makes a path of it. */
export function staysInFolder(id: unknown): id is string {
  return typeof id === "string" && !["", ".", ".."].includes(id) && !id.includes("/") && !id.includes("\0");
}

/** A summary's file is named after its phase, with two exceptions. */
function summaryFileStem(entity: Kind, phase: string): string {
  if (phase === "code_review") return "REVIEW-CODE";
  if (phase === "plan" && entity === "bug") return "BUG-FIX-PLAN";
  return phase.replaceAll("_", "-").toUpperCase();
}

/**
 * Returns the file that `set-summary` reads when it is given none, such as `work/T1/PLAN-SUMMARY.json`.
 * `recordPath` is the record's `path` field, which names either its folder of documents or a file in that folder.
 */
export function defaultSummaryFile(entity: Kind, phase: string, recordPath: string): string {
  const folder = recordPath.replace(/(^|\/)[^/]*\.(md|json)$/i, "") || ".";
  return `${folder}/${summaryFileStem(entity, phase)}-SUMMARY.json`;
}

/** Whether the path is that of a JSON file that Forge reads. A progress log is not one. */
export function isRecordFile(file: string): boolean {
  const kind = placeOf(file)?.kind;
  return kind !== undefined && kind !== "progress-entry";
}

/** A field in which one record names others, such as a task's sprintId. */
export interface Link {
  from: EntityWithStatus;
  field: string;
  to: EntityWithStatus;
  isList?: true;
}

export const LINKS: readonly Link[] = [
  { from: "sprint", field: "taskIds", to: "task", isList: true },
  { from: "sprint", field: "features", to: "feature", isList: true },
  { from: "sprint", field: "feature_id", to: "feature" },
  { from: "feature", field: "tasks", to: "task", isList: true },
  { from: "feature", field: "sprints", to: "sprint", isList: true },
  { from: "task", field: "sprintId", to: "sprint" },
  { from: "task", field: "dependencies", to: "task", isList: true },
  { from: "task", field: "feature_id", to: "feature" },
];

/**
 * Returns the ids in a field, which may hold one id or a list. An empty string means that no link has been made yet,
 * and a string with a NUL cannot name a file, so both are skipped.
 */
export function linkedIds(record: JsonObject | undefined, field: string): string[] {
  const value = valueAt(record, [field]);
  const items: unknown[] = Array.isArray(value) ? value : [value];
  return items.filter((id): id is string => typeof id === "string" && id !== "" && !id.includes("\0"));
}

/** The ids that a field holds in `record` and not in `other`. */
export function linkedOnlyIn(record: JsonObject | undefined, other: JsonObject | undefined, field: string): string[] {
  const others = new Set(linkedIds(other, field));
  return linkedIds(record, field).filter((id) => !others.has(id));
}

export interface RecordName {
  entity: EntityWithStatus;
  id: string;
}

/** Undefined for events and other files that have no status. */
export function recordNameOf(file: string): RecordName | undefined {
  const { kind, id } = placeOf(file) ?? {};
  return hasStatus(kind) && id !== undefined ? { entity: kind, id } : undefined;
}

export interface SummaryGist {
  objective: string;
  /** A review's verdict is `approved` or `revision`. Other phases have none, or `n/a`. */
  verdict: string | undefined;
}

/** What a reader wants first from a summary. It is undefined for a value that is no summary. */
export function summaryGist(value: unknown): SummaryGist | undefined {
  if (!isObject(value) || typeof value.objective !== "string") return undefined;
  return { objective: value.objective, verdict: typeof value.verdict === "string" ? value.verdict : undefined };
}

/** A placeholder for a time that the real tool takes from its clock. The rules judge every valid time alike. */
export const SOME_TIME = "2000-01-01T12:00:00.000Z";
const DATE_WITHOUT_TIME = /^\d{4}-\d\d-\d\d$/;

/** `write bug` adds a time to a date that has none. This returns the fields that it would change. */
export function bugDefaults(bug: JsonObject): JsonObject {
  const defaults: JsonObject = {};
  for (const field of ["reportedAt", "resolvedAt"]) {
    const date = bug[field];
    if (typeof date === "string" && DATE_WITHOUT_TIME.test(date)) defaults[field] = date + SOME_TIME.slice(date.length);
  }
  return defaults;
}

/** Returns the fields that `emit` supplies or replaces. It treats a time of exactly midnight as missing. */
export function eventDefaults(event: JsonObject): JsonObject {
  const defaults: JsonObject = { durationMinutes: 0 };
  for (const field of ["startTimestamp", "endTimestamp"]) {
    const time = event[field];
    if (typeof time !== "string" || time.includes("T00:00:00")) defaults[field] = SOME_TIME;
  }
  for (const field of ["model", "provider"]) {
    const name = event[field];
    if (!name || (typeof name === "string" && name.trim() === "")) defaults[field] = "unknown";
  }
  return defaults;
}

/**
 * Lays out a record as Forge does. `sources` are the files that the record was parsed from, and are used to restore the
 * digits of any number that parsing rounded.
 */
export function recordText(record: JsonObject, sources: readonly (Buffer | undefined)[] = []): string {
  return withExactNumbers(`${JSON.stringify(record, null, 2)}\n`, sources);
}

/** Forge lets these fields be null even where a schema requires them. */
export const NULLABLE_FIELDS = [
  "sprintId",
  "taskId",
  "endTimestamp",
  "durationMinutes",
  "feature_id",
  "description",
  "completedAt",
  "resolvedAt",
];

/**
 * The limits that `set-summary` puts on a summary's `files_changed`. Forge's schema files do not mention that field.
 */
export const FILES_CHANGED = { mostItems: 100, longestItem: 300 };

/** The statuses that the schema does not list, but that `update-status` sets anyway. `write` refuses them. */
export function unlistedStatuses(kind: Kind): string[] {
  return kind === "bug" ? ["escalated", "abandoned"] : [];
}

/**
 * A reviver for JSON.parse that makes a schema allow what `set-summary` stores. The schema of a summary gains
 * `files_changed`, and the schema of `summaries` gains each phase that it lacks.
 */
export function widenSchemaNode(_key: string, node: unknown): unknown {
  const fields = objectAt(node, ["properties"]);
  const isSummarySchema = fields.objective && fields.verdict;
  if (isSummarySchema) fields.files_changed ??= { type: "array", items: { type: "string" } };
  const phases = objectAt(fields, ["summaries", "properties"]);
  if (phases.plan) for (const phase of SUMMARY_PHASES) phases[phase] ??= phases.plan;
  return node;
}

/**
 * Drops the null fields of a record and of its summaries, because Forge reads a null as a field that was left out. A
 * top-level field that the schema forbids is kept even if it is null, so that it is still reported.
 */
export function withoutNulls(record: JsonObject, schema: JsonObject): JsonObject {
  const declared = objectAt(schema, ["properties"]);
  const isForbidden = (key: string): boolean => schema.additionalProperties === false && !Object.hasOwn(declared, key);
  const kept = keepEntries(record, (key, value) => value !== null || isForbidden(key));
  if (!isObject(kept.summaries)) return kept;
  const summaries = Object.entries(kept.summaries).map(([phase, summary]) => [
    phase,
    isObject(summary) ? keepEntries(summary, (_, value) => value !== null) : summary,
  ]);
  return { ...kept, summaries: Object.fromEntries(summaries) };
}

export function listedStatuses(schema: JsonObject | undefined): string[] {
  return stringsAt(schema, ["properties", "status", "enum"]);
}

/** A time as Forge accepts it, such as 2026-01-31T09:30:00Z. Unlike RFC 3339, this allows an offset such as +0530. */
const DATE_TIME = /^(\d{4})-(\d\d)-(\d\d)T(\d\d):[0-5]\d:(?:[0-5]\d|60)(?:\.\d{1,9})?(?:Z|[+-](\d\d):?[0-5]\d)$/;

/** Forge checks only the spelling. This also refuses a time that does not exist, such as one on 30 February. */
export function isDateTime(text: string): boolean {
  const match = DATE_TIME.exec(text);
  if (!match) return false;
  const [year = 0, month = 0, day = 0, hour = 0, offsetHours = 0] = match.slice(1).map((digits) => Number(digits ?? 0));
  // Date moves a day that does not exist into the next month.
  const date = new Date(Date.UTC(year, month - 1, day));
  return date.getUTCMonth() === month - 1 && date.getUTCDate() === day && hour < 24 && offsetHours < 24;
}

/** Fields that one version of Forge requires, or writes, and that another does not know. */
export const VERSION_BOUND_FIELDS = ["model", "provider", "featureCount", "estimatedCostUSD"];
