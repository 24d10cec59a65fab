// Finds the records that wait for a person: those that are blocked or escalated, and work that has stopped halfway.

import { showName } from "../base/text/escape.ts";
import { counted } from "../base/text/phrases.ts";
import { recordFile, TRACKED_ENTITIES } from "../forge/entities.ts";
import type { StateMachine } from "../forge/transitions.ts";
import { subjectOfFile } from "../report/changes.ts";
import type { FileChange } from "../store/file-change.ts";
import { readEntriesOf } from "../undo/outside-edits.ts";
import {
  type Activity,
  isOriginalWork,
  type RecordChange,
  type RecordName,
  recordNameOf,
  statusIn,
} from "./activity.ts";
import { moveCommand } from "./moves.ts";
import type { Need } from "./need.ts";
import { inWorktree, isLive, type LiveWorktree } from "./worktrees.ts";

const DAY_MS = 86_400_000;
const HALTED_STATUSES = ["blocked", "escalated"];

/** A record as it is now, in the worktree that changed it last. */
interface CurrentRecord extends RecordName {
  file: string;
  status: string;
  worktree: LiveWorktree;
  machine: StateMachine | undefined;
  recentChanges: readonly RecordChange[];
}

type DatedChange = FileChange & { time: number };

function* currentRecords(own: LiveWorktree, { changesByFile }: Activity): Generator<CurrentRecord> {
  const { store } = own.view.listingAll();
  const stored = TRACKED_ENTITIES.flatMap((entity) => (store.ids(entity) ?? []).map((id) => recordFile(entity, id)));
  for (const file of new Set([...changesByFile.keys(), ...stored])) {
    const recentChanges = changesByFile.get(file) ?? [];
    const changedIn = recentChanges.at(-1)?.entry.madeIn;
    const worktree = changedIn && isLive(changedIn) ? changedIn : own;
    const name = recordNameOf(file);
    const status = worktree.view.store.read(file).record?.status;
    if (name && typeof status === "string")
      yield { ...name, file, status, worktree, machine: own.view.machine(name.entity), recentChanges };
  }
}

function daysSince(time: number): number {
  return Math.floor((Date.now() - time) / DAY_MS);
}

/** Sprints and features stay active for weeks, and a bug may stay triaged for as long. */
function isUnderWay({ entity, status, machine }: CurrentRecord): boolean {
  if (entity === "bug") return status === "in-progress";
  return entity === "task" && status !== "draft" && (machine?.next(status).length ?? 0) > 0;
}

function stalledNeed(record: CurrentRecord): Need | undefined {
  const { file, status, worktree, machine, recentChanges } = record;
  const time = recentChanges.at(-1)?.entry.time;
  if (time === undefined || daysSince(time) < 1 || !isUnderWay(record)) return undefined;
  // A status that no entry wrote has come by a pull or an edit, so the record has moved since then.
  if (status !== statusIn(recentChanges.at(-1)?.after)) return undefined;
  return {
    kind: "waiting",
    files: [file],
    worktree,
    time,
    problem: `${subjectOfFile(file)}${inWorktree(worktree)} is ${showName(status)}, and has not moved for ${counted(daysSince(time), "day")}`,
    action: "Have an agent go on, or give it up",
    command: moveCommand(machine, record, status, "abandoned"),
  };
}

/** `olderChanges` are from this worktree's whole history. */
function haltingChange(
  { recentChanges }: CurrentRecord,
  olderChanges: readonly DatedChange[],
): DatedChange | undefined {
  const recent = recentChanges.filter(isOriginalWork).map((change) => ({ ...change, time: change.entry.time }));
  const isHalted = (content: Buffer | undefined): boolean => HALTED_STATUSES.includes(statusIn(content) ?? "");
  return [...olderChanges, ...recent].findLast(({ before, after }) => isHalted(after) && !isHalted(before));
}

function haltedNeed(record: CurrentRecord, olderChanges: readonly DatedChange[]): Need {
  const { file, status, worktree, machine } = record;
  const halting = haltingChange(record, olderChanges);
  const days = halting ? daysSince(halting.time) : 0;
  const state = days > 0 ? `has been ${status} for ${counted(days, "day")}` : `is ${status}`;
  const earlierStatus = statusIn(halting?.before);
  // Where the history does not say how far the work had come, the first status is the one that skips no review.
  const resumeAt = earlierStatus ?? machine?.states[0] ?? "draft";
  return {
    kind: "waiting",
    files: [file],
    worktree,
    time: halting?.time,
    problem: `${subjectOfFile(file)}${inWorktree(worktree)} ${state}`,
    action: earlierStatus ? "Once the cause is gone, resume it" : "Once the cause is gone, start it again",
    command: moveCommand(machine, record, status, resumeAt),
  };
}

/** A record that is blocked or escalated is listed however long ago that happened. */
export function waitingNeeds(own: LiveWorktree, activity: Activity): Need[] {
  const halted: CurrentRecord[] = [];
  const stalled: Need[] = [];
  for (const record of currentRecords(own, activity)) {
    if (HALTED_STATUSES.includes(record.status)) halted.push(record);
    else {
      const need = stalledNeed(record);
      if (need) stalled.push(need);
    }
  }
  if (halted.length === 0) return stalled;

  const entries = readEntriesOf(
    own.view,
    halted.map(({ file }) => file),
  );
  const olderChangesOf = (file: string): DatedChange[] =>
    (entries.get(file) ?? [])
      .filter(({ isUndo, isUndone, isRecovery }) => !isUndo && !isUndone && !isRecovery)
      .map(({ change, occasion }) => ({ ...change, time: occasion.time }));
  return [...halted.map((record) => haltedNeed(record, olderChangesOf(record.file))), ...stalled];
}
