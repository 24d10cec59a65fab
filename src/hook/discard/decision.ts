// The hook does one of three things with a command that may discard files.
//
// - It denies the command if it is sure that uncommitted records would be lost. `isForeseeable` says whether it can be
//   sure at all, and judge.ts then asks git what would go.
// - It takes a snapshot before it allows any other command that might reach a store, so that recover can undo the loss.
// - It does nothing for all other commands, which quick-test.ts tells from their text.

import type { DiscardStep, ShellStep } from "../shell/steps.ts";
import type { Discarding } from "./command.ts";
import { mayDiscard } from "./quick-test.ts";

export type WipeDecision = "deny" | "snapshot" | "nothing";

/** What the earlier steps of the same command may have done with the store's uncommitted changes. */
export type EarlierSteps = "left-them" | "staged-them" | "may-have-saved-them";

/** git add puts files out of the reach of a clean, and of a restore from the index. */
const IS_CHANGED_BY_STAGING: Record<Discarding["type"], boolean> = {
  clean: true,
  restore: true,
  reset: false,
  remove: false,
  "remove-worktree": false,
};

export function withStep(earlier: EarlierSteps, step: ShellStep): EarlierSteps {
  if (step.type === "unknown" && !step.savesNothing) return "may-have-saved-them";
  return step.type === "staging" && earlier === "left-them" ? "staged-them" : earlier;
}

/** Whether the repository as it is now shows what the step would throw away. */
export function isForeseeable({ command: { discarding }, isConditional }: DiscardStep, earlier: EarlierSteps): boolean {
  if (!discarding || isConditional || earlier === "may-have-saved-them") return false;
  return earlier === "left-them" || !IS_CHANGED_BY_STAGING[discarding.type];
}

/** `isDenied` is true where `discard`, or any other rule, has blocked one of the command's steps. */
export function decideOnWipe(command: string, sessionFolder: string, isDenied: boolean): WipeDecision {
  if (isDenied) return "deny";
  return mayDiscard(command, sessionFolder) ? "snapshot" : "nothing";
}
