// Excuses an illegal change by what this clone knows beyond the commits' messages. CI has little of this, so there the
// same change usually needs a trailer. There are two kinds of evidence.
//
// An "override" is a deliberate way round the workflow that the guard's history shows: a call with --force, an undo, or
// a person's deletion of a record that is then written again.
//
// A "replay" is a change that a rebase, a cherry-pick, a squash or a stash pop merged in from elsewhere, perhaps with
// a conflict. Unlike a merge commit, their commit has one parent, so git is searched for the other side.

import type { ProjectView } from "../check/project-view.ts";
import { listIndex } from "../git/repository.ts";
import { gitOutput } from "../git/run.ts";
import { parseRawDiff, RAW_DIFF, readObjectsIfThere } from "../git/tree.ts";
import { worktreeHistories } from "../history/git-links.ts";
import { type HistoryItem, isUndo, readItems } from "../history/items.ts";
import { historyOf } from "../history/read.ts";
import { type Content, isSameContent } from "../store/file-change.ts";
import { soundRecord } from "../store/source.ts";
import { type CommitChange, type CommitRange, isLegalChange, mergeOutcomes } from "./commit-diff.ts";
import { STAMP_FORMAT, type Versions } from "./versions.ts";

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
type RecordedChanges = ReadonlyMap<string, readonly RecordedChange[]>;

/**
 * Whether the entry may have been made before the commit. git keeps a commit's time in whole seconds, so any entry
 * within that second counts, unless HEAD was already at the commit when the entry was made.
 */
function isBeforeCommit({ time, commit }: EntryPosition, change: CommitChange): boolean {
  const isOnTop = commit !== undefined && commit === change.commit;
  return (time ?? 0) < change.authoredAt + 1000 && !isOnTop;
}

/** A commit may have been made in any worktree, so this reads the histories of all, removed ones too. */
function readRecordedChanges(files: ReadonlySet<string>, view: ProjectView): RecordedChanges {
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
function isOverridden(change: CommitChange, recorded: RecordedChanges, view: ProjectView): boolean {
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

/** A change to one file on another line of work. Each version is a content, or at first git's id for it. */
interface Replay<Version = Content> {
  /** The path within the store. */
  file: string;
  before?: Version;
  after?: Version;
  /** The stamp of its commit, which starts with the author time. It is absent for a conflict in the index. */
  stamp?: string;
  /** For a conflict in the index, the version that the change was merged into. */
  onto?: Version;
}

/** The index numbers the versions of a conflict: 1 is the base, 2 is ours and 3 is theirs. */
const FIELD_OF_STAGE = { 1: "before", 2: "onto", 3: "after" } as const;

/** Keeps the replays of the given files, and reads their contents. */
function withContents(top: string, all: readonly Replay<string>[], files: ReadonlySet<string>): Replay[] {
  const replays = all.filter(({ file }) => files.has(file));
  const ids = replays.flatMap(({ before, after, onto }) => [before, after, onto]).filter((id) => id !== undefined);
  const objects = readObjectsIfThere(top, [...new Set(ids)]);
  return replays.map(({ file, before = "", after = "", onto = "", stamp }) => ({
    file,
    before: objects.get(before),
    after: objects.get(after),
    onto: objects.get(onto),
    stamp,
  }));
}

/** The index remembers the three versions of each file whose conflict was resolved. */
function resolvedConflicts(top: string, folder: string): Replay<string>[] {
  const conflicts = new Map<string, Replay<string>>();
  for (const { id, stage, file: name } of listIndex(top, "--resolve-undo", folder)) {
    const file = name.slice(folder.length + 1);
    conflicts.set(file, { ...conflicts.get(file), file, [FIELD_OF_STAGE[stage as "1" | "2" | "3"]]: id });
  }
  return [...conflicts.values()];
}

/** The changes in the commits that `tip` lacks, and that a ref, a stash or a reflog still reaches. */
function changesElsewhere(top: string, tip: string, folder: string): Replay<string>[] {
  const format = [...RAW_DIFF, `--format=${STAMP_FORMAT}`, "-m", "--full-history"];
  const log = gitOutput(top, ["log", ...format, "--all", "--reflog", `^${tip}`, "--", `:(literal)${folder}/`]);
  return parseRawDiff(log).map(({ heading, name, oldBlobs, newBlob }) => ({
    file: name.slice(folder.length + 1),
    before: oldBlobs[0],
    after: newBlob,
    stamp: heading,
  }));
}

/** Whether `change` may have come from `replay`. */
function mayHaveReplayed({ parents, stamp }: CommitChange, replay: Replay, { kind }: Versions): boolean {
  // The index still remembers a conflict after its resolution has been committed. So a conflict belongs to this
  // commit only if it was merged into the content that the commit's parent has.
  if (kind === "staged") return isSameContent(replay.onto, parents[0]);
  if (replay.stamp === stamp) return true;
  // A squash or a stash pop leaves no sign of its source. The check of a push accepts any edit on another line of
  // work as that source, so that it passes what the check of the commit has passed. CI must not do the same,
  // because it has every branch of the team, and some edit there would excuse almost any reset.
  return kind === "pushed" && replay.before !== undefined;
}

export type Excuses = (change: CommitChange) => boolean;

/**
 * Returns a function that says whether a change to one of the files is excused. Besides an override, a replay excuses
 * it if the replayed change was acceptable and the result follows from one side of that merge. For example, a rebase
 * that keeps the user's status over the upstream's can look like a reset.
 */
export function localExcuses({ top, versions, storePath, view }: CommitRange, files: ReadonlySet<string>): Excuses {
  // Both kinds of evidence are slow to read, so each is read at its first use.
  let recorded: RecordedChanges | undefined;
  let replays: Replay[] | undefined;
  return (change) => {
    const { file, parents } = change;
    recorded ??= readRecordedChanges(files, view);
    const overrides = recorded;
    if (isOverridden(change, overrides, view)) return true;
    if (parents.length > 1) return false;
    const isAcceptable = (one: CommitChange): boolean =>
      isLegalChange(file, one.starts, one.result, view) || isOverridden(one, overrides, view);
    replays ??= withContents(
      top,
      versions.kind === "staged" ? resolvedConflicts(top, storePath) : changesElsewhere(top, versions.next, storePath),
      files,
    );
    return replays.some((replay) => {
      const { before, after, stamp } = replay;
      if (replay.file !== file || !mayHaveReplayed(change, replay, versions) || !soundRecord(after)) return false;
      const authoredAt = stamp ? Number.parseInt(stamp, 10) * 1000 : Infinity;
      const starts = mergeOutcomes(file, before, [...parents, after], view);
      const original = { file, parents: [before], starts: [before], result: after, authoredAt };
      return isAcceptable({ ...change, starts }) && isAcceptable(original);
    });
  };
}
