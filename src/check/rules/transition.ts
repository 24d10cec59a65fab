// transition: a status would make a move that the installed Forge refuses.

import { valueAt } from "../../base/json/value.ts";
import { quote, showName } from "../../base/text/escape.ts";
import { didYouMean } from "../../base/text/near-miss.ts";
import { listed } from "../../base/text/phrases.ts";
import { listedStatuses } from "../../forge/allowances.ts";
import { isTracked } from "../../forge/entities.ts";
import { isSetback, type StateMachine } from "../../forge/transitions.ts";
import { probablyMeant } from "../../forge/vocabulary.ts";
import type { Change } from "../change.ts";
import { UNKNOWN } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import { type Finding, replacedRecord, subjectOf } from "./rule.ts";

function otherField(change: Change, field: string): Finding[] {
  const [from, to] = [valueAt(change.before.record, [field]), valueAt(change.after, [field])];
  if (!change.before.record || from === to || to === UNKNOWN) return [];
  const meant = probablyMeant(field, ["status"]);
  return [
    {
      reason: `update-status would set ${showName(field)} of ${subjectOf(change)} to ${quote(to)}, but it is only for status.${didYouMean(meant)}`,
      hint: "To change another field, read the record and write it back whole.",
      fix: meant ? [{ path: [field], name: meant }] : undefined,
    },
  ];
}

function illegalMove(change: Change, machine: StateMachine, from: string, to: string): Finding {
  const next = listed(machine.next(from).map(showName)) || "none, as it is final";
  const route = machine.route(from, to);
  const step = route?.[1];
  const isKnown = machine.states.includes(from);
  const others = change.isSummed ? ", and no legal route leads there" : "";
  return {
    reason: `${showName(from)} → ${showName(to)} is not a legal transition for ${subjectOf(change)}${others}. Legal next states from ${showName(from)}: ${next}.`,
    route,
    hint: isKnown ? undefined : `${quote(from)} is not a ${change.kind} status. Repair the record with write.`,
    // Only the first step: those after it stand for reviews that must really happen.
    fix: step && !isSetback(step) ? [{ path: ["status"], value: step }] : undefined,
  };
}

/** The field that `update-status` sets, where the change is one of its. */
export function updatedField({ action, kind, sets }: Change): string | undefined {
  return action === "amend" && isTracked(kind) && sets?.[0]?.length === 1 ? sets[0][0] : undefined;
}

export function transition(change: Change, view: ProjectView): Finding[] {
  const field = updatedField(change);
  if (field !== undefined && field !== "status") return otherField(change, field);

  const from = (field ? change.before.record : replacedRecord(change))?.status;
  const to = change.after?.status;
  if (!isTracked(change.kind) || typeof from !== "string" || typeof to !== "string") return [];
  if (from === to || from === UNKNOWN || to === UNKNOWN) return [];
  const machine = view.machine(change.kind);
  if (!machine || machine.isLegal(from, to)) return [];
  // A status that Forge does not have is the schema rule's to report.
  if (change.isSummed && (!machine.states.includes(to) || machine.route(from, to))) return [];

  const statuses = listedStatuses(view.schema(change.kind)?.json);
  const isRepair = !field && !(statuses.length > 0 ? statuses : machine.states).includes(from);
  return isRepair ? [] : [illegalMove(change, machine, from, to)];
}
