// Finds the records that wait for a person: a halted record is blocked or escalated, and a stalled one is work that
// was begun and has not changed for a day.

import { namesIn } from "../base/paths.ts";
import { showName } from "../base/text/escape.ts";
import { counted } from "../base/text/phrases.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import { ENTITIES_WITH_STATUS, entityFolder } from "../forge/entities.ts";
import { isSetback, type StateMachine } from "../forge/transitions.ts";
import { subjectOfFile } from "../report/changes.ts";
import { recordArguments } from "../report/record-arguments.ts";
import type { FileChange } from "../store/file-change.ts";
import { ownTimelines } from "../timeline/read.ts";
import { isOriginalWork as isOriginalStep } from "../timeline/step.ts";
import type { StoreFiles } from "../timeline/store-files.ts";
import {
  type Activity,
  isOriginalWork,
  type RecordChange,
  type RecordName,
  recordNameOf,
  statusIn,
} from "./activity.ts";
import type { CurrentCopy } from "./current-copy.ts";
import { moveCommand } from "./moves.ts";
import type { Need } from "./need.ts";
import { inWorktree, type LiveWorktree } from "./worktrees.ts";

const DAY_MS = 86_400_000;
const HALTED_STATUSES = ["blocked", "escalated"];

/** A record as it is now, in the worktree that has its current copy. */
interface CurrentRecord extends RecordName {
  file: string;
  status: string;
  worktree: LiveWorktree;
  machine: StateMachine | undefined;
  recentChanges: readonly RecordChange[];
}

type DatedChange = FileChange & { time: number };

/** The records whose text has the word `blocked` or `escalated`. This search is far quicker than parsing each. */
function filesThatMayBeHalted(store: string, disk: StoreFiles): string[] {
  const folders = ENTITIES_WITH_STATUS.map(entityFolder);
  const files = folders.flatMap((folder) => namesIn(`${store}/${folder}`).map((name) => `${folder}/${name}`));
  return files.filter((file) => {
    const content = disk.read(file);
    return HALTED_STATUSES.some((status) => content?.includes(status));
  });
}

function lastStatusChange<Change extends FileChange>(changes: readonly Change[]): Change | undefined {
  return changes.findLast(({ before, after }) => statusIn(before) !== statusIn(after));
}

/** The records that were changed recently, and those that may be halted. */
function* currentRecords(
  own: LiveWorktree,
  { changesByFile }: Activity,
  disk: StoreFiles,
  currentCopy: CurrentCopy,
): Generator<CurrentRecord> {
  for (const file of new Set([...changesByFile.keys(), ...filesThatMayBeHalted(own.view.project.store, disk)])) {
    const recentChanges = changesByFile.get(file) ?? [];
    // Only a change of status tells which worktree has taken up the work. A new title, say, does not.
    const statusChange = lastStatusChange(recentChanges);
    const worktree = statusChange ? currentCopy(statusChange) : own;
    const name = recordNameOf(file);
    const status = worktree.view.store.read(file).record?.status;
    if (name && typeof status === "string")
      yield { ...name, file, status, worktree, machine: own.view.machine(name.entity), recentChanges };
  }
}

function daysSince(time: number): number {
  return Math.floor((Date.now() - time) / DAY_MS);
}

/** Whether someone should be working on the record. A sprint, a feature or a triaged bug may rightly rest for weeks. */
function isUnderWay({ entity, status, machine }: CurrentRecord): boolean {
  if (entity === "bug") return status === "in-progress";
  return entity === "task" && status !== "draft" && (machine?.next(status).length ?? 0) > 0;
}

