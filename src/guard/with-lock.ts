// A writer's turn: the check and the write under one lock, after any unfinished batch has been undone.
import fs from "node:fs";
import { loadBundle } from "../base/bundles.ts";
import { isFailure } from "../base/failure.ts";
import { counted, listed, messageOf } from "../base/text/phrases.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { Undone } from "../store/journal.ts";
import { acquireLock, type Lock } from "../store/lock.ts";
import { JOURNAL_NAME, workFolder } from "../store/work-folder.ts";

export interface Locked<Result> {
  result: Result;
  lock: Lock | undefined;
  warnings: string[];
}

export function describeUndone({ restored, spared }: Undone): string {
  const left = spared.length > 0 ? `; left as someone else changed them since: ${listed(spared, 10)}` : "";
  return `${counted(restored, "file")} restored${left}`;
}

function undoUnfinishedBatch(store: string): string {
  const journal = `${workFolder(store)}/${JOURNAL_NAME}`;
  try {
    const undone = loadBundle<typeof import("../store/journal.ts")>("journal").undo(store, journal, workFolder(store));
    return `an unfinished batch was undone: ${describeUndone(undone)}.`;
  } catch (error) {
    return `an unfinished batch could not be undone (${messageOf(error)}). Check the store, then remove ${journal}`;
  }
}

/** `work` names the holder to those who wait. */
export function withLock<Result>(
  view: ProjectView,
  work: string,
  check: () => Result,
  isRefused: (result: Result) => boolean,
): Locked<Result> {
  const { store } = view.project;
  // Nobody holds a lock that has no folder yet, so a refusal stands, and leaves the store without a trace.
  if (!fs.existsSync(workFolder(store))) {
    const result = check();
    if (isRefused(result)) return { result, lock: undefined, warnings: [] };
    view.refresh();
  }
  let lock: Lock | undefined;
  const warnings: string[] = [];
  try {
    lock = acquireLock(store, work);
  } catch (error) {
    if (isFailure(error)) throw error;
    warnings.push(`cannot lock the store (${messageOf(error)}), so a write made at the same time could be lost.`);
  }
  if (lock?.hasUnfinishedBatch) warnings.push(undoUnfinishedBatch(store));
  return { result: check(), lock, warnings };
}
