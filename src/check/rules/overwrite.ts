// overwrite: an event would replace a different one that has the same id.
import { isDeepStrictEqual } from "node:util";
import { showName } from "../../base/text/escape.ts";
import { listed } from "../../base/text/phrases.ts";
import { SOME_TIME } from "../../forge/defaults.ts";
import type { Change } from "../change.ts";
import { type Finding, replacedRecord, subjectOf } from "./rule.ts";

export function overwrite(change: Change): Finding[] {
  const { kind, after = {}, filled = [] } = change;
  const stored = kind === "event" ? replacedRecord(change) : undefined;
  // What the tool fills in differs from one run to the next, also for the very same event.
  const differing = Object.keys(stored ? after : {}).filter(
    (field) =>
      !filled.includes(field) &&
      stored?.[field] !== SOME_TIME &&
      !isDeepStrictEqual(stored?.[field] ?? null, after[field]),
  );
  if (differing.length === 0) return [];
  const fields = listed(differing.map(showName), 5);
  return [
    {
      reason: `a different ${subjectOf(change)} is already stored, and this call replaces it. They differ in ${fields}.`,
      hint: "Give each event an eventId of its own.",
    },
  ];
}
