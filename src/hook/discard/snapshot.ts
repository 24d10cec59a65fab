// Takes a snapshot before a command that might throw files away. The history already holds what went through the guard,
// and git holds what was committed. A snapshot is one entry with the rest, such as edits made by hand.
// `recover` can then bring back whatever the command removes, so the rule `discard` may allow a command when in doubt.

import fs from "node:fs";
import { debugFault } from "../../base/debug.ts";
import { printWarnings } from "../../base/output.ts";
import { linkStatOf, readBytesIfFile } from "../../base/paths.ts";
import { readTextIfFile } from "../../base/text/decode.ts";
import { clip } from "../../base/text/escape.ts";
import { counted, messageOf } from "../../base/text/phrases.ts";
import { ProjectView } from "../../check/project-view.ts";
import { passiveSources } from "../../check/sources.ts";
import { hasStatus, placeOf } from "../../forge/entities.ts";
import { type Checkout, findCheckout } from "../../git/checkout.ts";
import { gitPositionOf } from "../../git/position.ts";
import type { FileStatus } from "../../git/status.ts";
import { appendEntry, newestEntryNumber } from "../../history/append.ts";
import { type Origin, SNAPSHOT_DOOR } from "../../history/format.ts";
import { linkHistories } from "../../history/git-links.ts";
import { type FileChange, isSameContent } from "../../store/file-change.ts";
import { JOURNAL_NAMES, workFolder } from "../../store/work-folder.ts";
import { confirmEditsUnderLock } from "../../transaction/confirm-edits.ts";
import { acquireLock } from "../../transaction/lock.ts";
import type { ShellStep } from "../shell/steps.ts";
import { projectsAtRisk } from "./at-risk.ts";
import { filesNotInHistory, uncommittedWork } from "./unrecorded.ts";

const LONGEST_LOCK_WAIT_SECONDS = 1;
/** Agents give the hook ten seconds in all, so no snapshot of a further store is begun after this long. */
const MOST_MS = 4000;
/** The history drops its oldest entries when it is full, so one snapshot may take only a part of it. */
const MOST_BYTES = 4 * 1024 * 1024;
const LONGEST_COMMAND = 500;

/**
 * A store that git ignores may have tens of thousands of uncommitted files. Past this many, the file LAST_CHECK notes
 * when they were compared with the history, and the next snapshot reads only those that have changed since.
 */
const MANY_FILES = 200;
const LAST_CHECK = "snapshot-check";
/** Some file systems round a file's times down to two seconds. */
const CLOCK_SLACK_MS = 2000;

/** The uncommitted files that may have changed since LAST_CHECK was written. Without that file, it is all of them. */
function filesToCheck(store: string, work: ReadonlyMap<string, FileStatus>, { commit = "", time }: Origin): string[] {
  const [checkedAt, checkedCommit] = readTextIfFile(`${workFolder(store)}/${LAST_CHECK}`)?.split(" ") ?? [];
  // A note that is missing or damaged, or whose time is in the future, rules out no file.
  const since = Number(checkedAt) <= time ? Number(checkedAt) - CLOCK_SLACK_MS : 0;
  return [...work.keys()].filter((file) => {
    const stats = linkStatOf(`${store}/${file}`);
    // A deleted file has no time to go by.
    if (!stats) return true;
    if (!stats.isFile()) return false;
    // Moving HEAD can make a file uncommitted without touching it.
    return stats.ctimeMs >= since || (checkedCommit !== commit && work.get(file) !== "ignored");
  });
}

function noteCheck(store: string, { commit = "", time }: Origin): void {
  const file = `${workFolder(store)}/${LAST_CHECK}`;
  try {
    // The hook runs outside the agent's sandbox, so it must not write through a symlink that the agent has left here.
    // Removing the file and creating it with "wx" makes sure of that.
    fs.rmSync(file, { force: true });
    fs.writeFileSync(file, `${time} ${commit}`, { flag: "wx" });
  } catch (error) {
    debugFault(error);
  }
}

