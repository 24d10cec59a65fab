// Gathers all that status shows. This only reads, and takes no lock.

import { debugFault } from "../base/debug.ts";
import { counted, messageOf } from "../base/text/phrases.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import type { ProjectView } from "../check/project-view.ts";
import { olderLossLines } from "../lost/describe.ts";
import { findLostWork } from "../lost/find.ts";
import { uncommittedEditOf } from "../timeline/edits.ts";
import { ownTimelines } from "../timeline/read.ts";
import { StoreFiles } from "../timeline/store-files.ts";
import { type Activity, readActivity } from "./activity.ts";
import { currentCopyFinder } from "./current-copy.ts";
import { lostNeeds, strandedWorkNotes } from "./lost.ts";
import { NEED_KINDS, type Need } from "./need.ts";
import { type OverwrittenEdits, outsideNeeds, overwrittenEditsIn } from "./outside.ts";
import { overruledNeeds } from "./overruled.ts";
import type { Period } from "./period.ts";
import { type NetChange, netChanges, type PlacedEdit } from "./records.ts";
import { readSessions, type Session } from "./sessions.ts";
import { waitingNeeds } from "./waiting.ts";
import { commandIn, inWorktree, isLive, type LiveWorktree, openWorktrees, type Worktree } from "./worktrees.ts";

export interface Overview {
  needs: Need[];
  sessions: Session[];
  records: NetChange[];
  /** Every session that the histories know, however old. */
  sessionIds: ReadonlySet<string>;
  /** What is worth knowing, though no command clears it. */
  notes: string[];
  /** What could not be read. Needs may then be missing. */
  warnings: string[];
}

/** What a comparison of one worktree's files with its history and with git shows. */
interface FileFindings {
  worktree: LiveWorktree;
  disk: StoreFiles;
  needs: Need[];
  edits: PlacedEdit[];
  overwrittenEdits: OverwrittenEdits;
  notes: string[];
}

function examineFiles(worktree: LiveWorktree, activity: Activity, { since, sinceFlag }: Period): FileFindings {
  const { view, history, isOwn } = worktree;
  // The work of the removed worktrees is looked for only once, together with that of the user's own worktree.
  const all = ownTimelines(view);
  const lostWork = findLostWork(view, { lostSince: since, worktree: isOwn ? undefined : history.worktree }, all);
  const timelines = all.of(all.editedFiles);
  const edits = timelines.flatMap((timeline) => uncommittedEditOf(timeline) ?? []).filter(({ time }) => time >= since);
  return {
    worktree,
    disk: all.disk,
    needs: [...outsideNeeds(worktree, edits), ...lostNeeds(worktree, lostWork, sinceFlag)],
    edits: edits.map((edit) => ({ ...edit, worktree })),
    overwrittenEdits: overwrittenEditsIn(worktree, timelines, activity),
    notes: isOwn ? [...strandedWorkNotes(lostWork, sinceFlag), ...olderLossLines(lostWork.older)] : [],
  };
}

/** A worktree that git cannot read must not hide the rest of the report. */
function examineOrWarn(worktree: LiveWorktree, activity: Activity, period: Period): FileFindings | undefined {
  try {
    return examineFiles(worktree, activity, period);
  } catch (error) {
    debugFault(error);
    worktree.view.notices.add(
      `cannot look for lost work and outside edits${inWorktree(worktree)}: ${messageOf(error)}`,
    );
    return undefined;
  }
}

function faultNote(worktree: Worktree, count: number, { sinceFlag }: Period): string {
  const problem = `The guard itself failed ${counted(count, "time")}${inWorktree(worktree)}.`;
  const command = commandIn(worktree, shellLine(["store-guard", "log", ...sinceFlag]));
  return isLive(worktree) ? `${problem} To see why, run: ${command}` : problem;
}

/** A record that needs a repair is not listed as waiting too, since the repair may change its status. */
function withoutWaitsOnRepairs(needs: readonly Need[]): Need[] {
  const placesOf = ({ files, worktree }: Need): string[] => files.map((file) => `${worktree.base}\0${file}`);
  const repaired = new Set(needs.filter(({ kind }) => kind !== "waiting").flatMap(placesOf));
  return needs.filter((need) => need.kind !== "waiting" || !placesOf(need).some((place) => repaired.has(place)));
}

export async function readOverview(project: ProjectView, period: Period): Promise<Overview> {
  const worktrees = openWorktrees(project);
  const [own] = worktrees;
  const live = worktrees.filter(isLive);
  const activity = readActivity(own.view, worktrees, period.since);

  const findings = live.flatMap((worktree) => examineOrWarn(worktree, activity, period) ?? []);
  const overwrittenEdits = new Map(findings.flatMap((found) => [...found.overwrittenEdits]));
  const disk = findings.find(({ worktree }) => worktree.isOwn)?.disk ?? new StoreFiles(own.view.project.store);
  const currentCopy = currentCopyFinder(own, period.since);
  const needs = [
    ...findings.flatMap((found) => found.needs),
    ...overruledNeeds(own, activity, overwrittenEdits, currentCopy),
    ...waitingNeeds(own, activity, disk, currentCopy),
  ];
  const { sessions, faults } = await readSessions(worktrees, activity.entries, period.since);
  const edits = findings.flatMap((found) => found.edits);
  return {
    needs: withoutWaitsOnRepairs(needs).sort(
      (one, other) => NEED_KINDS.indexOf(one.kind) - NEED_KINDS.indexOf(other.kind),
    ),
    sessions,
    records: netChanges(own, activity, edits),
    sessionIds: activity.sessionIds,
    notes: [
      ...findings.flatMap((found) => found.notes),
      ...[...faults].map(([worktree, count]) => faultNote(worktree, count, period)),
    ],
    warnings: [...new Set(live.flatMap(({ view }) => [...view.notices]))],
  };
}
