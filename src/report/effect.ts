import { showName } from "../base/text/escape.ts";
import { listed } from "../base/text/phrases.ts";
import type { Verdict } from "../check/decide.ts";
import { subjectOf } from "../check/rules/rule.ts";
import { fieldName } from "../schema/explain.ts";

/** What a call would do, in a few words. Undefined for one that changes nothing. */
export function describeEffect({ call, change }: Verdict): string | undefined {
  if (!change || call.isDryRun) return undefined;
  const { action, before, after, sets = [], folder } = change;
  const [subject, sprint] = [subjectOf(change), showName(String(folder?.value))];
  const [from, to] = [before.record?.status, after?.status];
  const move =
    change.kind !== "progress-entry" && from && to && from !== to
      ? `${showName(String(from))} → ${showName(String(to))}`
      : "";
  if (action === "purge") return `delete the events of ${sprint}`;
  if (action === "log") return `${after ? "add to" : "clear"} the progress log of ${sprint}`;
  if (action === "remove") return before.state === "missing" ? undefined : `delete ${subject}`;
  if (action === "replace")
    return before.state === "missing" ? `create ${subject}` : `replace ${subject}${move && `: ${move}`}`;
  if (!before.record) return undefined;
  return move ? `${subject}: ${move}` : `${subject}: set ${listed(sets.map(fieldName)) || "nothing new"}`;
}
