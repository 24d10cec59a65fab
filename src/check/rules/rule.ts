import type { Patch } from "../../base/json/patch.ts";
import type { JsonObject, JsonPath } from "../../base/json/value.ts";
import { showName } from "../../base/text/escape.ts";
import { ID_FIELDS } from "../../forge/entities.ts";
import type { Change, Target } from "../change.ts";
import type { ProjectView } from "../project-view.ts";

/** A message shows this many reasons and counts the rest. */
export const MOST_REASONS = 20;

/** What is wrong, for the findings that other code must tell apart. Logic goes by this, never by a reason's words. */
export type FindingCode =
  | "unreadable"
  | "conflict-markers"
  | "repeated-key"
  | "missing-field"
  | "unknown-field"
  | "outdated-schema"
  | "bad-value"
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

/** A change to one stored record. It may be another record than the one with the fault. */
export interface Remedy {
  /** Relative to the store. */
  file: string;
  /** With UNKNOWN for a value that only a person knows. */
  patch: Patch;
  /** The fault has one possible reading, and this invents and discards nothing. So scan --fix applies it. */
  isSafe?: boolean;
}

export interface Finding {
  reason: string;
  code?: FindingCode;
  /** The field that it is about. */
  path?: JsonPath;
  /** The value or the id that it is about. With the code and the path, it tells one fault of a record from another. */
  value?: unknown;
  /** What to do, shown where there is no fix. */
  hint?: string;
  /** A hint that is shown beside a fix too. */
  caution?: string;
  route?: readonly string[];
  /** Mends this one problem in the record. It is shown only once the rules have allowed the result. */
  fix?: Patch;
  /** As `fix`, for a problem in a call's words: gives the corrected arguments. */
  fixCall?: () => readonly string[] | undefined;
  /** The fix is a write of the whole record, whatever the call was. */
  needsWholeRecord?: true;
  /** As `fix`, but it leaves a value out, or puts UNKNOWN where only the caller knows one. */
  example?: Patch;
  exampleCall?: () => readonly string[];
  /** Mends a stored record. */
  remedy?: Remedy;
  /** It is not this call's doing, or may well be right, so it warns whatever the rule's level. */
  onlyWarns?: boolean;
  /** The arguments are not where the caller meant them, so other rules would judge a call that nobody made. */
  misreads?: true;
}

/** A rule on what would happen to the store. */
export type ChangeRule = (change: Change, view: ProjectView) => Finding[];

/** Such as `task T1`. */
export function subjectOf({ kind, id }: Target): string {
  return id ? `${kind} ${showName(String(id.value))}` : kind;
}

/** The id that a record gives for itself. */
export function idIn(record: JsonObject, { kind }: Change): unknown {
  const id = record[ID_FIELDS[kind] ?? ""];
  return typeof id === "number" ? String(id) : id;
}

/** The stored version of the record that a call replaces. A file that holds another record has none. */
export function replacedRecord(change: Change): JsonObject | undefined {
  const { action, before, id } = change;
  if (action !== "replace" || !before.record) return undefined;
  const storedId = idIn(before.record, change);
  return change.isFromSet || typeof storedId !== "string" || storedId === id?.value ? before.record : undefined;
}

/** Such a file may be a copy, a backup, a merge tool's version or a record under a descriptive name. */
export function holdsAnotherId(change: Change): boolean {
  const held = change.after && idIn(change.after, change);
  return typeof held === "string" && held !== "" && held !== change.id?.value;
}

/** A file that holds another id may be someone's backup, so no remedy for it is safe. */
export function ownRemedy(change: Change, patch: Patch, isSafe: boolean = false): Remedy | undefined {
  const { file } = change;
  return file === undefined ? undefined : { file, patch, isSafe: isSafe && !holdsAnotherId(change) };
}
