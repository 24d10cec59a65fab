// Reads from a history the changes of those files that may have lost something.
//
// Few files have a gap, and a year's history is too large to hold. A first reading therefore compares bytes only, to
// find those files, and a second reading collects their changes.

import { type HistoryQuery, readEntries } from "../history/read.ts";
import { isUndo, isUndoneIn, timeline } from "../history/timeline.ts";
import { isSameContent } from "../store/file-change.ts";
import type { RecordedChange } from "./gaps.ts";
import type { SettledValues } from "./settled.ts";

/** Each file's changes, oldest first. */
export type ChangesByFile = Map<string, RecordedChange[]>;

export interface GapSearch {
  wants(file: string): boolean;
  /** What a file's newest entry is compared with. */
  contentNow(file: string): Buffer | undefined;
  /** Whether an entry that was made at this commit created a file that the commit already had. */
  isCreatedOverTracked(file: string, commit: string | undefined): boolean;
}

export function filesWithGaps(history: HistoryQuery, search: GapSearch): Set<string> {
  const withGaps = new Set<string>();
  const foundByNextEntry = new Map<string, Buffer | undefined>();
  const wants = (file: string): boolean => !withGaps.has(file) && search.wants(file);
  for (const { changes, commit } of readEntries({ ...history, wants, includesSnapshots: true })) {
    for (const { file, before, after, isAppend } of changes) {
      const foundNext = foundByNextEntry.has(file) ? foundByNextEntry.get(file) : search.contentNow(file);
      const isFollowed = isAppend ? endsWith(foundNext, after) : isSameContent(after, foundNext);
      if (!isFollowed || (!before && search.isCreatedOverTracked(file, commit))) withGaps.add(file);
      else foundByNextEntry.set(file, isAppend ? foundNext?.subarray(0, -(after?.length ?? 0)) : before);
    }
  }
  return withGaps;
}

function endsWith(content: Buffer | undefined, end: Buffer | undefined): boolean {
  return content !== undefined && end !== undefined && content.subarray(-end.length).equals(end);
}

/** Also adds the history's marks to `settled`. `worktree` is the one that the history belongs to. */
export function readChanges(
  history: HistoryQuery,
  files: ReadonlySet<string>,
  { worktree, settled }: { worktree: string; settled: SettledValues },
): ChangesByFile {
  const changesByFile: ChangesByFile = new Map([...files].map((file) => [file, []]));
  for (const item of timeline({ ...history, wants: (file) => files.has(file), includesSnapshots: true })) {
    const time = item.time ?? 0;
    for (const mark of item.settled ?? [])
      if (!isUndoneIn(item, mark.file)) settled.add(mark.worktree ?? worktree, mark, time);
    if (item.changes.length === 0) continue;
    const { commit, commitsJustBefore, branch, session } = item;
    const occasion = { time, commit, commitsJustBefore, branch, session };
    for (const change of item.changes)
      changesByFile.get(change.file)?.push({
        occasion,
        change,
        isUndo: isUndo(item),
        isUndone: isUndoneIn(item, change.file),
        isRecovery: item.settled !== undefined,
      });
  }
  for (const changes of changesByFile.values()) changes.reverse();
  return changesByFile;
}
