// Forge's kinds of record, where each is kept in the store, and the fields by which one names others.

import { type JsonObject, valueAt } from "../base/json/value.ts";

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

/** The inverse of storeFile. Returns undefined for a path at which Forge keeps nothing, such as `tasks/notes.txt`. */
export function placeOf(file: string): Place | undefined {
  if (file === COLLATION_FILE) return { kind: "collation-state" };
  const [folder, ...subfolders] = file.split("/");
  const name = subfolders.pop() ?? "";
  if (folder === EVENTS_FOLDER) return subfolders.length > 1 ? undefined : placeUnderEvents(name, subfolders[0]);
  const entity = ENTITIES_WITH_STATUS.find((candidate) => entityFolder(candidate) === folder);
  const id = idOfFile(name);
  return entity && id !== undefined && subfolders.length === 0 ? { kind: entity, id } : undefined;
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
