// Finds the uncommitted edits that an editor or a script has made to records since their newest entry. This only reads,
// and takes no lock. store/parts.ts and lost/gaps.ts explain the words "part" and "gap".
//
// Not every difference is an edit. What a commit, a switch or a popped stash has put into a file is git's work. A file
// or a value that was wiped is lost work, which lost/find.ts finds. Progress logs are not looked at, so that an undo
// never removes a line from one.

import path from "node:path";
import { isSameValue } from "../base/json/value.ts";
import type { ProjectView } from "../check/project-view.ts";
import { isInStore } from "../forge/project.ts";
import { committedIn } from "../git/tree.ts";
import { passesFilter } from "../history/filter.ts";
import { SNAPSHOT_DOOR } from "../history/format.ts";
import { isFileOfRecord } from "../history/items.ts";
import { decodedEntry, encodedEntries, historyOf } from "../history/read.ts";
import { FileCommits, StoreCommits } from "../lost/commits.ts";
import { type Gap, gapsOf, type PartValue, type RecordedChange } from "../lost/gaps.ts";
import { type ChangesByFile, readChanges } from "../lost/recorded.ts";
import { SettledValues } from "../lost/settled.ts";
import { readPresent, timeOfLastChange } from "../lost/store-files.ts";
import { openStoreRepository, type StoreRepository } from "../lost/store-repository.ts";
import type { LossQuery } from "../lost/survey.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import {
  changedKeys,
  contentOf,
  EXISTS,
  isLog,
  isSoundRecord,
  type Parts,
  partsOf,
  withListOrders,
  withPartsOf,
} from "../store/parts.ts";
import { isSameVersion, storedFrom } from "../store/source.ts";

/** `after` is what the file holds, and `before` is what it would hold without the edit. */
export interface OutsideEdit extends FileChange {
  /** When the file was last written, in milliseconds since 1970. */
  time: number;
}

/** `madeBy` chooses files by their newest entry, since an edit has no author and no branch. */
export type EditQuery = Pick<LossQuery, "record" | "madeBy" | "files">;

/** A file that is neither as its newest entry left it nor as HEAD has it. */
interface ChangedFile {
  file: string;
  onDisk: Buffer;
  committed: Buffer | undefined;
  /** The file's entries, oldest first. */
  entries: RecordedChange[];
  /** How HEAD's version differs from what the newest entry left. Undefined where HEAD has the same, or no record. */
  gapToHead: Gap | undefined;
}

/** What the disk holds of each file that is there, and is not as its newest entry left it. */
function changedSinceNewestEntry(view: ProjectView, { record, files, madeBy = {} }: EditQuery): Map<string, Buffer> {
  const { project } = view;
  const seen = new Set<string>();
  const changed = new Map<string, Buffer>();
  const wants = (file: string): boolean =>
    (files?.has(file) ?? true) &&
    !seen.has(file) &&
    !isLog(file) &&
    (!record || isFileOfRecord(file, record.entity, record.id));
  for (const encoded of encodedEntries({ ...historyOf(view), wants })) {
    if (encoded.changes.length === 0 || encoded.closing.door === SNAPSHOT_DOOR) continue;
    const entry = decodedEntry(encoded);
    for (const { file, after } of entry.changes) {
      seen.add(file);
      const onDisk = passesFilter(madeBy, entry) ? readPresent(project.store, file) : undefined;
      if (!onDisk || isSameVersion(onDisk, after)) continue;
      // A damaged or forged history must not make an undo write outside the store.
      if (isInStore(project, path.resolve(project.store, file))) changed.set(file, onDisk);
    }
  }
  return changed;
}

/**
 * Returns a test of whether a content is in a commit that HEAD does not reach. Such a version is on the disk after `git
 * checkout <branch> -- <file>` or `git reset --soft`.
 */
export function otherCommitsTest({ checkout, repoPath }: StoreRepository): (content: Buffer) => boolean {
  return committedIn(checkout.top, repoPath, ["--all", "--reflog", "^HEAD"]);
}

/** Leaves out the files that hold a committed version or are in conflict. While git is merging, it leaves out all. */
function withoutGitsFiles(repository: StoreRepository, changed: ReadonlyMap<string, Buffer>): Map<string, Buffer> {
  if (repository.isMerging) return new Map();
  const { head } = repository;
  head.fetch(changed.keys());
  const conflictedOrSparse = repository.conflictedOrSparseFiles();
  const isInOtherCommit = otherCommitsTest(repository);
  return new Map(
    [...changed].filter(
      ([file, onDisk]) =>
        !conflictedOrSparse.has(file) && !isSameVersion(onDisk, head.read(file)) && !isInOtherCommit(onDisk),
    ),
  );
}

/**
 * Each file's entries, oldest first. Snapshots are left out, because an edit that a snapshot saw was still made
 * outside.
 */
export function readEntriesOf(view: ProjectView, files: Iterable<string>): ChangesByFile {
  const unusedMarks = { worktree: "", settled: new SettledValues() };
  const recorded = readChanges(encodedEntries(historyOf(view)), new Set(files), unusedMarks);
  const isChange = ({ change }: RecordedChange): boolean => !isSameContent(change.before, change.after);
  return new Map([...recorded].map(([file, changes]) => [file, changes.filter(isChange)]));
}

/** How a content differs from what the file's newest entry left. Undefined where it does not, or is broken. */
export function gapAfter(file: string, entries: readonly RecordedChange[], content: Buffer): Gap | undefined {
  return gapsOf(file, entries, content).find(({ end }) => end === undefined);
}

