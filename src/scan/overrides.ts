// Finds in the history the overrides that explain a step: a --force, an undo, or a delete and a write.

import type { ProjectView } from "../check/project-view.ts";
import { worktreeHistories } from "../history/git-links.ts";
import { historyOf } from "../history/read.ts";
import { isUndo, type TimelineItem, timeline } from "../history/timeline.ts";
import { isSameContent } from "../store/file-change.ts";
import { type Content, isLegalStep } from "./steps.ts";

/** When a history entry was made, and the commit that HEAD was at. */
type EntryPosition = Pick<TimelineItem, "time" | "commit">;

interface RecordedChange {
  before: Content;
  after: Content;
  isOverride: boolean;
  made: EntryPosition;
  undone: EntryPosition | undefined;
}

/** Each file's changes, newest first. */
export type RecordedChanges = ReadonlyMap<string, readonly RecordedChange[]>;

export interface Step {
  file: string;
  /** The file in each of the commit's parents. */
  parents: readonly Content[];
  starts: readonly Content[];
  result: Content;
  /** When its commit was first written, in milliseconds since 1970. It is Infinity for a commit yet to be made. */
  authoredAt: number;
  commit?: string;
}

/** git keeps a commit's time in whole seconds. Within that second, an entry made on top of the commit came after it. */
function isBeforeStep({ time, commit }: EntryPosition, step: Step): boolean {
  const isOnTop = commit !== undefined && commit === step.commit;
  return (time ?? 0) < step.authoredAt + 1000 && !isOnTop;
}

/** A commit may have been made in any worktree, so this reads the histories of all, removed ones too. */
export function readRecordedChanges(files: ReadonlySet<string>, view: ProjectView): RecordedChanges {
  const byFile = new Map<string, RecordedChange[]>([...files].map((file) => [file, []]));
  for (const { folder } of worktreeHistories(view.project)) {
    const undos = new Map<number | null | undefined, EntryPosition>();
    for (const item of timeline({ ...historyOf(view), folder, wants: (file) => files.has(file) })) {
      const made = { time: item.time, commit: item.commit };
      if (isUndo(item)) undos.set(item.id, made);
      const undone = undos.get(item.undoneBy);
      for (const { file, before, after, isForced } of item.changes) {
        const isOverride = isForced || isUndo(item) || !before || !after;
        byFile.get(file)?.push({ before, after, isOverride, made, undone });
      }
    }
  }
  for (const changes of byFile.values()) changes.sort((one, other) => (other.made.time ?? 0) - (one.made.time ?? 0));
  return byFile;
}

/** Whether a chain of legal steps and recorded overrides leads from the step's start to its result. */
export function isOverridden(step: Step, recorded: RecordedChanges, view: ProjectView): boolean {
  const { file, parents, starts, result } = step;
  // The search goes back in time, and collects the contents from which the result is accounted for.
  const accountedFor: Content[] = [result];
  const leadsToResult = (content: Content): boolean =>
    accountedFor.some((later) => (content && later ? isLegalStep(file, [content], later, view) : content === later));

  for (const { before, after, isOverride, made, undone } of recorded.get(file) ?? []) {
    // This change and the older ones went into a parent, so they excuse nothing that came after it.
    if (isBeforeStep(made, step) && after && parents.some((parent) => isSameContent(after, parent))) return false;
    if (!isOverride || (undone && isBeforeStep(undone, step)) || !leadsToResult(after)) continue;
    if (before && isLegalStep(file, starts, before, view)) return true;
    accountedFor.push(before);
  }
  return false;
}
