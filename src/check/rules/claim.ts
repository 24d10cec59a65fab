// claim: a call takes what another session has taken already: a record's status, or its id.

import { fieldChanges } from "../../base/json/diff.ts";
import { quote, showName } from "../../base/text/escape.ts";
import { shellLine } from "../../base/text/shell-quote.ts";
import { isTracked } from "../../forge/entities.ts";
import { type Claims, readClaims } from "../../history/claims.ts";
import type { StoreView } from "../../store/view.ts";
import type { Change } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import { type Finding, replacedRecord, subjectOf } from "./rule.ts";
import { updatedField } from "./transition.ts";

/** A batch asks about many records. From its second question on, one reading of the history answers all. */
const claimsOfAll = new WeakMap<StoreView, Map<string, Claims> | undefined>();

function claimsOn(file: string, { project, store }: ProjectView): Claims | undefined {
  const all = claimsOfAll.get(store) ?? (claimsOfAll.has(store) ? readClaims(project.store) : undefined);
  claimsOfAll.set(store, all);
  return (all ?? readClaims(project.store, file)).get(file);
}

export function claim(change: Change, view: ProjectView): Finding[] {
  const { kind, file, before, after, isFieldwise } = change;
  if (!file || !isTracked(kind) || !before.record || !after) return [];
  const stored = replacedRecord(change);
  const setsStatusAgain =
    before.record.status === after.status &&
    (updatedField(change) === "status" || (!!stored && fieldChanges(stored, after).length === 0));
  const retitles = !!stored && !isFieldwise && stored.title !== after.title;
  const session = setsStatusAgain || retitles ? view.sources.session?.() : undefined;
  const { statusSet, created } = (session && claimsOn(file, view)) || {};
  const other = retitles ? created : statusSet?.status === after.status ? statusSet : undefined;
  if (!other?.session || other.session === session) return [];
  const who = `another session (${[other.agent ?? [], other.session].flat().map(showName).join(" ")}, entry ${other.entry})`;
  const undo = shellLine(["store-guard", "undo", kind, String(change.id?.value)]);
  return [
    {
      reason: retitles
        ? `${who} created ${subjectOf(change)} as ${quote(stored.title)}, and this retitles it. If it is other work, it needs its own id (${undo} brings the first back).`
        : `${who} has already set ${subjectOf(change)} to ${showName(String(after.status))}, so it may be working on it. Take other work, unless it was handed over.`,
    },
  ];
}
