// The rule `transition`: a status would make a move that the installed Forge refuses.

import { fieldChanges, type Patch, valueAt } from "../../base/json.ts";
import { clip, didYouMean, listed, quote, shellLine, showName } from "../../base/text.ts";
import { hasStatus } from "../../forge/entities.ts";
import { isSetback, type StateMachine } from "../../forge/transitions.ts";
import { probablyMeant } from "../../schema/explain.ts";
import { type Change, type Finding, replacedRecord, subjectOf, UNKNOWN } from "../change.ts";
import { forcedMoveAdvice } from "../consent.ts";
import type { ProjectView } from "../project-view.ts";

/** update-status sets any field that it is given, but it checks no schema, so the guard allows it only for `status`. */
function otherField(change: Change, field: string): Finding[] {
  const from = valueAt(change.before.record, [field]);
  const to = valueAt(change.after, [field]);
  if (!change.before.record || from === to || to === UNKNOWN) return [];
  const intendedField = probablyMeant(field, ["status"]);
  // The hint has a placeholder for a value that is not text, or that is too long to show.
  const value = clip(String(to)) === to ? to : "<value>";
  return [
    {
      reason: `update-status would set ${showName(field)} of ${subjectOf(change)} to ${quote(to)}, but it is only for status.${didYouMean(intendedField)}`,
      hint: `To change another field: ${shellLine(["store-guard", "set", change.kind, String(change.id?.value), `${field}=${value}`])}`,
      fix: intendedField ? [{ path: [field], name: intendedField }] : undefined,
    },
  ];
}

const settingStatus = (value: string): Patch => [{ path: ["status"], value }];

/** If a write changes other fields too, its fix is to keep the stored status, so that those changes are still made. */
function keepingStatus({ action, before, after }: Change, from: string): Patch | undefined {
  const hasOtherChanges = action === "replace" && fieldChanges(before.record, after).length > 1;
  return hasOtherChanges ? settingStatus(from) : undefined;
}

/** The route, hint and fix for an illegal move. There are none if Forge does not have the wanted status. */
function adviceOnMove(
  change: Change,
  machine: StateMachine,
  from: string,
  to: string,
  view: ProjectView,
): Partial<Finding> {
  const subject = subjectOf(change);
  if (!machine.states.includes(to)) return {};
  if (!machine.states.includes(from)) {
    const caution = `${quote(from)} is not a ${change.kind} status in this Forge, and only a write of the whole record replaces it.`;
    return { caution, fix: settingStatus(to), needsWholeRecord: true };
  }
  const route = machine.route(from, to);
  const nextStatus = route?.[1];
  if (machine.isPast(from, to)) {
    const back = nextStatus ? ` Only if the work is really being sent back, move it to ${showName(nextStatus)}.` : "";
    return {
      caution: `${subject} is already past ${showName(to)}, so its status needs no call.${back}`,
      fix: keepingStatus(change, from),
    };
  }
  if (!nextStatus) {
    const caution = `No route leads from ${showName(from)} to ${showName(to)}. ${forcedMoveAdvice(view.sources, change.kind, String(change.id?.value), to)}`;
    return { caution, fix: keepingStatus(change, from) };
  }
  if (isSetback(nextStatus))
    return { route, hint: `The only route records ${showName(nextStatus)}. Take it only if that is what happened.` };
  // The fix makes only the first move of the route, because the later ones stand for reviews that must really happen.
  return { route, fix: settingStatus(nextStatus), caution: "Take each step only once its work is done." };
}

function illegalMove(change: Change, machine: StateMachine, from: string, to: string, view: ProjectView): Finding {
  const next =
    listed(machine.next(from).map(showName)) || (machine.states.includes(from) ? "none, as it is final" : "none");
  const move = `${showName(from)} → ${showName(to)} is not a legal transition for ${subjectOf(change)}`;
  const identity = { code: "illegal-move", value: [from, to] } as const;
  if (change.spansSeveralWrites) return { ...identity, reason: `${move}, and no legal route leads there.` };
  return {
    ...identity,
    reason: `${move}. Legal next states from ${showName(from)}: ${next}.`,
    ...adviceOnMove(change, machine, from, to, view),
  };
}

/** The hook may not load the project's Forge, so it has no table of moves for a version that it does not know. */
function uncheckedMove(change: Change, from: string, to: string): Finding {
  return {
    reason: `store-guard's hook did not check the move of ${subjectOf(change)} from ${showName(from)} to ${showName(to)}, as it does not know this Forge's version. Upgrade store-guard, or reinstall Forge's tools if they name no version.`,
    code: "unchecked-move",
    onlyWarns: true,
  };
}

/** The field that an update-status call sets. Undefined for any other change. */
export function updatedField({ action, kind, sets }: Change): string | undefined {
  return action === "amend" && hasStatus(kind) && sets?.[0]?.length === 1 ? sets[0][0] : undefined;
}

export function transition(change: Change, view: ProjectView): Finding[] {
  const field = updatedField(change);
  if (field !== undefined && field !== "status") return otherField(change, field);

  const from = (field ? change.before.record : replacedRecord(change))?.status;
  const to = change.after?.status;
  if (!hasStatus(change.kind) || typeof from !== "string" || typeof to !== "string") return [];
  if (from === to || from === UNKNOWN || to === UNKNOWN) return [];
  const machine = view.machine(change.kind);
  if (!machine) return [uncheckedMove(change, from, to)];
  if (machine.isLegal(from, to)) return [];
  // Several writes may have followed any legal route. A status that Forge lacks is reported by the rule `schema`.
  if (change.spansSeveralWrites && (!machine.states.includes(to) || machine.route(from, to))) return [];

  // A whole write may replace a stored status that is not valid with any other.
  const isRepair = !field && !machine.states.includes(from);
  return isRepair ? [] : [illegalMove(change, machine, from, to, view)];
}
