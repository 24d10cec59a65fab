// Decides what the hook does about a wipe: a command such as `git reset --hard` or `rm -r`, which throws files away.
//
// In the code, a wipe is a "discard", after the rule of that name.
//
// 1. The hook denies the command if it is sure that uncommitted changes to records would be lost. `judgeIfForeseeable`
//    decides this for each step of the command.
// 2. It allows any other command that might throw away files of a store, but takes a snapshot first, so that
//    `store-guard recover` can bring them back. `snapshotIfMayDiscard` decides this for the command as a whole.
//    If the snapshot is needed and cannot be taken, the command is denied after all.
// 3. It does nothing for all other commands.
//
// A wrong denial stops good work, whereas a needless snapshot costs only time. So every doubt leads to the snapshot.

import { withGitTimeLimit } from "../../git/run.ts";
import type { ToolUse } from "../payload.ts";
import type { DiscardStep, ShellStep } from "../shell/steps.ts";
import type { EarlierSteps } from "./earlier-steps.ts";
import { type DiscardVerdict, judgeDiscard } from "./judge.ts";
import { snapshotBefore } from "./snapshot.ts";

/** A git that is this slow is done without. The snapshot then holds committed files too, but it is taken in time. */
const MOST_SNAPSHOT_GIT_MS = 2000;

/**
 * Asks the rule `discard` about a step, provided that the repository as it is now shows what the step would throw away.
 * Returns undefined if the step's effect cannot be foreseen in that way, or if no record would be lost.
 */
export function judgeIfForeseeable(
  { command, cwd, isConditional }: DiscardStep,
  earlier: EarlierSteps,
  sessionFolder: string,
): DiscardVerdict | undefined {
  // The step runs in a folder that is not known, as after `cd "$1"`.
  if (!cwd) return undefined;
  // The step may not run at all, as in `git diff --quiet && git reset --hard`.
  if (isConditional) return undefined;
  if (earlier.mayHaveSaved) return undefined;
  // After `git add`, a file is safe from `git clean` and from a restore from the index, but not from the others.
  if (earlier.mayHaveStaged && ["clean", "restore"].includes(command.discarding.type)) return undefined;
  return judgeDiscard(command, cwd, sessionFolder, earlier);
}

/** Runs just before a command is allowed. */
export function snapshotIfMayDiscard(
  use: ToolUse,
  steps: readonly ShellStep[],
  sessionFolder: string,
): DiscardVerdict | undefined {
  if (!steps.some(({ type }) => type === "risk")) return undefined;
  const command = use.type === "shell" ? use.command : "";
  return withGitTimeLimit(MOST_SNAPSHOT_GIT_MS, () => snapshotBefore(command, steps, sessionFolder), "do-without-git");
}