/** The command only shows the next step. The one command that would clear this need abandons the work. */
function stalledNeed(record: CurrentRecord): Need | undefined {
  const { file, status, worktree, recentChanges } = record;
  const newest = recentChanges.at(-1);
  if (!newest || !isUnderWay(record)) return undefined;
  const days = daysSince(newest.entry.time);
  // A status that the newest entry did not leave has come by a pull or an edit, so the record has moved since then.
  if (days < 1 || status !== statusIn(newest.after)) return undefined;
  const subject = subjectOfFile(file) + inWorktree(worktree);
  return {
    kind: "waiting",
    files: [file],
    worktree,
    time: newest.entry.time,
    problem: `${subject} is ${showName(status)}, and has not moved for ${counted(days, "day")}`,
    action: "Have an agent go on with it. To see what comes next",
    command: shellLine(["store-guard", "next", ...recordArguments(file)]),
  };
}

function isHalted(content: Buffer | undefined): boolean {
  return HALTED_STATUSES.includes(statusIn(content) ?? "");
}

/**
 * The change that halted the record. It is undefined where the history does not have it, as when a pull brought the
 * status. `olderChanges` are from the whole history of the user's own worktree.
 */
function haltingChange(
  { recentChanges }: CurrentRecord,
  olderChanges: readonly DatedChange[],
): DatedChange | undefined {
  const recent = recentChanges.filter(isOriginalWork).map((change) => ({ ...change, time: change.entry.time }));
  // A move from blocked to escalated neither starts a halt nor ends one.
  const moves = [...olderChanges, ...recent].filter(({ before, after }) => !(isHalted(before) && isHalted(after)));
  const last = lastStatusChange(moves);
  // If the last move left the record at work, it ended an earlier halt, which says nothing of this one.
  return last && isHalted(last.after) ? last : undefined;
}

/** How a halted record goes back to work. */
interface Resumption {
  action: string;
  status: string;
}

function resumptionOf({ status, machine }: CurrentRecord, halting: DatedChange | undefined): Resumption {
  // Forge has a legal way back for a blocked sprint, though not for a task.
  const resumeAt = statusIn(halting?.before) ?? machine?.next(status).find((next) => !isSetback(next));
  if (resumeAt !== undefined) return { action: "Once the cause is gone, resume it", status: resumeAt };
  // Nothing says how far the work had come, and only the first status is sure to skip no review.
  return { action: "Once the cause is gone, start it again", status: machine?.states[0] ?? "draft" };
}

function haltedNeed(record: CurrentRecord, olderChanges: readonly DatedChange[]): Need {
  const { file, status, worktree, machine } = record;
  const halting = haltingChange(record, olderChanges);
  const days = halting ? daysSince(halting.time) : 0;
  const state = days > 0 ? `has been ${status} for ${counted(days, "day")}` : `is ${status}`;
  const resumption = resumptionOf(record, halting);
  return {
    kind: "waiting",
    files: [file],
    worktree,
    time: halting?.time,
    problem: `${subjectOfFile(file)}${inWorktree(worktree)} ${state}`,
    action: resumption.action,
    command: moveCommand(machine, record, { from: status, to: resumption.status }),
  };
}

function haltedNeeds(own: LiveWorktree, records: readonly CurrentRecord[]): Need[] {
  if (records.length === 0) return [];
  const files = records.map(({ file }) => file);
  const entries = ownTimelines(own.view).of(files);
  return records.map((record) => {
    const olderChanges = entries.find(({ file }) => file === record.file)?.steps.filter(isOriginalStep) ?? [];
    return haltedNeed(record, olderChanges);
  });
}

/** A record that is halted in the user's own worktree is listed however long ago that happened. */
export function waitingNeeds(
  own: LiveWorktree,
  activity: Activity,
  disk: StoreFiles,
  currentCopy: CurrentCopy,
): Need[] {
  const records = [...currentRecords(own, activity, disk, currentCopy)];
  const halted = records.filter(({ status }) => HALTED_STATUSES.includes(status));
  const others = records.filter(({ status }) => !HALTED_STATUSES.includes(status));
  return [...haltedNeeds(own, halted), ...others.flatMap((record) => stalledNeed(record) ?? [])];
}
