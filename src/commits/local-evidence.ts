// Excuses an illegal change by what this clone knows beyond the commits' messages. CI has little of this, so there the
// same change usually needs a trailer. There are two kinds of evidence.
//
// An "override" is a deliberate way round the workflow that the guard's history shows: a call with --force, an undo, or
// a person's deletion of a record that is then written again.
//
// A "replay" is a change that a rebase, a cherry-pick, a squash or a stash pop merged in from elsewhere, perhaps with
// a conflict. Unlike a merge commit, their commit has one parent, so git is searched for the other side.

import type { ProjectView } from "../check/project-view.ts";
import { gitOutput, splitAtNuls } from "../git/run.ts";
import { parseRawDiff, RAW_DIFF, readObjectsIfThere } from "../git/tree.ts";
import { worktreeHistories } from "../history/git-links.ts";
import { type HistoryItem, isUndo, readItems } from "../history/items.ts";
import { historyOf } from "../history/read.ts";
import { type Content, isSameContent } from "../store/file-change.ts";
import { soundRecord } from "../store/source.ts";
import { type CommitChange, type CommitRange, isLegalChange, mergeOutcomes } from "./commit-diff.ts";
import { STAMP_FORMAT } from "./versions.ts";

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

/** A change to one file on another line of work. */
interface Replay {
  before: Content;
  after: Content;
  /** The stamp of its commit, which starts with the author time. It is absent for a conflict in the index. */
  stamp?: string;
  /** For a conflict in the index, the content that the change was merged into. */
  onto?: Content;
}

type ReplaysByFile = ReadonlyMap<string, readonly Replay[]>;

/** A replay that has git's object ids in place of the contents. */
interface ReplayByIds {
  file: string;
  before?: string;
  after?: string;
  onto?: string;
  stamp?: string;
}

/** The index numbers the versions of a conflict: 1 is the base, 2 is ours and 3 is theirs. */
const FIELD_OF_STAGE = { 1: "before", 2: "onto", 3: "after" } as const;
/** An item of `git ls-files --resolve-undo`: the mode, the id, the stage, a tab and the path. */
const STAGE_ITEM = /^\d+ (\w+) ([123])\t(.*)$/s;

function withContents(top: string, replays: readonly ReplayByIds[]): ReplaysByFile {
  const ids = replays.flatMap(({ before, after, onto }) => [before, after, onto]).filter((id) => id !== undefined);
  const objects = readObjectsIfThere(top, [...new Set(ids)]);
  const byFile = new Map<string, Replay[]>(replays.map(({ file }) => [file, []]));
  for (const { file, before = "", after = "", onto = "", stamp } of replays) {
    const replay = { before: objects.get(before), after: objects.get(after), onto: objects.get(onto), stamp };
    byFile.get(file)?.push(replay);
  }
  return byFile;
}

/** The index remembers the three versions of each file whose conflict was resolved. `files` are relative to `folder`. */
function resolvedConflicts(top: string, folder: string, files: ReadonlySet<string>): ReplaysByFile {
  const listing = gitOutput(top, ["ls-files", "--resolve-undo", "-z", "--", `:(literal)${folder}/`]);
  const conflicts = new Map<string, ReplayByIds>();
  for (const item of splitAtNuls(listing)) {
    const [, id, stage, name = ""] = STAGE_ITEM.exec(item) ?? [];
    const file = name.slice(folder.length + 1);
    if (!files.has(file)) continue;
    const side = FIELD_OF_STAGE[stage as "1" | "2" | "3"];
    conflicts.set(file, { ...conflicts.get(file), file, [side]: id });
  }
  return withContents(top, [...conflicts.values()]);
}

/** The changes in the commits that `tip` lacks, and that a ref, a stash or a reflog still reaches. */
function changesElsewhere(top: string, tip: string, folder: string, files: ReadonlySet<string>): ReplaysByFile {
  const format = [...RAW_DIFF, `--format=${STAMP_FORMAT}`, "-m", "--full-history"];
  const log = gitOutput(top, ["log", ...format, "--all", "--reflog", `^${tip}`, "--", `:(literal)${folder}/`]);
  const replays = parseRawDiff(log).flatMap(({ heading, name, oldBlobs, newBlob }) => {
    const file = name.slice(folder.length + 1);
    return files.has(file) ? { file, before: oldBlobs[0], after: newBlob, stamp: heading } : [];
  });
  return withContents(top, replays);
}

/** The evidence on the given files. Each source is slow to read, so it is read once, at its first use. */
export class LocalEvidence {
  readonly #range: CommitRange;
  readonly #files: ReadonlySet<string>;
  #recorded: RecordedChanges | undefined;
  #replays: ReplaysByFile | undefined;

  constructor(range: CommitRange, files: ReadonlySet<string>) {
    this.#range = range;
    this.#files = files;
  }

  excuses(change: CommitChange): boolean {
    return this.#isOverridden(change) || this.#settlesReplayConflict(change);
  }

  #isOverridden(change: CommitChange): boolean {
    const { view } = this.#range;
    this.#recorded ??= readRecordedChanges(this.#files, view);
    return isOverridden(change, this.#recorded, view);
  }

  #isLegalOrOverridden(change: CommitChange): boolean {
    const { file, starts, result } = change;
    return isLegalChange(file, starts, result, this.#range.view) || this.#isOverridden(change);
  }

  /**
   * Whether the commit replayed an acceptable change from another line of work, and its result follows from one side
   * of that merge. For example, a rebase that keeps the user's status over the upstream's can look like a reset.
   */
  #settlesReplayConflict(change: CommitChange): boolean {
    const { file, parents } = change;
    if (parents.length > 1) return false;
    return this.#replaysOf(file).some((replay) => {
      if (!this.#mayHaveReplayed(change, replay)) return false;
      const { before, after, stamp } = replay;
      const authoredAt = stamp ? Number.parseInt(stamp, 10) * 1000 : Infinity;
      if (!soundRecord(after)) return false;
      const outcomes = mergeOutcomes(file, before, [...parents, after], this.#range.view);
      const original = { file, parents: [before], starts: [before], result: after, authoredAt };
      return this.#isLegalOrOverridden({ ...change, starts: outcomes }) && this.#isLegalOrOverridden(original);
    });
  }

  #replaysOf(file: string): readonly Replay[] {
    const { top, versions, storePath } = this.#range;
    this.#replays ??=
      versions.kind === "staged"
        ? resolvedConflicts(top, storePath, this.#files)
        : changesElsewhere(top, versions.next, storePath, this.#files);
    return this.#replays.get(file) ?? [];
  }

  #mayHaveReplayed({ parents, stamp }: CommitChange, replay: Replay): boolean {
    const { kind } = this.#range.versions;
    // The index still remembers a conflict after its resolution has been committed. So a conflict belongs to this
    // commit only if it was merged into the content that the commit's parent has.
    if (kind === "staged") return isSameContent(replay.onto, parents[0]);
    if (replay.stamp === stamp) return true;
    // A squash or a stash pop leaves no sign of its source. The check of a push accepts any edit on another line of
    // work as that source, so that it passes what the check of the commit has passed. CI must not do the same,
    // because it has every branch of the team, and some edit there would excuse almost any reset.
    return kind === "pushed" && replay.before !== undefined;
  }
}
