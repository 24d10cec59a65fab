// Finds the records that were changed outside the guard since a session began. An undo of the session does not take
// those changes back, since nothing says who made them. It names the records instead, so that the user can look at
// them.

import fs from "node:fs";
import path from "node:path";
import { isFolder, readBytesIfFile, statOf } from "../base/paths.ts";
import type { ProjectView } from "../check/project-view.ts";
import { isRecordFile } from "../forge/entities.ts";
import { findCheckout, repoPathOf } from "../git/checkout.ts";
import { runGit, splitAtNuls } from "../git/run.ts";
import { GitFolder, openGitFolder } from "../git/tree.ts";
import { type Filter, isByAuthor, withWholeSession } from "../history/filter.ts";
import { type HistoryQuery, historyOf, readEntries } from "../history/read.ts";
import type { FileChange } from "../store/file-change.ts";
import { changedKeys, partsOf } from "../store/parts.ts";
import { isSameVersion } from "../store/source.ts";

type Content = Buffer | undefined;

/** The store as git has it. Outside a repository, and where git ignores the store, no file is committed. */
interface Commits {
  head: GitFolder;
  hasEverCommitted(file: string): boolean;
}

function openCommits(store: string): Commits {
  const checkout = findCheckout(store);
  if (!checkout) return { head: new GitFolder(store, new Map()), hasEverCommitted: () => false };
  const repoPath = repoPathOf(checkout, store);
  const log = ["log", "--all", "--root", "--no-renames", "--diff-filter=A", "--name-only", "--format=", "-z"];
  let everAdded: Set<string> | undefined;
  return {
    head: openGitFolder(checkout.top, "HEAD", [repoPath]),
    hasEverCommitted(file: string): boolean {
      everAdded ??= new Set(splitAtNuls(runGit(checkout.top, [...log, "--", `:(literal)${repoPath}/`]).stdout));
      return everAdded.has(path.join(repoPath, file));
    },
  };
}

/** The time of the author's first entry or of --since, whichever is later. Undefined where there is neither. */
function startTime(query: HistoryQuery, givenFilter: Filter): number | undefined {
  const filter = withWholeSession(givenFilter, [query]);
  let firstEntryTime: number | undefined;
  for (const entry of readEntries({ ...query, wants: () => false }))
    if (isByAuthor(filter, entry)) firstEntryTime = entry.time;
  if (firstEntryTime === undefined) return filter.since;
  return Math.max(firstEntryTime, filter.since ?? -Infinity);
}

/**
 * Returns a test of whether a file may have been written or deleted since `start`. It goes by the ctime, which no
 * program can set back. A deletion shows in the ctime of the nearest folder that is left.
 */
function touchedSince(store: string, start: number): (file: string) => boolean {
  const answers = new Map<string, boolean>();
  const isTouched = (file: string): boolean => {
    let answer = answers.get(file);
    if (answer === undefined) {
      const stats = statOf(path.join(store, file));
      answer = stats ? stats.ctimeMs > start : file === "." || isTouched(path.dirname(file));
      answers.set(file, answer);
    }
    return answer;
  };
  return isTouched;
}

interface OutsideChanges {
  /** The differences between what one entry left and what the next entry found, or the disk now holds. */
  changes: FileChange[];
  /** For each file whose entries were all made after the start, what the oldest of those entries found in it. */
  foundByOldestEntry: Map<string, Content>;
  /** The files that have an entry from before the start. Their older entries need not be read. */
  withEntryBeforeStart: Set<string>;
}

function outsideChangesInHistory(
  query: HistoryQuery,
  start: number,
  isTouched: (file: string) => boolean,
): OutsideChanges {
  const outside: OutsideChanges = { changes: [], foundByOldestEntry: new Map(), withEntryBeforeStart: new Set() };
  const wants = (file: string): boolean =>
    !outside.withEntryBeforeStart.has(file) && isRecordFile(file) && isTouched(file);
  for (const { time, changes } of readEntries({ ...query, wants })) {
    for (const { file, before, after } of changes) {
      const foundNext = outside.foundByOldestEntry.has(file)
        ? outside.foundByOldestEntry.get(file)
        : readBytesIfFile(`${query.store}/${file}`);
      if (!isSameVersion(after, foundNext)) outside.changes.push({ file, before: after, after: foundNext });
      if (time > start) outside.foundByOldestEntry.set(file, before);
      else {
        outside.foundByOldestEntry.delete(file);
        outside.withEntryBeforeStart.add(file);
      }
    }
  }
  return outside;
}

/**
 * Whether some of a change is still in the file and is not in HEAD. A change that a pull or a switch brought is in
 * HEAD, and so is not reported.
 */
function isHeldAndUncommitted(change: FileChange, onDisk: Content, commits: Commits): boolean {
  const committed = commits.head.read(change.file);
  // A record that is gone, and that only other commits have, was removed by a commit or a switch.
  if (!change.after) return !onDisk && (committed !== undefined || !commits.hasEverCommitted(change.file));
  if (!change.before) return onDisk !== undefined && !isSameVersion(onDisk, committed);
  const after = partsOf(change.file, change.after);
  const keysUnlike = (content: Content): string[] => changedKeys(partsOf(change.file, content), after);
  const [notHeld, uncommitted] = [keysUnlike(onDisk), keysUnlike(committed)];
  return keysUnlike(change.before).some((key) => !notHeld.includes(key) && uncommitted.includes(key));
}

function filesIn(store: string): string[] {
  return isFolder(store) ? fs.readdirSync(store, { recursive: true, encoding: "utf8" }) : [];
}

/** Returns the files, sorted. A change whose time cannot be told counts as made since the session began. */
export function changedOutsideSince(view: ProjectView, filter: Filter): string[] {
  const { store } = view.project;
  const query = historyOf(view);
  const knownStart = startTime(query, filter);
  const start = knownStart ?? -Infinity;
  const isTouched = touchedSince(store, start);
  const commits = openCommits(store);
  const { changes, foundByOldestEntry, withEntryBeforeStart } = outsideChangesInHistory(query, start, isTouched);

  // Where no entry says what a file held at the start, HEAD's version stands in for that.
  const withoutEarlierEntry = [...new Set([...filesIn(store), ...commits.head.entries.keys()])].filter(
    (file) => isRecordFile(file) && !withEntryBeforeStart.has(file) && isTouched(file),
  );
  commits.head.fetch([...withoutEarlierEntry, ...changes.map(({ file }) => file)]);
  for (const file of withoutEarlierEntry) {
    const committed = commits.head.read(file);
    const hasEntries = foundByOldestEntry.has(file);
    // With no version in HEAD either, nothing shows when the record was created. It is reported only if its ctime is
    // after a known start, and no entry explains that ctime.
    if (!committed && (hasEntries || knownStart === undefined)) continue;
    const found = hasEntries ? foundByOldestEntry.get(file) : readBytesIfFile(`${store}/${file}`);
    if (!isSameVersion(committed, found)) changes.push({ file, before: committed, after: found });
  }

  const remaining = changes.filter((change) =>
    isHeldAndUncommitted(change, readBytesIfFile(`${store}/${change.file}`), commits),
  );
  return [...new Set(remaining.map(({ file }) => file))].sort();
}
