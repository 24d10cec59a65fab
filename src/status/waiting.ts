// Finds out whether a record waits for a person: a halted record is blocked or escalated, and a stalled one is work that
// was begun and has not changed for a day.

import { type JsonObject, stringAt } from "../base/json/value.ts";
import { clip, counted, showName } from "../base/text/message.ts";
import { eventFolder, ID_FIELDS, RESERVED_EVENT_FOLDERS, staysInFolder } from "../forge/entities.ts";
import { isSetback } from "../forge/transitions.ts";
import { changeOfLine, textOfLine } from "../history/format.ts";
import type { EncodedEntry } from "../history/read.ts";
import { subjectOfFile } from "../report/changes.ts";
import { storedFrom } from "../store/source.ts";
import { timeOfLastChange } from "../timeline/gaps.ts";
import { isOriginalWork, type Timeline } from "../timeline/step.ts";
import { type RecordName, recordNameOf, statusIn } from "./activity.ts";
import { dismissCommand, moveAdvice, type Need } from "./need.ts";
import { inWorktree, type LiveWorktree } from "./worktrees.ts";

const DAY_MS = 86_400_000;
const LONGEST_NOTE = 120;

export function daysSince(time: number): number {
  return Math.floor((Date.now() - time) / DAY_MS);
}

export function isHalted(status: unknown): boolean {
  return status === "blocked" || status === "escalated";
}

/** Whether someone should be working on the record. A sprint, a feature or a triaged bug may rightly rest for weeks. */
export function isUnderWay(file: string, status: string, { view }: LiveWorktree): boolean {
  const entity = recordNameOf(file)?.entity;
  if (entity === "bug") return status === "in-progress";
  return entity === "task" && status !== "draft" && !isHalted(status) && !!view.machine(entity)?.next(status).length;
}

/**
 * Only work that went through the guard can stall. A status that the newest entry did not leave has come by a pull or
 * an edit, and so is someone else's work. `hasGap` says that the file has changed since that entry.
 */
export function stalledNeed(
  file: string,
  status: string,
  { closing, changes }: EncodedEntry,
  hasGap: boolean,
  worktree: LiveWorktree,
): Need[] {
  const line = changes.find((change) => change.file === file)?.line ?? "";
  if (hasGap && statusIn(changeOfLine(textOfLine(line)).after) !== status) return [];
  const time = hasGap ? timeOfLastChange(worktree.view.project.store, file, closing.time) : closing.time;
  const days = daysSince(time);
  if (days < 1) return [];
  return [
    {
      topic: "waiting",
      files: [file],
      worktree,
      time,
      problem: `${subjectOfFile(file)}${inWorktree(worktree)} is ${showName(status)}, and has not moved for ${counted(days, "day")}`,
      isStalled: true,
      identity: ["stalled", closing.time],
      action: "Have an agent go on with it, or let it rest",
      command: dismissCommand(file),
    },
  ];
}

/** Forge's workflows say in an event's `notes` why they stopped. */
function newestNote(
  { entity, id }: RecordName,
  record: JsonObject | undefined,
  { view }: LiveWorktree,
): string | undefined {
  const folders = [record?.sprintId, id, ...RESERVED_EVENT_FOLDERS].filter(staysInFolder).map(eventFolder);
  const events = [...new Set(folders)]
    .flatMap((folder) => view.store.names(folder).map((name) => view.store.read(`${folder}/${name}`).record))
    .filter((event) => event?.[ID_FIELDS[entity]] === id && event.startTimestamp);
  const timeOf = (event: JsonObject | undefined): number =>
    Date.parse(String(event?.endTimestamp ?? event?.startTimestamp));
  return stringAt(events.sort((one, other) => timeOf(one) - timeOf(other)).at(-1), ["notes"]);
}

export function haltedNeed(timeline: Timeline, worktree: LiveWorktree): Need {
  const { file, steps, content } = timeline;
  const name = recordNameOf(file) as RecordName;
  const status = statusIn(content) ?? "";
  const machine = worktree.view.machine(name.entity);
  // A move from blocked to escalated neither starts a halt nor ends one.
  const moves = steps.filter((step) => step.kind !== "entry" || isOriginalWork(step));
  const halt = moves.findLast(({ before, after }) => isHalted(statusIn(after)) && !isHalted(statusIn(before)));
  const time = halt?.kind === "entry" ? halt.time : undefined;
  const days = daysSince(time ?? Date.now());
  const state = days > 0 ? `has been ${status} for ${counted(days, "day")}` : `is ${status}`;
  const note = newestNote(name, storedFrom(content).record, { ...worktree, view: worktree.view.withFullListings() });
  // Forge has a legal way back for a blocked sprint, though not for a task.
  const resumeAt = statusIn(halt?.before) ?? machine?.next(status).find((next) => !isSetback(next));
  // Where nothing says how far the work had come, only the first status is sure to skip no review.
  const action = `Once the cause is gone, ${resumeAt === undefined ? "start it again" : "resume it"}`;
  return {
    topic: "waiting",
    files: [file],
    worktree,
    time,
    problem: `${subjectOfFile(file)}${inWorktree(worktree)} ${state}${note ? `: ${clip(note, LONGEST_NOTE)}` : ""}`,
    identity: ["halted", status, halt?.entry?.time],
    ...moveAdvice(action, worktree, timeline, resumeAt ?? machine?.states[0] ?? "draft"),
  };
}
