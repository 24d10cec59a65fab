// The one verdict on a call, which every door and command gives.

import { isMissingOrUnreadable } from "../store/source.ts";
import type { Call } from "./call/call.ts";
import { type Correction, correct } from "./correct.ts";
import { type CallJudging, isBlocked, type Judgement, judgeCall } from "./judge.ts";
import type { ProjectView } from "./project-view.ts";
import { updatedField } from "./rules/transition.ts";
import { refusalOfOther, refusalOfWrite } from "./tool-refusal.ts";

export interface Verdict extends Judgement, Correction {
  call: Call;
  /** The record of an `update-status` cannot be read, so its move went unchecked. */
  lookupFailed: boolean;
}

/** Judges a call and, if it is blocked, looks for a corrected one. */
export function decide(call: Call, view: ProjectView, { isProjectKnown = true }: CallJudging = {}): Verdict {
  const judgement = judgeCall(call, view, { isProjectKnown });
  const { change } = judgement;
  const lookupFailed =
    change !== undefined && updatedField(change) !== undefined && isMissingOrUnreadable(change.before);
  const correction = isBlocked(judgement) && isProjectKnown ? correct(call, judgement, view) : {};
  return { ...judgement, call, lookupFailed, ...correction };
}

/** Why the real tool will refuse an allowed call. Without a verdict, the call does not write. */
export function toolRefusal(
  argv: readonly string[],
  verdict: Verdict | undefined,
  view: ProjectView,
): string | undefined {
  return verdict ? refusalOfWrite(verdict.call, verdict.change, view) : refusalOfOther(argv, view);
}
