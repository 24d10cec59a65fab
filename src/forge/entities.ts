// Forge's kinds of record, and where each is kept in the store.

export const ENTITIES = ["sprint", "task", "bug", "event", "feature"] as const;
export type Entity = (typeof ENTITIES)[number];

/** The entities that have a status and a folder of their own. */
export const TRACKED_ENTITIES = ["sprint", "task", "bug", "feature"] as const;
export type TrackedEntity = (typeof TRACKED_ENTITIES)[number];

/** Each kind has a schema named `<kind>.schema.json`. */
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
/** Take events although no sprint has their name. */
export const RESERVED_EVENT_FOLDERS = ["bugs", "enhancement"];

export function needsNoSprint(folder: string): boolean {
  return RESERVED_EVENT_FOLDERS.includes(folder) || folder.startsWith("SYS-");
}

export const COLLATION_FILE = "COLLATION_STATE.json";

export const PROGRESS_LOG = "progress.log";

export function isTracked(kind: string | undefined): kind is TrackedEntity {
  return TRACKED_ENTITIES.includes(kind as TrackedEntity);
}

export function entityFolder(entity: TrackedEntity): string {
  return `${entity}s`;
}

export function recordFile(entity: TrackedEntity, id: string): string {
  return `${entityFolder(entity)}/${id}.json`;
}

export function eventFolder(sprintId: string): string {
  return `${EVENTS_FOLDER}/${sprintId}`;
}

/** A record's place, relative to the store. `sprintId` is read only for what is filed under a sprint. */
export function storeFile(kind: Kind, id: string, sprintId: string): string {
  if (isTracked(kind)) return recordFile(kind, id);
  if (kind === "collation-state") return COLLATION_FILE;
  if (kind === "progress-entry") return `${eventFolder(sprintId)}/${PROGRESS_LOG}`;
  return `${eventFolder(sprintId)}/${kind === "event" ? id : `_${id}_usage`}.json`;
}

/** The id in a record's file name; undefined for a file that Forge does not take for a record. */
export function idOfFile(name: string): string | undefined {
  return name.endsWith(".json") ? name.slice(0, -".json".length) : undefined;
}

/** The event that a sidecar's file name refers to. */
export function eventOfSidecar(name: string): string | undefined {
  return /^_(.+)_usage\.json$/s.exec(name)?.[1];
}

/** What a file of the store holds. An event directly in events/ has no `sprintId`. */
export interface Place {
  kind: Kind;
  id?: string;
  sprintId?: string;
}

/** The inverse of storeFile. Undefined for a file that Forge takes for no record. */
export function placeOf(file: string): Place | undefined {
  if (file === COLLATION_FILE) return { kind: "collation-state" };
  const [folder, ...rest] = file.split("/");
  const [name = "", sprintId, deeper] = rest.reverse();
  const id = idOfFile(name);
  const entity = TRACKED_ENTITIES.find((tracked) => entityFolder(tracked) === folder);
  if (entity) return id === undefined || sprintId !== undefined ? undefined : { kind: entity, id };
  if (folder !== EVENTS_FOLDER || deeper !== undefined) return undefined;
  if (name === PROGRESS_LOG) return { kind: "progress-entry", sprintId };
  const usageOf = eventOfSidecar(name);
  if (usageOf) return { kind: "event-sidecar", id: usageOf, sprintId };
  // Forge passes over an event file that starts with an underscore.
  return id === undefined || name.startsWith("_") ? undefined : { kind: "event", id, sprintId };
}

/** Whether an id stays inside its folder when Forge makes a path of it. */
export function staysInFolder(id: unknown): id is string {
  return typeof id === "string" && !["", ".", ".."].includes(id) && !id.includes("/") && !id.includes("\0");
}

/** Where `set-summary` looks when it is given no file. */
export function defaultSummaryFile(entity: Kind, phase: string, recordPath: string): string {
  const folder = recordPath.replace(/(^|\/)[^/]*\.(md|json)$/i, "") || ".";
  const stems: Record<string, string> = {
    code_review: "review_code",
    plan: entity === "bug" ? "bug_fix_plan" : "plan",
  };
  const stem = Object.hasOwn(stems, phase) ? stems[phase] : phase;
  return `${folder}/${stem?.replaceAll("_", "-").toUpperCase()}-SUMMARY.json`;
}

export function isRecordFile(file: string): boolean {
  const kind = placeOf(file)?.kind;
  return kind !== undefined && kind !== "progress-entry";
}
