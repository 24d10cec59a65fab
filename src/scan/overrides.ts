// Looks in the guard's history for overrides that explain an illegal change in a commit. An override is a deliberate
// way round the workflow: a call with --force, an undo, or a person's deletion of a record that is then written again.

import type { ProjectView } from "../check/project-view.ts";
import { worktreeHistories } from "../history/git-links.ts";
import { type HistoryItem, isUndo, readItems } from "../history/items.ts";
import { historyOf } from "../history/read.ts";
import { isSameContent } from "../store/file-change.ts";
import { type CommitChange, type Content, isLegalChange } from "./commit-diff.ts";

/** When a history entry was made, and the commit that HEAD was at. */
type EntryPosition = Pick<HistoryItem, "time" | "commit">;

/** What one history entry did to one file. */
interface RecordedChange {
  before: Content;
  after: Content;
  isOverride: boolean;
  made: EntryPosition;
  /** The position of the undo that took the entry back, if there is one. */
  undone: EntryPosition | undefined;
}

/** Each file's changes, newest first. */
export type RecordedChanges = ReadonlyMap<string, readonly RecordedChange[]>;

/**
 * Whether the entry may have been made before the commit. git keeps a commit's time in whole seconds, so any entry
 * within that second counts, unless HEAD was already at the commit when the entry was made.
 */
function isBeforeCommit({ time, commit }: EntryPosition, change: CommitChange): boolean {
  const isOnTop = commit !== undefined && commit === change.commit;
  return (time ?? 0) < change.authoredAt + 1000 && !isOnTop;
}

/** A commit may have been made in any worktree, so this reads the histories of all, removed ones too. */
export function readRecordedChanges(files: ReadonlySet<string>, view: ProjectView): RecordedChanges {
  const byFile = new Map<string, RecordedChange[]>([...files].map((file) => [file, []]));
  for (const { folder } of worktreeHistories(view.project)) {
    // The timeline runs newest first, so an undo is met before the entries that it took back.
    const undos = new Map<number | null | undefined, EntryPosition>();
    for (const item of readItems({ ...historyOf(view), folder, wants: (file) => files.has(file) })) {
      const made = { time: item.time, commit: item.commit };
      if (isUndo(item)) undos.set(item.id, made);
      const undone = undos.get(item.undoneBy);
      for (const { file, before, after, isForced } of item.changes) {
        // A creation is only the second half of an override: the chain must go on to the deletion before it.
        const isOverride = isForced || isUndo(item) || !before || (!after && item.agent === undefined);
        byFile.get(file)?.push({ before, after, isOverride, made, undone });
      }
    }
  }
  for (const changes of byFile.values()) changes.sort((one, other) => (other.made.time ?? 0) - (one.made.time ?? 0));
  return byFile;
}

/**
 * Whether a chain of legal changes and recorded overrides leads from the change's start to its result. For example,
 * a task may have been forced from `committed` to `draft`, and then moved legally to `planned`.
 */
export function isOverridden(change: CommitChange, recorded: RecordedChanges, view: ProjectView): boolean {
  const { file, parents, starts, result } = change;
  const committed = parents.some(Boolean) ? parents : starts;
  // The search goes back in time. It collects the contents from which such a chain is known to reach the result.
  const chainStarts: Content[] = [result];
  const leadsToResult = (content: Content): boolean =>
    chainStarts.some((later) => (content && later ? isLegalChange(file, [content], later, view) : content === later));

  for (const { before, after, isOverride, made, undone } of recorded.get(file) ?? []) {
    // An entry whose result a parent holds was committed earlier. Neither it nor an older one explains this commit.
    const isInParent = after !== undefined && committed.some((parent) => isSameContent(after, parent));
    if (isInParent && isBeforeCommit(made, change)) return false;
    const wasUndone = undone !== undefined && isBeforeCommit(undone, change);
    if (!isOverride || wasUndone || !leadsToResult(after)) continue;
    if (before && isLegalChange(file, starts, before, view)) return true;
    chainStarts.push(before);
  }
  return false;
}
