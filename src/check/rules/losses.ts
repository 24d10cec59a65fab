// The rules on a change that may take stored content away, because it replaces the whole record.
//
// - `summaries`: it drops a phase summary, from which Forge's gates read their verdicts.
// - `dropped-fields`: it leaves out other fields that the stored record has, or blanks their text.
// - `overwrite`: it replaces a different record that has the same id, or both sides of a merge conflict.
// - `direct-edit`: the hook cannot work out the new content to check it. That happens with a shell command such as
//   `sed -i`, and with an edit whose old text is not in the file.

import {
  isSameValue,
  type JsonObject,
  type JsonPath,
  keepEntries,
  objectAt,
  settingAll,
  valueAt,
} from "../../base/json.ts";
import { listed, quote, shellLine, shellQuote, showName } from "../../base/text.ts";
import { hasStatus, ID_FIELDS, SOME_TIME } from "../../forge/entities.ts";
import { newerField } from "../../schema/documents.ts";
import { isUnknownField, recordViolations } from "../../schema/explain.ts";
import { differIn, isReplacement } from "../../store/identity.ts";
import { type Change, type Finding, replacedRecord, subjectOf, type Target, UNKNOWN } from "../change.ts";
import type { ProjectView } from "../project-view.ts";

/** A field that a newer schema of Forge's has is not forbidden: it is good data, and the project's schema is old. */
export function isForbiddenField(field: JsonPath, { kind, before }: Change, view: ProjectView): boolean {
  const schema = view.schema(kind);
  if (!schema || !before.record) return false;
  const isUnknown = recordViolations(schema, before.record).some(
    ({ path, error }) => isUnknownField(error) && isSameValue(path, field),
  );
  return isUnknown && !newerField(field, view.hiddenSchemas(kind));
}

export function summaries(change: Change, view: ProjectView): Finding[] {
  if (!change.after) return [];
  const stored = objectAt(replacedRecord(change), ["summaries"]);
  const isKept = (phase: string): boolean => (valueAt(change.after, ["summaries", phase]) ?? null) !== null;
  // `set` or an edit may remove a phase that the schema forbids. A `write` may not, because it can drop the phase by
  // accident, and Forge has stored phases that its own schema lacked.
  const isRepair = (phase: string): boolean =>
    Boolean(change.isFromSet || change.isDirect) && isForbiddenField(["summaries", phase], change, view);
  const dropped = keepEntries(stored, (phase, summary) => summary !== null && !isKept(phase) && !isRepair(phase));
  const phases = Object.keys(dropped).map(showName);
  if (phases.length === 0) return [];
  return [
    {
      reason: `this ${change.isDirect ? "change drops" : "write would drop"} the stored summaries of ${subjectOf(change)}: ${listed(phases)}. Forge's gates read their verdicts from them.`,
      hint: change.isDirect
        ? undefined
        : "write replaces the whole record: read it first, and send back all that should stay.",
      fix: settingAll(dropped, ["summaries"]),
    },
  ];
}

function leftOutFields(change: Change, stored: JsonObject, after: JsonObject, view: ProjectView): Finding[] {
  // A field that is sent as null is cleared on purpose. Dropped summaries are reported by the rule `summaries`.
  const leftOut = keepEntries(
    stored,
    (field, value) => field !== "summaries" && value !== null && !Object.hasOwn(after, field),
  );
  const dropped = keepEntries(leftOut, (field) => !isForbiddenField([field], change, view));
  const fields = Object.keys(dropped).map(showName);
  if (fields.length === 0) return [];
  const reason = change.isDirect
    ? `this change drops stored fields of ${subjectOf(change)}: ${listed(fields)}.`
    : `this call drops stored fields of ${subjectOf(change)}, as it replaces the whole record: ${listed(fields)}.`;
  return [{ reason, fix: settingAll(dropped) }];
}

function isBlank(value: unknown): boolean {
  return typeof value === "string" && value.trim() === "";
}

/** A shell gives an empty text for a `$(cat …)` that failed, and still runs the call. */
function blankedTexts(change: Change, stored: JsonObject, after: JsonObject): Finding[] {
  const blanked = keepEntries(
    stored,
    (field, value) => typeof value === "string" && !isBlank(value) && isBlank(after[field]),
  );
  const fields = Object.keys(blanked).map(showName);
  if (fields.length === 0) return [];
  const reason = `this ${change.isDirect ? "change" : "call"} blanks stored text of ${subjectOf(change)}: ${listed(fields)}.`;
  return [{ reason, code: "blanked-text", fix: settingAll(blanked) }];
}

export function droppedFields(change: Change, view: ProjectView): Finding[] {
  const { kind, after } = change;
  const stored = hasStatus(kind) || kind === "event" ? replacedRecord(change) : undefined;
  if (!stored || !after || change.isFromSet) return [];
  return [...leftOutFields(change, stored, after, view), ...blankedTexts(change, stored, after)];
}

const MOST_NAMED = 5;

function otherEvent(change: Change): Finding[] {
  const { kind, after = {}, filled = [] } = change;
  const stored = kind === "event" && !change.isFromSet ? replacedRecord(change) : undefined;
  if (!stored) return [];
  // The times that the real tool fills in differ between two calls that emit the same event, so they do not count.
  const isFilledIn = (field: string): boolean => filled.includes(field) || stored[field] === SOME_TIME;
  const differing = Object.keys(after).filter(
    (field) => !isFilledIn(field) && !isSameValue(stored[field] ?? null, after[field]),
  );
  if (differing.length === 0) return [];
  const fields = listed(differing.map(showName), MOST_NAMED);
  return [
    {
      reason: `a different ${subjectOf(change)} is already stored, and this call replaces it. They differ in ${fields}.`,
      hint: "Give each event an eventId of its own.",
    },
  ];
}

/** A task or bug that keeps its path gets no warning, because planning it again may rewrite everything else. */
function otherWork(change: Change): Finding[] {
  const { kind, after, isFromSet } = change;
  const stored = (kind === "task" || kind === "bug") && !isFromSet ? replacedRecord(change) : undefined;
  if (!stored || !after || !differIn("path", stored, after)) return [];
  if (!isReplacement(kind, stored, after)) return [];
  const undo = shellLine(["store-guard", "undo", kind, String(change.id?.value)]);
  const reason = `this replaces ${subjectOf(change)}, ${quote(stored.title)}, with another title and another path. If it is other work, it needs its own id (${undo} brings the first back).`;
  return [{ reason, example: [{ path: [ID_FIELDS[kind] ?? ""], value: UNKNOWN }] }];
}

export function overwrite(change: Change): Finding[] {
  if (change.action !== "replace" || !change.after) return [];
  if (change.before.flaw !== "conflict") return [...otherEvent(change), ...otherWork(change)];
  return [
    {
      reason: `the stored ${subjectOf(change)} holds merge conflict markers, and this replaces both sides.`,
      hint: "Resolve the conflict in its file first, keeping what each side changed.",
    },
  ];
}

export function directEdit(target: Target): Finding[] {
  const { kind, id, before } = target;
  if (!before.record) return [];
  const name = shellQuote(String(id?.value));
  const hint = hasStatus(kind)
    ? `Use store-guard set ${kind} ${name} <field>=<value>, or for its status store-cli update-status ${kind} ${name} status <status>`
    : "Send the whole record through store-cli instead.";
  return [
    {
      reason: `this rewrites the file of ${subjectOf(target)} with content that cannot be worked out beforehand, and so not checked.`,
      hint,
    },
  ];
}