/**
 * What the file would hold had only the guard and commits changed it. A part has the newest entry's value while that
 * is uncommitted, and HEAD's value once a commit has kept or replaced the entry's.
 */
function expectedParts(ofEntry: Parts, gapToHead: Gap | undefined, commits: FileCommits): Parts {
  if (!gapToHead) return ofEntry;
  const { partsAfter: inHead, vanished } = gapToHead;
  const isKept = (value: PartValue): boolean => commits.hasKept(value, gapToHead);
  const isReplaced = ({ key, occasion }: PartValue): boolean =>
    commits.isSetByLaterCommit(key, inHead.get(key), occasion, gapToHead);
  if (!isSoundRecord(ofEntry)) {
    const isHeadNewer = vanished.some((value) => isReplaced(value) || (value.key === EXISTS && isKept(value)));
    return isHeadNewer ? inHead : ofEntry;
  }
  const keys = vanished.filter((value) => isKept(value) || isReplaced(value)).map(({ key }) => key);
  return withPartsOf(ofEntry, inHead, withListOrders(keys));
}

/**
 * What the file would hold if its edit were taken back. Only the edited parts change. A part is not edited if it has
 * the newest entry's value or HEAD's, or a value that had vanished and has come back, as from a popped stash.
 */
function contentWithoutEdit(changed: ChangedFile, commits: FileCommits): Buffer | undefined {
  const { file, onDisk, committed, entries, gapToHead } = changed;
  const contentOfEntry = entries.at(-1)?.change.after;
  const ofEntry = partsOf(file, contentOfEntry);
  const found = partsOf(file, onDisk);
  const inHead = partsOf(file, committed);
  const expected = expectedParts(ofEntry, gapToHead, commits);
  const knownContents = [onDisk, contentOfEntry, committed];
  const returned = gapAfter(file, entries, onDisk)?.returned ?? new Set();
  // The whole record had vanished and has come back, which is no edit.
  if (returned.has(EXISTS)) return onDisk;
  if (!isSoundRecord(found) || !isSoundRecord(expected)) return contentOf(file, expected, knownContents);

  const isCommitted = (key: string): boolean => inHead.has(EXISTS) && isSameValue(inHead.get(key), found.get(key));
  const edited = changedKeys(expected, found).filter(
    (key) => !isSameValue(ofEntry.get(key), found.get(key)) && !isCommitted(key) && !returned.has(key),
  );
  return contentOf(file, withPartsOf(found, expected, withListOrders(edited)), knownContents);
}

function readChangedFiles(view: ProjectView, query: EditQuery, repository: StoreRepository | undefined): ChangedFile[] {
  let changed = changedSinceNewestEntry(view, query);
  if (repository && changed.size > 0) changed = withoutGitsFiles(repository, changed);
  if (changed.size === 0) return [];
  const entriesByFile = readEntriesOf(view, changed.keys());
  // Conflict markers belong to a merge, which someone has to finish.
  const withoutConflicts = [...changed].filter(([, onDisk]) => storedFrom(onDisk).flaw !== "conflict");
  return withoutConflicts.map(([file, onDisk]) => {
    const entries = entriesByFile.get(file) ?? [];
    const committed = repository?.head.read(file);
    return { file, onDisk, committed, entries, gapToHead: committed && gapAfter(file, entries, committed) };
  });
}

/** Returns undefined where there is nothing to ask git about. */
function openCommits(repository: StoreRepository | undefined, files: readonly ChangedFile[]): StoreCommits | undefined {
  const withGaps = files.flatMap(({ file, gapToHead }) => (gapToHead ? [{ file, gaps: [gapToHead] }] : []));
  if (!repository || withGaps.length === 0) return undefined;
  const commits = new StoreCommits(repository, new Set(withGaps.map(({ file }) => file)));
  commits.fetch(withGaps);
  return commits;
}

/** The edits of files that have no entry, and so an earlier version only in HEAD. A file that HEAD lacks is left out. */
export function findEditsSinceHead(view: ProjectView, files: readonly string[]): OutsideEdit[] {
  const { store } = view.project;
  const repository = openStoreRepository(store);
  if (!repository || files.length === 0) return [];
  const changed = new Map<string, Buffer>();
  for (const file of files) {
    const onDisk = repository.head.entries.has(file) ? readPresent(store, file) : undefined;
    if (onDisk && storedFrom(onDisk).flaw !== "conflict") changed.set(file, onDisk);
  }
  return [...withoutGitsFiles(repository, changed)].map(([file, after]) => ({
    file,
    before: repository.head.read(file),
    after,
    time: timeOfLastChange(store, file),
  }));
}

/** Only files that have entries in this worktree's history are looked at. */
export function findOutsideEdits(view: ProjectView, query: EditQuery = {}): OutsideEdit[] {
  const { store } = view.project;
  const repository = openStoreRepository(store);
  const files = readChangedFiles(view, query, repository);
  const commits = openCommits(repository, files);
  return files.flatMap((changed) => {
    const { file, onDisk, entries } = changed;
    const before = contentWithoutEdit(changed, commits?.of(file) ?? new FileCommits(file));
    if (isSameContent(before, onDisk)) return [];
    return [{ file, before, after: onDisk, time: timeOfLastChange(store, file, entries.at(-1)?.occasion.time) }];
  });
}
