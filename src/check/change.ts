// What would happen to one file of the store. Every origin becomes this value, and the rules judge nothing else.

import type { Payload } from "../base/json/payload.ts";
import type { JsonObject, JsonPath } from "../base/json/value.ts";
import { eventFolder, ID_FIELDS, type Kind, type Place, staysInFolder } from "../forge/entities.ts";
import { type Project, storeFor } from "../forge/project.ts";
import type { Stored } from "../store/source.ts";

/** Stands for text that cannot be known yet. No real argument holds a NUL. */
export const UNKNOWN = "\0unknown\0";

/** A value that becomes part of a path, with the name of the field that holds it. */
export interface Name {
  label: string;
  value: unknown;
}

export interface Change {
  /** `inspect` is a stored record put before the rules as it stands. */
  action: "replace" | "amend" | "remove" | "purge" | "log" | "inspect";
  kind: Kind;
  id?: Name;
  /** The events folder that it is filed under. */
  folder?: Name;
  /** Relative to the store; undefined where the names do not give one. */
  file: string | undefined;
  before: Stored;
  after?: JsonObject;
  /** What an amendment sets. The rest of the record is not this change's doing. */
  sets?: readonly JsonPath[];
  /** The fields of `after` that the real tool supplies. */
  filled?: readonly string[];
  /** The JSON text that the change is made from. `name` starts a sentence about it. */
  input?: { name: string; payload: Payload };
  alsoRemoves?: string;
  /** Forge renames an event's file to the id inside it. */
  renamesTo?: string;
  /** It is made to the file itself, so the real tool neither completes nor refuses it. */
  isDirect?: boolean;
  /** The caller chose each field that differs, so none is dropped or replaced by accident. */
  isFromSet?: boolean;
  /** It may sum up several changes, as between two git versions, so a status may have moved several steps. */
  spansSeveralWrites?: boolean;
}

export type Target = Pick<Change, "kind" | "id" | "folder" | "file" | "before">;

/** The target of a change that is known by its file, not by a call. */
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
  return [file, alsoRemoves, renamesTo, purged].flatMap((name) => (name ? `${storeFor(project, kind)}/${name}` : []));
}

export function onlyAppends({ action, after }: Change): boolean {
  return action === "log" && after !== undefined;
}