/** Reads those of the files that no entry holds. A snapshot changes nothing, so `before` and `after` are the same. */
function readUnrecorded(store: string, checkout: Checkout | undefined, files: readonly string[]): FileChange[] {
  const contents = new Map(files.map((file) => [file, readBytesIfFile(`${store}/${file}`)]));
  return [...filesNotInHistory(store, checkout, contents)].map((file) => ({
    file,
    before: contents.get(file),
    after: contents.get(file),
  }));
}

/**
 * Yields as many of the files as fit in MOST_BYTES, and adds a warning if any is left out. Records that have a status
 * are chosen before other files such as events, and within each group the newest are chosen first.
 */
function* thoseThatFit(store: string, changes: readonly FileChange[], warnings: string[]): Generator<FileChange> {
  const ranked = changes.map((change) => ({
    change,
    rank: hasStatus(placeOf(change.file)?.kind) ? 0 : 1,
    time: linkStatOf(`${store}/${change.file}`)?.mtimeMs ?? 0,
  }));
  ranked.sort((one, other) => one.rank - other.rank || other.time - one.time);
  let room = MOST_BYTES;
  let leftOut = 0;
  for (const { change } of ranked) {
    const size = change.after?.length ?? 0;
    if (size > room) leftOut += 1;
    else {
      room -= size;
      yield change;
    }
  }
  if (leftOut > 0)
    warnings.push(
      `the history has no room for ${counted(leftOut, "uncommitted file")} of ${store}, so store-guard recover could not bring them back. Commit them to keep them safe.`,
    );
}

function isStillOnDisk(store: string, { file, after }: FileChange): boolean {
  return isSameContent(after, readBytesIfFile(`${store}/${file}`));
}

/**
 * Appends the snapshot to the history, if there is anything to record, and returns warnings. The files are searched
 * before the lock is taken, so that writers do not wait. They are read again only if something changed in between.
 */
function takeSnapshot(store: string, command: string): string[] {
  const checkout = findCheckout(store);
  const time = Date.now();
  const origin: Origin = { time, door: SNAPSHOT_DOOR, command, ...gitPositionOf(store, time) };
  const entryBefore = newestEntryNumber(store);
  const work = uncommittedWork(store, checkout);
  let changes = readUnrecorded(store, checkout, filesToCheck(store, work, origin));
  const warnings: string[] = [];
  if (changes.length > 0) {
    const lock = acquireLock(store, "snapshot", LONGEST_LOCK_WAIT_SECONDS);
    try {
      // A journal means that a writer was killed. The next writer will roll its files back, so what they hold now must
      // not be recorded as work to recover.
      if (Object.values(JOURNAL_NAMES).some((name) => lock?.names.includes(name)))
        throw new Error("an interrupted write has not been rolled back yet");
      // An edit that the hook saw belongs to its session, and must not be recorded without an author.
      warnings.push(...confirmEditsUnderLock(store));
      const files = changes.map(({ file }) => file);
      const hasNewEntry = newestEntryNumber(store) !== entryBefore;
      if (hasNewEntry || !changes.every((change) => isStillOnDisk(store, change)))
        changes = readUnrecorded(store, checkout, files);
      const appended = appendEntry(store, { ...origin, time: Date.now() }, thoseThatFit(store, changes, warnings));
      if (appended.id === undefined && appended.warnings.length > 0) throw new Error("the history cannot be written");
      warnings.push(...appended.warnings);
    } finally {
      lock?.release();
    }
  }
  if (work.size > MANY_FILES) noteCheck(store, origin);
  return warnings;
}

/** Takes a snapshot of each store that the command may reach. One that fails gives a warning, and the command runs. */
export function snapshotBefore(command: string, steps: readonly ShellStep[], sessionFolder: string): void {
  const deadline = Date.now() + MOST_MS;
  for (const project of projectsAtRisk(command, steps, sessionFolder)) {
    try {
      if (!new ProjectView(project, passiveSources(project)).config.keepsHistory) continue;
      if (Date.now() > deadline) throw new Error("the hook ran out of time");
      printWarnings(takeSnapshot(project.store, `before ${clip(command, LONGEST_COMMAND)}`));
      linkHistories(project.store);
    } catch (error) {
      debugFault(error);
      printWarnings([
        `edits made by hand in ${project.store} were not recorded before this command (${messageOf(error)}), so store-guard recover could not bring them back. Commit them to keep them safe.`,
      ]);
    }
  }
}
