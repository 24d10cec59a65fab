// The one verdict on a call, which every door and command gives.

import { isMissingOrUnreadable } from "../store/source.ts";
import type { Call } from "./call/call.ts";
import { type Correction, correct } from "./correct.ts";
import { isBlocked, type Judgement, judgeCall } from "./judge.ts";
import type { ProjectView } from "./project-view.ts";
import { updatedField } from "./rules/transition.ts";
import { refusalOfOther, refusalOfWrite } from "./tool-refusal.ts";

export interface Verdict extends Judgement, Correction {
  call: Call;
  /** The record of an `update-status` cannot be read, so its move went unchecked. */
  lookupFailed: boolean;
}

/** `isPlaced` is false where the call's project is not known: then only its words and ids are judged. */
export function decide(call: Call, view: ProjectView, isPlaced: boolean = true): Verdict {
  const judgement = judgeCall(call, view, isPlaced);
  const { change } = judgement;
  const lookupFailed =
    change !== undefined && updatedField(change) !== undefined && isMissingOrUnreadable(change.before);
  return { ...judgement, call, lookupFailed, ...(isBlocked(judgement) && isPlaced && correct(call, judgement, view)) };
}

/** Why the real tool will refuse an allowed call. Without a verdict, the call does not write. */
export function toolRefusal(
  argv: readonly string[],
  verdict: Verdict | undefined,
  view: ProjectView,
): string | undefined {
  return verdict ? refusalOfWrite(verdict.call, verdict.change, view) : refusalOfOther(argv, view);
}
