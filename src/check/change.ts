// What a rule is given and what it returns. A Change describes what would happen to one file of the store. A call, an
// agent's edit, a script's write and a commit are each turned into Changes, so that the same rules can judge them all.
// A rule returns a Finding for each fault in a Change, and judge.ts decides whether that blocks or warns.

import type { JsonObject, JsonPath, Patch } from "../base/json.ts";
import type { Payload } from "../base/payload.ts";
import { showName } from "../base/text.ts";
import { eventFolder, ID_FIELDS, type Kind, type Place, staysInFolder } from "../forge/entities.ts";
import { type Project, storeFor } from "../forge/project.ts";
import type { Stored } from "../store/source.ts";
import type { ProjectView } from "./project-view.ts";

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

/** A message shows this many reasons and counts the rest. */
export const MOST_REASONS = 20;

/** The kind of fault, for findings that other code must tell apart. Code branches on this, never on a reason's text. */
export type FindingCode =
  | "unreadable"
  | "conflict-markers"
  | "repeated-key"
  | "missing-field"
  | "unknown-field"
  | "outdated-schema"
  | "bad-value"
  | "blanked-text"
  | "bad-name"
  | "case-twin"
  | "wrong-id"
  | "misfiled"
  | "missing-target"
  | "ring"
  | "unlisted-task"
  | "listed-twice"
  | "no-approving-summary"
  | "revision-asked"
  | "illegal-move"
  | "unchecked-move";

/** How `scan` suggests mending a stored record. It may change another record, such as the sprint of a faulty task. */
export interface Remedy {
  /** Relative to the store. */
  file: string;
  /** It holds UNKNOWN for a value that only a person can supply. */
  patch: Patch;
  /** There is only one way to mend the fault, and it invents and discards nothing, so `scan --fix` applies it. */
  isSafe?: boolean;
}

export interface Finding {
  /** What is wrong, as a sentence for the user. */
  reason: string;
  code?: FindingCode;
  /** The field that has the fault. */
  path?: JsonPath;
  /** The value or id that has the fault. With `code` and `path`, it tells one fault of a record from another. */
  value?: unknown;
  /** Advice that is shown only if there is no corrected call to suggest. */
  hint?: string;
  /** Advice that is shown even beside a corrected call. */
  caution?: string;
  /** For an illegal move, the statuses on the legal route from the stored status to the wanted one. */
  route?: readonly string[];
  /** A patch to the new record that mends this one fault. decide.ts turns it into a call to suggest. */
  fix?: Patch;
  /** Like `fix`, for a fault in the call's words. It returns the corrected arguments, if there are any. */
  fixCall?: () => readonly string[] | undefined;
  /** `fix` works only as a `write` of the whole record, whichever verb the call had. */
  needsWholeRecord?: true;
  /** A patch for when the right value is not known. It removes the value, or sets UNKNOWN for the caller to fill in. */
  example?: Patch;
  /** Like `example`, for a fault in the call's words. */
  exampleCall?: () => readonly string[];
  /** How to mend the fault in a record that is stored already. */
  remedy?: Remedy;
  /**
   * The finding never blocks, whatever the rule's level, because the fault is older than the call or may be no fault.
   */
  onlyWarns?: boolean;
  /** The real tool would read the arguments in other places than the caller meant, so the other rules are skipped. */
  misreads?: true;
}

/** Whether the finding is that a record goes on without the approval of one of its own reviews. */
export function isAboutReview({ code }: Pick<Finding, "code">): boolean {
  return code === "no-approving-summary" || code === "revision-asked";
}

/** A rule on what would happen to the store. */
export type ChangeRule = (change: Change, view: ProjectView) => Finding[];

/** How a message names the record, such as `task T1`. */
export function subjectOf({ kind, id }: Target): string {
  return id ? `${kind} ${showName(String(id.value))}` : kind;
}

/** The value of the record's id field, which may differ from its file's name. A number is returned as text. */
export function idIn(record: JsonObject, { kind }: Change): unknown {
  const id = record[ID_FIELDS[kind] ?? ""];
  return typeof id === "number" ? String(id) : id;
}

/**
 * The stored version of the record that a change replaces whole. Undefined for any other action, and if the file holds
 * a record with another id, since that is not an earlier version of this one.
 */
export function replacedRecord(change: Change): JsonObject | undefined {
  const { action, before, id } = change;
  if (action !== "replace" || !before.record) return undefined;
  const storedId = idIn(before.record, change);
  return change.isFromSet || typeof storedId !== "string" || storedId === id?.value ? before.record : undefined;
}

/** Whether the id in the record differs from its file's name, as in a backup such as `T1.orig.json`. */
export function holdsAnotherId(change: Change): boolean {
  const held = change.after && idIn(change.after, change);
  return typeof held === "string" && held !== "" && held !== change.id?.value;
}

/** A remedy for the change's own file. It is never safe for a file that holds another id, which may be a backup. */
export function ownRemedy(
  change: Change,
  patch: Patch,
  { isSafe = false }: Pick<Remedy, "isSafe"> = {},
): Remedy | undefined {
  const { file } = change;
  return file === undefined ? undefined : { file, patch, isSafe: isSafe && !holdsAnotherId(change) };
}
