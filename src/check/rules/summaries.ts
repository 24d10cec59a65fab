// The rule `summaries`: a write would drop a phase summary, from which Forge's gates read their verdicts.

import { keepEntries, objectAt, settingAll, valueAt } from "../../base/json/value.ts";
import { listed, showName } from "../../base/text/message.ts";
import type { Change } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import { isForbiddenField } from "./forbidden-field.ts";
import { type Finding, replacedRecord, subjectOf } from "./rule.ts";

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
