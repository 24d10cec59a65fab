// The rule `dropped-fields`: a write leaves out fields that the stored record has, or blanks their text.

import { type JsonObject, keepEntries, settingAll } from "../../base/json/value.ts";
import { listed, showName } from "../../base/text/message.ts";
import { hasStatus } from "../../forge/entities.ts";
import type { Change } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import { isForbiddenField } from "./forbidden-field.ts";
import { type Finding, replacedRecord, subjectOf } from "./rule.ts";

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
