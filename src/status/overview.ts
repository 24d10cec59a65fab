// Gathers all that status shows. This only reads, and takes no lock.

import { counted, shellLine } from "../base/text/message.ts";
import { ALLOW_TRAILER, CONSENT } from "../check/operator-advice.ts";
import type { ProjectView } from "../check/project-view.ts";
import { readActivity } from "./activity.ts";
import type { Need } from "./need.ts";
import { findNeeds } from "./needs.ts";
import { type NetChange, netChanges } from "./records.ts";
import { readSessions, type Session } from "./sessions.ts";
import { commandIn, inWorktree, isLive, openWorktrees, type Worktree } from "./worktrees.ts";

/** The time that the sections on sessions and records cover. */
export interface Period {
  /** When it starts, in milliseconds since 1970. */
  since: number;
  /** The user's --since and its value, for the commands that are suggested. It is empty for the default. */
  sinceFlag: readonly string[];
}

export interface StatusReport {
  needs: Need[];
  sessions: Session[];
  records: NetChange[];
  /** Every session that the histories know, however old. */
  sessionIds: ReadonlySet<string>;
  /** What is worth knowing, though it is no need. */
  notes: string[];
  /** What could not be read. Needs may then be missing. */
  warnings: string[];
}

function faultNote(worktree: Worktree, count: number, { sinceFlag }: Period): string {
  const problem = `The guard itself failed ${counted(count, "time")}${inWorktree(worktree)}.`;
  const command = commandIn(worktree, shellLine(["store-guard", "log", ...sinceFlag]));
  return isLive(worktree) ? `${problem} To see why, run: ${command}` : problem;
}

/** An agent that reads status is not handed the command that gives consent. */
function withoutConsent(need: Need): Need {
  const givesConsent = need.command.includes(CONSENT) || need.command.includes(ALLOW_TRAILER);
  const action = "Only an operator may decide this, and sees how in their own terminal";
  return givesConsent ? { ...need, action, command: "store-guard status" } : need;
}

export async function readOverview(project: ProjectView, period: Period): Promise<StatusReport> {
  const worktrees = openWorktrees(project);
  const [own] = worktrees;
  const { needs, edits } = findNeeds(worktrees);
  const activity = readActivity(own.view, worktrees, period.since);
  const { sessions, faults } = await readSessions(worktrees, activity.entries, period.since);
  const recentEdits = edits.filter(({ time }) => time >= period.since);
  const notes = [...faults].map(([worktree, count]) => faultNote(worktree, count, period));
  if (needs.filter(({ topic, worktree }) => topic === "lost" && worktree.isOwn).length > 1)
    notes.push("To bring back all that was lost in the last week at once, run: store-guard recover");
  return {
    needs: project.sources.isForAgent() ? needs.map(withoutConsent) : needs,
    sessions,
    records: netChanges(own, activity, recentEdits),
    sessionIds: activity.sessionIds,
    notes,
    warnings: [...new Set(worktrees.filter(isLive).flatMap(({ view }) => [...view.notices]))],
  };
}
