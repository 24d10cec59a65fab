// summaries: a write would drop a phase summary, from which Forge's gates read their verdicts.

import { settingAll } from "../../base/json/patch.ts";
import { keepEntries, objectAt, valueAt } from "../../base/json/value.ts";
import { showName } from "../../base/text/escape.ts";
import { listed } from "../../base/text/phrases.ts";
import type { Change } from "../change.ts";
import { type Finding, replacedRecord, subjectOf } from "./rule.ts";

export function summaries(change: Change): Finding[] {
  if (!change.after) return [];
  const stored = objectAt(replacedRecord(change), ["summaries"]);
  const isKept = (phase: string): boolean => (valueAt(change.after, ["summaries", phase]) ?? null) !== null;
  const dropped = keepEntries(stored, (phase, summary) => summary !== null && !isKept(phase));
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
