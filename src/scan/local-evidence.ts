// Excuses an illegal change by what this clone knows beyond the commits' messages: the guard's history, and the traces
// that a rebase, a cherry-pick, a squash or a stash pop leaves in git. CI has little of this, so there the same change
// usually needs a trailer.

import { isSameContent } from "../store/file-change.ts";
import { soundRecord } from "../store/source.ts";
import { type CommitChange, isLegalChange, mergeOutcomes } from "./commit-diff.ts";
import type { Comparison } from "./comparison.ts";
import { isOverridden, type RecordedChanges, readRecordedChanges } from "./overrides.ts";
import { changesElsewhere, type Replay, type ReplaysByFile, resolvedConflicts } from "./replays.ts";

/** The evidence on the given files. Each source is slow to read, so it is read once, at its first use. */
export class LocalEvidence {
  readonly #comparison: Comparison;
  readonly #files: ReadonlySet<string>;
  #recorded: RecordedChanges | undefined;
  #replays: ReplaysByFile | undefined;

  constructor(comparison: Comparison, files: ReadonlySet<string>) {
    this.#comparison = comparison;
    this.#files = files;
  }

  excuses(change: CommitChange): boolean {
    return this.#isOverridden(change) || this.#settlesReplayConflict(change);
  }

  #isOverridden(change: CommitChange): boolean {
    const { view } = this.#comparison;
    this.#recorded ??= readRecordedChanges(this.#files, view);
    return isOverridden(change, this.#recorded, view);
  }

  #isLegalOrOverridden(change: CommitChange): boolean {
    const { file, starts, result } = change;
    return isLegalChange(file, starts, result, this.#comparison.view) || this.#isOverridden(change);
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
      const outcomes = mergeOutcomes(file, before, [...parents, after], this.#comparison.view);
      const original = { file, parents: [before], starts: [before], result: after, authoredAt };
      return this.#isLegalOrOverridden({ ...change, starts: outcomes }) && this.#isLegalOrOverridden(original);
    });
  }

  #replaysOf(file: string): readonly Replay[] {
    const { top, versions, storePath } = this.#comparison;
    this.#replays ??=
      versions.kind === "staged"
        ? resolvedConflicts(top, storePath, this.#files)
        : changesElsewhere(top, versions.next, storePath, this.#files);
    return this.#replays.get(file) ?? [];
  }

  #mayHaveReplayed({ parents, stamp }: CommitChange, replay: Replay): boolean {
    const { kind } = this.#comparison.versions;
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
