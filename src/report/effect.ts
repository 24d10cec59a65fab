import { isSameValue } from "../base/json/value.ts";
import { showName } from "../base/text/escape.ts";
import { listed } from "../base/text/phrases.ts";
import { type Change, UNKNOWN } from "../check/change.ts";
import type { Verdict } from "../check/decide.ts";
import { subjectOf } from "../check/rules/rule.ts";
import { SOME_TIME } from "../forge/defaults.ts";
import { fieldName } from "../schema/explain.ts";
import { type FieldJson, fieldsJson } from "./changes.ts";

function changesNothing({ action, before, after }: Change): boolean {
  if (action === "log") return before.flaw === "empty";
  return after ? isSameValue(before.record, after) : before.state === "missing";
}

/** The fields that a call would change, with words in place of what only the real tool knows. */
export function changedFields({ action, before, after, filled = [] }: Change): FieldJson[] {
  const text = JSON.stringify(
    action === "log"
      ? []
      : fieldsJson(before.record, after).map((field) =>
          filled.includes(field.field) ? { ...field, new: "(set by store-cli)" } : field,
        ),
  );
  return JSON.parse(text.replaceAll(SOME_TIME, "(now)").replaceAll(JSON.stringify(UNKNOWN), '"(unknown)"'));
}

/** What a call would do, in a few words. Undefined for one that changes nothing. */
export function describeEffect({ call, change }: Verdict): string | undefined {
  if (!change || call.isDryRun) return undefined;
  const { action, before, after, sets = [], folder } = change;
  if (changesNothing(change)) return undefined;
  const [subject, sprint] = [subjectOf(change), showName(String(folder?.value))];
  const [from, to] = [before.record?.status, after?.status];
  const move =
    change.kind !== "progress-entry" && from && to && from !== to
      ? `${showName(String(from))} → ${showName(String(to))}`
      : "";
  if (action === "purge") return `delete the events of ${sprint}`;
  if (action === "log") return `${after ? "add to" : "clear"} the progress log of ${sprint}`;
  if (action === "remove") return `delete ${subject}`;
  if (action === "replace")
    return before.state === "missing" ? `create ${subject}` : `replace ${subject}${move && `: ${move}`}`;
  if (!before.record) return undefined;
  return move ? `${subject}: ${move}` : `${subject}: set ${listed(sets.map(fieldName))}`;
}
