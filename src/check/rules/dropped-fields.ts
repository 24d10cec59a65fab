// dropped-fields: a write leaves out fields that the stored record has.

import { settingAll } from "../../base/json/patch.ts";
import { keepEntries } from "../../base/json/value.ts";
import { showName } from "../../base/text/escape.ts";
import { listed } from "../../base/text/phrases.ts";
import { isTracked } from "../../forge/entities.ts";
import type { Change } from "../change.ts";
import { type Finding, replacedRecord, subjectOf } from "./rule.ts";

export function droppedFields(change: Change): Finding[] {
  const { kind, after } = change;
  if (!after || change.isFieldwise) return [];
  const stored = isTracked(kind) || kind === "event" ? replacedRecord(change) : undefined;
  // A field sent as null is cleared on purpose.
  const dropped = keepEntries(
    stored ?? {},
    (field, value) => field !== "summaries" && value !== null && !Object.hasOwn(after, field),
  );
  const fields = Object.keys(dropped).map(showName);
  if (fields.length === 0) return [];
  const reason = change.isDirect
    ? `this change drops stored fields of ${subjectOf(change)}: ${listed(fields)}.`
    : `this call drops stored fields of ${subjectOf(change)}, as it replaces the whole record: ${listed(fields)}.`;
  return [{ reason, fix: settingAll(dropped) }];
}
