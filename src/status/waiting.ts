// Finds the records that wait for a person: those that are blocked or escalated, and work that has stopped halfway.

import { namesIn } from "../base/paths.ts";
import { showName } from "../base/text/escape.ts";
import { counted } from "../base/text/phrases.ts";
import { entityFolder, TRACKED_ENTITIES } from "../forge/entities.ts";
import type { StateMachine } from "../forge/transitions.ts";
import type { StoreFiles } from "../lost/store-files.ts";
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

/** A search of each record's text is far quicker than parsing it, and few records pass. */
function filesThatMayBeHalted(store: string, disk: StoreFiles): string[] {
  const folders = TRACKED_ENTITIES.map(entityFolder);
  const files = folders.flatMap((folder) => namesIn(`${store}/${folder}`).map((name) => `${folder}/${name}`));
  return files.filter((file) => {
    const content = disk.read(file);
    return HALTED_STATUSES.some((status) => content?.includes(status));
  });
}

/** The records that were changed recently, and those that may be halted. */
function* currentRecords(own: LiveWorktree, { changesByFile }: Activity, disk: StoreFiles): Generator<CurrentRecord> {
  for (const file of new Set([...changesByFile.keys(), ...filesThatMayBeHalted(own.view.project.store, disk)])) {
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
export function waitingNeeds(own: LiveWorktree, activity: Activity, disk: StoreFiles): Need[] {
  const halted: CurrentRecord[] = [];
  const stalled: Need[] = [];
  for (const record of currentRecords(own, activity, disk)) {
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
