// The rule `dropped-fields`: a write leaves out fields that the stored record has.

import { settingAll } from "../../base/json/patch.ts";
import { keepEntries } from "../../base/json/value.ts";
import { showName } from "../../base/text/escape.ts";
import { listed } from "../../base/text/phrases.ts";
import { hasStatus } from "../../forge/entities.ts";
import type { Change } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import { isForbiddenField } from "./forbidden-field.ts";
import { type Finding, replacedRecord, subjectOf } from "./rule.ts";

export function droppedFields(change: Change, view: ProjectView): Finding[] {
  const { kind, after } = change;
  if (!after || change.isFromSet) return [];
  const stored = hasStatus(kind) || kind === "event" ? replacedRecord(change) : undefined;
  // A field that is sent as null is cleared on purpose. Dropped summaries are reported by the rule `summaries`.
  const leftOut = keepEntries(
    stored ?? {},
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
