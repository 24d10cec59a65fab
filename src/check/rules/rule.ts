// What a rule is and what it returns, and the helpers that several rules share. A rule is a function that returns a
// Finding for each fault. judge.ts decides whether a finding blocks or warns.

import type { JsonObject, JsonPath, Patch } from "../../base/json/value.ts";
import { showName } from "../../base/text/message.ts";
import { ID_FIELDS } from "../../forge/entities.ts";
import type { Change, Target } from "../change.ts";
import type { ProjectView } from "../project-view.ts";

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
  /** A patch to the new record that mends this one fault. correct.ts turns it into a call to suggest. */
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
