// Words what recover would bring back as needs.

import { listed } from "../base/text/phrases.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import type { Loss, LostWork } from "../lost/find.ts";
import { subjectOfFile } from "../report/changes.ts";
import { recordNameOf } from "./activity.ts";
import type { Need } from "./need.ts";
import { inWorktree, type LiveWorktree, worktreeName } from "./worktrees.ts";

const FILES_NAMED = 3;

/** Records are named before events, since a reader knows them by their ids. */
function subjectsOf(files: readonly string[]): string {
  const records = files.filter((file) => recordNameOf(file));
  const others = files.filter((file) => !recordNameOf(file));
  return listed([...records, ...others].map(subjectOfFile), FILES_NAMED);
}

function filesOf(losses: readonly Loss[]): string[] {
  return [...new Set(losses.map(({ file }) => file))].sort();
}

/** `sinceFlag` is the user's own --since, which recover needs to find the same losses. */
export function lostNeeds(worktree: LiveWorktree, { losses }: LostWork, sinceFlag: readonly string[]): Need[] {
  // Without --worktree, a recovery in another worktree would take the work of the removed ones there.
  const placeFlag = worktree.isOwn ? [] : ["--worktree", worktree.history.worktree];
  const limitFlag = sinceFlag.length === 0 && !worktree.isOwn ? ["--since", "7d"] : sinceFlag;
  return [...new Set(losses.map((loss) => loss.worktree))].map((removed) => {
    const group = losses.filter((loss) => loss.worktree === removed);
    const files = filesOf(group);
    const cause = removed === undefined ? inWorktree(worktree) : ` when worktree ${worktreeName(removed)} was removed`;
    return {
      kind: "lost",
      files,
      worktree,
      time: group.reduce((newest, { time }) => Math.max(newest, time), 0),
      problem: `${subjectsOf(files)} lost uncommitted work${cause}`,
      action: "Bring it back",
      command: shellLine(["store-guard", "recover", ...placeFlag, ...limitFlag]),
    };
  });
}

/** Lost work whose record is not here cannot come back yet, so no command could clear it as a need. */
export function strandedWorkNotes({ leftOut }: LostWork, sinceFlag: readonly string[]): string[] {
  const files = filesOf(leftOut.filter(({ obstacle }) => obstacle !== "newer-value"));
  if (files.length === 0) return [];
  const command = shellLine(["store-guard", "recover", ...sinceFlag, "--dry-run"]);
  return [`The lost work of ${subjectsOf(files)} has no record to go back into. To see it, run: ${command}`];
}
