// The rule `claim`: a call starts work that another session has started already, or reuses the id of a record that
// another session created. The history says which session set each status.

import { fieldChanges } from "../../base/json/value.ts";
import { quote, shellLine, showName } from "../../base/text/message.ts";
import { hasStatus } from "../../forge/entities.ts";
import { HALTED_STATUSES, isTakingUp, revisionRound } from "../../forge/gates.ts";
import { worktreeCount } from "../../git/checkout.ts";
import type { StatusMove } from "../../history/claims.ts";
import type { ClosingLine } from "../../history/format.ts";
import type { Change } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import { type Finding, replacedRecord, subjectOf } from "./rule.ts";
import { updatedField } from "./transition.ts";
import { claimsOn, otherWorktrees, statusIn } from "./work-done.ts";

/** One day. After that, a session that takes up the same work is assumed to be resuming it. */
const CLAIM_LASTS_MS = 86_400_000;

const ADVICE = "Take other work, unless it was handed over.";

function isByAnother(entry: ClosingLine, view: ProjectView): boolean {
  return entry.session !== undefined && entry.session !== view.sources.session?.();
}

function anotherSession({ agent, session = "", entry }: ClosingLine): string {
  const names = agent ? [agent, session] : [session];
  return `another session (${names.map(showName).join(" ")}, entry ${entry})`;
}

/**
 * Whether another session has recently made the move that this change makes, in the same round of revision. Work that a
 * review has sent back starts a new round, which any session may take up.
 */
function isRival(move: StatusMove, { after }: Change, view: ProjectView): boolean {
  return (
    move.to === after?.status &&
    move.round === revisionRound(after) &&
    Date.now() - move.by.time < CLAIM_LASTS_MS &&
    isByAnother(move.by, view)
  );
}

/** The call only sets the status that the record has already, and another session in this worktree set it. */
function takenHere(file: string, change: Change, view: ProjectView): Finding[] {
  const stored = replacedRecord(change);
  const setsOnlyStatus =
    updatedField(change) === "status" || (stored !== undefined && fieldChanges(stored, change.after).length === 0);
  const move = setsOnlyStatus ? claimsOn(file, view)?.moves[0] : undefined;
  if (!move || !isRival(move, change, view)) return [];
  const taken = `${anotherSession(move.by)} has already set ${subjectOf(change)} to ${move.to}`;
  return [{ reason: `${taken}, so it may be working on it. ${ADVICE}` }];
}

/**
 * Another session made the same move in another worktree. This only warns, as a team may try a task twice on purpose.
 */
function takenElsewhere(file: string, change: Change, view: ProjectView): Finding[] {
  // Most writes end here, and so do not load the code that finds and reads histories.
  if (worktreeCount(view.project.store) === 1) return [];
  const from = change.before.record?.status;
  for (const other of otherWorktrees(view).filter(({ removedAt }) => removedAt === undefined)) {
    const status = statusIn(other, file, view);
    if (typeof status !== "string" || status === from || HALTED_STATUSES.includes(status)) continue;
    const move = claimsOn(file, view, other)?.moves.find((one) => one.from === from && isRival(one, change, view));
    if (!move) continue;
    const taken = `${anotherSession(move.by)} has already taken up ${subjectOf(change)} in the worktree ${quote(other.worktree)}`;
    return [{ reason: `${taken}, where it is ${showName(status)}. ${ADVICE}`, onlyWarns: true }];
  }
  return [];
}

/** The call gives a new title to a record that another session created, so both may have picked the same id. */
function takenId(file: string, change: Change, view: ProjectView): Finding[] {
  const created = claimsOn(file, view)?.created;
  if (!created || !isByAnother(created, view)) return [];
  const undo = shellLine(["store-guard", "undo", change.kind, String(change.id?.value)]);
  const taken = `${anotherSession(created)} created ${subjectOf(change)} as ${quote(change.before.record?.title)}`;
  return [
    {
      reason: `${taken}, and this retitles it. If it is other work, it needs its own id (${undo} brings the first back).`,
    },
  ];
}

export function claim(change: Change, view: ProjectView): Finding[] {
  const { kind, file, before, after, isFromSet } = change;
  if (!file || !hasStatus(kind) || !before.record || !after) return [];
  const stored = replacedRecord(change);
  const retitles = stored !== undefined && !isFromSet && stored.title !== after.title;
  if (!retitles && !isTakingUp(kind, after.status)) return [];
  if (!view.sources.session?.()) return [];
  if (retitles) return takenId(file, change, view);
  return before.record.status === after.status ? takenHere(file, change, view) : takenElsewhere(file, change, view);
}
