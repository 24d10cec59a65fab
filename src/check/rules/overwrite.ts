// The rule `overwrite`: a record would replace a different one that has the same id, or both sides of a merge conflict.

import { isSameValue } from "../../base/json/value.ts";
import { listed, quote, shellLine, showName } from "../../base/text/message.ts";
import { SOME_TIME } from "../../forge/defaults.ts";
import { ID_FIELDS } from "../../forge/entities.ts";
import { differIn, isReplacement } from "../../store/identity.ts";
import { type Change, UNKNOWN } from "../change.ts";
import { type Finding, replacedRecord, subjectOf } from "./rule.ts";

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
