// Warns of an event whose times cannot be right. A schema cannot express that, so this is a part of the rule `schema`.

import { quote } from "../../base/text/message.ts";
import type { Change } from "../change.ts";
import type { Finding } from "./rule.ts";

const DAY_MS = 86_400_000;

/** Only the times that the caller gave count. One that the real tool fills in, or that was stored already, does not. */
export function impossibleTimes({ kind, action, before, after, filled = [] }: Change): Finding[] {
  if (kind !== "event" || action === "inspect" || !after) return [];
  const fields = ["startTimestamp", "endTimestamp"];
  const timeIn = (field: string): number => (filled.includes(field) ? Number.NaN : Date.parse(String(after[field])));
  if (fields.every((field) => after[field] === before.record?.[field])) return [];
  const ahead = fields.find((field) => timeIn(field) > Date.now() + DAY_MS);
  if (ahead) return [{ reason: `${ahead} ${quote(after[ahead])} lies more than a day ahead.`, onlyWarns: true }];
  if (!(timeIn("endTimestamp") < timeIn("startTimestamp"))) return [];
  const reason = `the event ends at ${quote(after.endTimestamp)}, before it starts at ${quote(after.startTimestamp)}.`;
  return [{ reason, onlyWarns: true }];
}
