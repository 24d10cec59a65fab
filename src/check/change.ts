// A Change describes what would happen to one file of the store. A call, an agent's edit, a script's write and a commit
// are each turned into Changes, so that the same rules can judge them all.

import type { Payload } from "../base/json/payload.ts";
import type { JsonObject, JsonPath } from "../base/json/value.ts";
import { eventFolder, ID_FIELDS, type Kind, type Place, staysInFolder } from "../forge/entities.ts";
import { type Project, storeFor } from "../forge/project.ts";
import type { Stored } from "../store/source.ts";

/**
 * Stands for text that the guard cannot know, such as the value of `$id` in a command that the hook sees before it
 * runs. It holds NUL characters, which no real argument can. Rules must find no fault with it.
 */
export const UNKNOWN = "\0unknown\0";

/** A value that becomes part of a file's path. For example, `{ label: "taskId", value: "T1" }` gives tasks/T1.json. */
export interface Name {
  label: string;
  value: unknown;
}

export interface Change {
  /**
   * - `replace` writes a whole record, whether or not one is stored.
   * - `amend` sets some fields of a stored record, as update-status does.
   * - `remove` deletes a record.
   * - `purge` deletes all the events of a sprint.
   * - `log` adds a line to a progress log or, without `after`, empties the log.
   * - `inspect` changes nothing. It has the rules judge a stored record, given in `after`, as `scan` does.
   */
  action: "replace" | "amend" | "remove" | "purge" | "log" | "inspect";
  kind: Kind;
  id?: Name;
  /** For an event, a usage sidecar or a progress log: its folder in events/, which is usually a sprint's id. */
  folder?: Name;
  /** Relative to the store. Undefined for a purge, and if the id or the folder is unknown or is no plain file name. */
  file: string | undefined;
  before: Stored;
  /** The record as it would be stored. Absent if it is removed, or if the new content is not a JSON object. */
  after?: JsonObject;
  /** The fields that an `amend` sets. Faults in the record's other fields are not blamed on this change. */
  sets?: readonly JsonPath[];
  /** The fields of `after` that the real tool fills in, such as an event's timestamps. */
  filled?: readonly string[];
  /** The JSON file that the change is made from. `name` starts a sentence about it, such as "the file plan.json". */
  input?: { name: string; payload: Payload };
  /** A second file that the change deletes: merge-sidecar deletes the sidecar that it has merged into the event. */
  alsoRemoves?: string;
  /** When Forge amends an event whose file is not named after its eventId, it moves the event to this file. */
  renamesTo?: string;
  /**
   * The file is written without store-cli, as by an editor, so the real tool neither completes nor refuses the record.
   */
  isDirect?: boolean;
  /** `store-guard set` made the change from the stored record, so no field is dropped or replaced by accident. */
  isFromSet?: boolean;
  /**
   * Several writes may lie between `before` and `after`, as between two commits, so a status may move several steps.
   */
  spansSeveralWrites?: boolean;
}

/** The file that a change applies to, and what is stored in it. */
export type Target = Pick<Change, "kind" | "id" | "folder" | "file" | "before">;

/** The target of a change for which the file is given, as for an edit. For a call, it comes from the arguments. */
export function targetAt(file: string, { kind, id, sprintId }: Place, before: Stored): Target {
  const name = (label: string, value: string | undefined): Name | undefined =>
    value === undefined ? undefined : { label, value };
  return { kind, file, before, id: name(ID_FIELDS[kind] ?? "id", id), folder: name("sprintId", sprintId) };
}

/** The absolute paths that a change is expected to write or remove. */
export function expectedFiles(
  { action, kind, file, folder, alsoRemoves, renamesTo }: Change,
  project: Project,
): string[] {
  const purged = action === "purge" && staysInFolder(folder?.value) ? eventFolder(folder.value) : undefined;
  return [file, alsoRemoves, renamesTo, purged].filter(Boolean).map((name) => `${storeFor(project, kind)}/${name}`);
}

/** Whether the change only adds a line to a progress log. */
export function onlyAppends({ action, after }: Change): boolean {
  return action === "log" && after !== undefined;
}
