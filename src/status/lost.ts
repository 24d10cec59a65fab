// Turns the lost work that `recover` would bring back into needs.

import { listed } from "../base/text/phrases.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import type { Loss, LostWork } from "../lost/find.ts";
import { subjectOfFile } from "../report/changes.ts";
import { recordNameOf } from "./activity.ts";
import type { Need } from "./need.ts";
import { DEFAULT_SINCE } from "./period.ts";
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

/** `sinceFlag` is the user's own --since, which recover needs in order to find the same losses. */
function recoverCommand({ isOwn, history }: LiveWorktree, sinceFlag: readonly string[]): string {
  if (isOwn) return shellLine(["store-guard", "recover", ...sinceFlag]);
  // A plain recover in another worktree would also bring the work of the removed worktrees there, and --worktree
  // prevents that. That flag lifts recover's default time limit, so the limit has to be given.
  const limit = sinceFlag.length > 0 ? sinceFlag : ["--since", DEFAULT_SINCE];
  return shellLine(["store-guard", "recover", "--worktree", history.worktree, ...limit]);
}

/** There is one need for the worktree's own losses, and one for each removed worktree that took work with it. */
export function lostNeeds(worktree: LiveWorktree, { losses }: LostWork, sinceFlag: readonly string[]): Need[] {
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
      command: recoverCommand(worktree, sinceFlag),
    };
  });
}

/** Lost work cannot come back while its record is missing from this checkout. No command clears that, so it is a note. */
export function strandedWorkNotes({ leftOut }: LostWork, sinceFlag: readonly string[]): string[] {
  const files = filesOf(leftOut.filter(({ obstacle }) => obstacle.endsWith("-record")));
  if (files.length === 0) return [];
  const command = shellLine(["store-guard", "recover", ...sinceFlag, "--dry-run"]);
  return [`The lost work of ${subjectsOf(files)} has no record to go back into. To see it, run: ${command}`];
}
