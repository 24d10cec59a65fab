// Gives the verdict on a call: what the rules find (judge.ts) and, if it is blocked, a corrected call (correct.ts). The
// shim, the preload, the hook, `check` and `batch` all use it, so they always agree.

import { isMissingOrUnreadable } from "../store/source.ts";
import type { Call } from "./call/call.ts";
import { type Correction, correct } from "./correct.ts";
import { type CallJudging, isBlocked, type Judgement, judgeCall } from "./judge.ts";
import type { ProjectView } from "./project-view.ts";
import { updatedField } from "./rules/transition.ts";
import { refusalOfReading, refusalOfWrite } from "./tool-refusal.ts";

export interface Verdict extends Judgement, Correction {
  call: Call;
  /** The call is an update-status whose record is missing or unreadable, so its move could not be checked. */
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

/** Why the real tool will refuse a call that the guard allows. `verdict` is undefined for a call that only reads. */
export function toolRefusal(
  argv: readonly string[],
  verdict: Verdict | undefined,
  view: ProjectView,
): string | undefined {
  return verdict ? refusalOfWrite(verdict.call, verdict.change, view) : refusalOfReading(argv, view);
}
