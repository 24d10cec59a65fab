// Sums up the steps of a command that come before a wipe, since they may have made the wipe harmless.

import { realPathOf } from "../../base/paths.ts";
import type { ShellStep } from "../shell/steps.ts";

/**
 * What the earlier steps of the same command may have done with the store's uncommitted changes. The hook runs before
 * any step does, so in `git stash && git reset --hard` it still sees changes that the stash will have saved.
 */
export interface EarlierSteps {
  mayHaveSaved?: boolean;
  mayHaveStaged?: boolean;
  mayHaveMadeBranch?: boolean;
  /** The worktrees whose work has been brought over, as far as it could come. */
  recovered: readonly string[];
}

/** Adds one more step to what is known of the earlier ones. */
export function withStep(earlier: EarlierSteps, step: ShellStep): EarlierSteps {
  // A program that the hook does not know may commit or stash.
  if (step.type === "unknown" && !step.savesNothing) return { ...earlier, mayHaveSaved: true };
  if (step.type === "staging") return { ...earlier, mayHaveStaged: true };
  if (step.type === "recovery") return { ...earlier, recovered: [...earlier.recovered, realPathOf(step.worktree)] };
  return step.type === "branching" ? { ...earlier, mayHaveMadeBranch: true } : earlier;
}
