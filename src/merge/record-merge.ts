// Merges two branches' versions of a record. The driver writes the result, and the checks judge a merge commit by it.

import { patched } from "../base/json/patch.ts";
import { type JsonObject, valueAt } from "../base/json/value.ts";
import { quote } from "../base/text/escape.ts";
import { listed } from "../base/text/phrases.ts";
import { targetAt } from "../check/change.ts";
import { identityOf, judgeChange, type Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { isTracked, type Place } from "../forge/entities.ts";
import type { StateMachine } from "../forge/transitions.ts";
import { fieldName } from "../schema/explain.ts";
import { mergeIdLists, mergeRecords, type Resolver, type Sides } from "../store/merge.ts";
import { NOT_KNOWN } from "../store/source.ts";

export interface BranchMerge {
  /** Each has all that merged, and its own side of each conflict. Without conflicts they are equal. */
  ours: JsonObject;
  theirs: JsonObject;
  /** Why the two conflict, if they do. */
  conflict?: { code: "fields" | "two-records" | "new-fault"; detail: string };
}

/** Of two statuses on one forward path, the further. A side that has gone back has had a setback, which must be seen. */
function furtherStatus(
  { base, ours, theirs }: Sides,
  machine: StateMachine | undefined,
): { value: unknown } | undefined {
  if (!machine || typeof ours !== "string" || typeof theirs !== "string") return undefined;
  const wentBack = (status: string): boolean => typeof base === "string" && machine.isPast(base, status);
  if (wentBack(ours) !== wentBack(theirs)) return undefined;
  return machine.isPast(ours, theirs) ? { value: ours } : machine.isPast(theirs, ours) ? { value: theirs } : undefined;
}

function faultsOf(file: string, place: Place, record: JsonObject, view: ProjectView): Problem[] {
  return judgeChange({ ...targetAt(file, place, NOT_KNOWN), action: "inspect", after: record }, view, [
    "schema",
    "record-id",
  ]).blocks;
}

/** `base` is undefined where both branches created the file. */
export function mergeBranches(
  file: string,
  place: Place,
  base: JsonObject | undefined,
  ours: JsonObject,
  theirs: JsonObject,
  view: ProjectView,
): BranchMerge {
  const { kind } = place;
  const resolve: Resolver = (path, sides) =>
    path.join() === "status" && isTracked(kind) ? furtherStatus(sides, view.machine(kind)) : mergeIdLists(path, sides);
  const { record, conflicts } = mergeRecords(base ?? {}, ours, theirs, resolve);
  // One title on both sides is one record, as after a cherry-pick.
  if (!base && place.id !== undefined && (isTracked(kind) ? ours.title !== theirs.title : conflicts.length > 0))
    return {
      ours,
      theirs,
      conflict: {
        code: "two-records",
        detail: `${quote(ours.title ?? ours.action)} and ${quote(theirs.title ?? theirs.action)}`,
      },
    };
  if (conflicts.length > 0) {
    const withTheirs = patched(
      record,
      conflicts.map((path) => ({ path, value: valueAt(theirs, path) })),
    );
    return {
      ours: record,
      theirs: withTheirs,
      conflict: { code: "fields", detail: listed(conflicts.map(fieldName), 10) },
    };
  }
  const faults = faultsOf(file, place, record, view);
  const known = new Set(
    faults.length > 0 ? [ours, theirs].flatMap((side) => faultsOf(file, place, side, view).map(identityOf)) : [],
  );
  const fault = faults.find((one) => !known.has(identityOf(one)));
  return fault
    ? { ours, theirs, conflict: { code: "new-fault", detail: fault.reason } }
    : { ours: record, theirs: record };
}
