// Finds the lost work, and works out what each file must hold to have it back. This only reads, and takes no lock.
//
// A value is lost when the guard saw it in a file, and it then vanished without a trace: no entry overwrote it, the
// file does not hold it, and no commit has kept it. Suppose that a call moves task T1 from draft to planned, and then:
//
//   git reset --hard                   planned is lost
//   git commit; git switch other       nothing is lost, because the commit has it
//   git stash                          nothing is lost, until the stash is dropped
//   a call moves T1 to plan-approved   nothing is lost, because an entry overwrote it
//
// The search has four steps, which this file runs:
//
//   1. survey.ts finds the files that are not as their entries left them. committed-whole.ts sets aside those
//      that plainly lost nothing.
//   2. gaps.ts finds the values that vanished from each. parts.ts says what counts as one value.
//   3. commits.ts sets aside the values that git has kept.
//   4. restore.ts decides which of the others come back, given what the file holds now.

import { isSameValue } from "../base/json/value.ts";
import { readBytesIfFile } from "../base/paths.ts";
import { showName } from "../base/text/escape.ts";
import type { ProjectView } from "../check/project-view.ts";
import { hasStatus, placeOf } from "../forge/entities.ts";
import { passesFilter } from "../history/filter.ts";
import type { Settled } from "../history/format.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { BYTES, changedKeys, contentOf, EXISTS, type Parts, partsOf } from "../store/parts.ts";
import { FileCommits, type FileGaps, StoreCommits } from "./commits.ts";
import { filesCommittedWhole, replacedVersions } from "./committed-whole.ts";
import { type Gap, gapsOf, type RecordedChange, type VanishedValue } from "./gaps.ts";
import type { ChangesByFile } from "./recorded.ts";
import { type Obstacle, type Restoration, restoreGap } from "./restore.ts";
import { markOf } from "./settled.ts";
import { readPresent, timeOfLastChange } from "./store-files.ts";
import type { StoreRepository } from "./store-repository.ts";
import { type LossQuery, type Survey, surveyWorktrees, type WorktreeChanges } from "./survey.ts";

const WEEK_MS = 7 * 86_400_000;

/** One file's loss of work at one time. */
export interface Loss {
  file: string;
  /** The latest time at which it can have happened, in milliseconds since 1970. */
  time: number;
  /** The worktree that the work was done in, where that is not this one. */
  worktree?: string;
}

/** Lost values that do not come back. */
export interface LeftOut extends Loss {
  obstacle: Obstacle;
  values: readonly VanishedValue[];
  /** What the file holds in their place. */
  current: Parts;
}

/** What the search has read of this worktree, so that a caller need not read it again. */
export interface Readings extends Pick<Survey, "disk" | "repository"> {
  /** The files that at some time were not as their entries left them, whether or not they lost anything. */
  filesWithGaps: ReadonlySet<string>;
}

export interface LostWork {
  /** From what each file holds now to what it holds with its lost work. */
  changes: FileChange[];
  /** The losses that those changes repair. */
  losses: Loss[];
  /** The lost values that cannot come back. */
  leftOut: LeftOut[];
  /** Losses from before `lostSince`, which the changes leave alone. */
  older: Loss[];
  readings: Readings;
  /** The marks that the entry must store if the changes are applied. See settled.ts. */
  settledByRecovery: Settled[];
  /** The marks that the entry must store if the loss is dismissed instead. */
  settledByDismissal: Settled[];
}

/** One file of this store, in memory, while the lost work is being put back into it. */
interface PlannedFile {
  onDisk: Buffer | undefined;
  /** The file with the work that has been put back so far. */
  parts: Parts;
  /** Versions whose exact bytes are used if the result has the same parts. */
  knownContents: (Buffer | undefined)[];
}

class LossFinder {
  readonly #view: ProjectView;
  readonly #query: LossQuery;
  readonly #survey: Survey;
  readonly #store: string;
  readonly #plannedFiles = new Map<string, PlannedFile>();
  /** This worktree's own values that have been put back. */
  readonly #restored: { file: string; values: readonly VanishedValue[] }[] = [];
  readonly #result: Omit<LostWork, "readings"> = {
    changes: [],
    losses: [],
    leftOut: [],
    older: [],
    settledByRecovery: [],
    settledByDismissal: [],
  };
  /** For `undo --outside`: each file whose outside edit is being taken back, as the disk has it. See findLostWork. */
  readonly #editedOutside = new Map<string, Parts>();
  #commits: StoreCommits | undefined;

  constructor(view: ProjectView, query: LossQuery, firstChanges: readonly FileChange[]) {
    this.#view = view;
    this.#query = query;
    this.#store = view.project.store;
    this.#survey = surveyWorktrees(view, query);
    for (const { file, before, after } of firstChanges) {
      this.#plannedFiles.set(file, { onDisk: before, parts: partsOf(file, after), knownContents: [after] });
      this.#editedOutside.set(file, partsOf(file, before));
    }
  }

  /** Each file's newest gap is judged first, so that a part which lost several values gets the newest of them back. */
  find(): LostWork {
    for (const worktreeChanges of this.#survey.worktrees) {
      for (const { file, gaps } of this.#gapsToJudge(worktreeChanges))
        for (const gap of gaps.toReversed()) this.#judgeGap(worktreeChanges, file, gap);
    }
    this.#settleSuperseded();
    const changes = [...this.#plannedFiles]
      .map(([file, { onDisk }]) => ({ file, before: onDisk, after: this.#contentOf(file) }))
      .filter(({ before, after }) => !isSameContent(before, after))
      .sort((one, other) => (one.file < other.file ? -1 : 1));
    const changedFiles = new Set(changes.map(({ file }) => file));
    const losses = this.#result.losses.filter(({ file }) => changedFiles.has(file));
    const { worktrees, disk, repository } = this.#survey;
    const filesWithGaps = new Set(worktrees.find(({ isOwn }) => isOwn)?.changes.keys());
    return { ...this.#result, changes, losses, readings: { filesWithGaps, disk, repository } };
  }

  /**
   * Marks the values that were put back and then replaced by another lost value. A task that was removed with `rm`
   * first gets git's version, with the status draft, and then its uncommitted status, planned. The recovery's entry
   * shows only planned, so without a mark the next search would find that draft is still lost.
   */
  #settleSuperseded(): void {
    for (const { file, values } of this.#restored) {
      const parts = this.#plannedFiles.get(file)?.parts;
      const superseded = values.filter(({ key, value }) => !isSameValue(parts?.get(key), value));
      if (superseded.length > 0) this.#result.settledByRecovery.push(markOf(undefined, file, superseded));
    }
  }

  /** What the file holds with the work that has been put back so far. */
  #contentOf(file: string): Buffer | undefined {
    const planned = this.#plannedFiles.get(file);
    return planned ? contentOf(file, planned.parts, planned.knownContents) : readPresent(this.#store, file);
  }

  #commitsIn(repository: StoreRepository): StoreCommits {
    this.#commits ??= new StoreCommits(
      repository,
      new Set(this.#survey.worktrees.flatMap(({ changes }) => [...changes.keys()])),
    );
    return this.#commits;
  }

  #withoutFilesCommittedWhole(changes: ChangesByFile): ChangesByFile {
    const { repository } = this.#survey;
    const versions = replacedVersions(changes, (file) => this.#contentOf(file));
    if (!repository || versions.length === 0) return changes;
    const committed = filesCommittedWhole(this.#commitsIn(repository), versions);
    return new Map([...changes].filter(([file]) => !committed.has(file)));
  }

  /** A worktree's gaps in which something may be lost. This also reads from git all that is needed to judge them. */
  #gapsToJudge({ changes, history }: WorktreeChanges): FileGaps[] {
    const hasUnsettledValue = (file: string, { vanished }: Gap): boolean =>
      vanished.some((value) => !this.#survey.settled.has(history.worktree, file, value));
    const found = [...this.#withoutFilesCommittedWhole(changes)].map(([file, recorded]) => ({
      file,
      gaps: gapsOf(file, recorded, this.#contentOf(file)).filter((gap) => hasUnsettledValue(file, gap)),
    }));
    const needsGit = ({ gaps }: FileGaps): boolean => gaps.some((gap) => !gap.isDeletionOfTracked);
    const { repository } = this.#survey;
    if (!repository || !found.some(needsGit)) return found;

    const commits = this.#commitsIn(repository);
    const uncommitted = commits.uncommitted(found);
    commits.fetch(uncommitted.filter(needsGit));
    return uncommitted;
  }

  /** The values that vanished in the gap, that are neither settled nor committed, and that the query asks for. */
  #lostValues({ history, changes }: WorktreeChanges, file: string, gap: Gap, commits: FileCommits): VanishedValue[] {
    const { madeBy = {} } = this.#query;
    const unsettled = gap.vanished.filter((value) => !this.#survey.settled.has(history.worktree, file, value));
    if (gap.isDeletionOfTracked) {
      // The query may ask for the work of one session, branch or period. A deleted file comes back whole if any of its
      // changes is among that work. git's version of the file is not recent work, so it lies in no period.
      const isChosen = ({ occasion, isGitVersion }: RecordedChange): boolean =>
        passesFilter(madeBy, isGitVersion ? { ...occasion, time: -Infinity } : occasion);
      return changes.get(file)?.some(isChosen) ? unsettled : [];
    }
    const lost = unsettled.filter((value) => !commits.hasKept(value, gap));
    const chosen = lost.filter(({ occasion }) => passesFilter(madeBy, occasion));
    // The chosen work can come back only together with the record that it is in.
    const needsRecord = chosen.length > 0 && lost.some(({ key }) => key === EXISTS);
    return needsRecord ? lost : chosen;
  }

  /** A loss is dated as late as possible: at the next entry, the worktree's removal, or the file's last change. */
  #lossOf({ history, isOwn, changes }: WorktreeChanges, file: string, gap: Gap): Loss {
    const recorded = changes.get(file) ?? [];
    const endsWithEntry = recorded.some(({ occasion, isGitVersion }) => occasion === gap.end && !isGitVersion);
    const worktree = isOwn ? undefined : history.worktree;
    if (gap.end && endsWithEntry) return { file, worktree, time: gap.end.time };
    if (!isOwn) return { file, worktree, time: history.removedAt ?? Date.now() };
    return { file, time: timeOfLastChange(this.#store, file, recorded.at(-1)?.occasion.time) };
  }

  #plannedFile(file: string): PlannedFile {
    const known = this.#plannedFiles.get(file);
    if (known) return known;
    const onDisk = readBytesIfFile(`${this.#store}/${file}`);
    const parts = partsOf(file, readPresent(this.#store, file));
    return { onDisk, parts, knownContents: [onDisk] };
  }

  #judgeGap(worktreeChanges: WorktreeChanges, file: string, gap: Gap): void {
    const commits = this.#commits?.of(file) ?? new FileCommits(file);
    // A snapshot may have recorded the very edit that `undo --outside` is taking back. Its values then look lost, but
    // must not be put in again.
    const edited = worktreeChanges.isOwn && !gap.end ? this.#editedOutside.get(file) : undefined;
    const isTakenOut = ({ key, value }: VanishedValue): boolean =>
      edited !== undefined && isSameValue(edited.get(key), value);
    const lost = this.#lostValues(worktreeChanges, file, gap, commits).filter((value) => !isTakenOut(value));
    if (lost.length === 0) return;
    const planned = this.#plannedFile(file);
    if (planned.parts.has(BYTES) && !gap.partsBefore.has(BYTES)) {
      this.#view.notices.add(
        `${showName(file)} has lost work, but it is not valid JSON, so it was left as it is. Mend it, and run this again.`,
      );
      return;
    }
    const { worktree } = worktreeChanges.history;
    const kind = placeOf(file)?.kind;
    const wasBroughtEarlier = (key: string, value: unknown): boolean =>
      this.#survey.settled.timeOf(worktree, file, key, value) !== undefined;
    const restoration = restoreGap({
      file,
      gap,
      lost,
      current: planned.parts,
      commits,
      machine: () => (hasStatus(kind) ? this.#view.machine(kind) : undefined),
      // Only another worktree's last gap, which has no end, compares its file with ours. Its others are its own wipes.
      otherWorktree: worktreeChanges.isOwn || gap.end ? undefined : { wasBroughtEarlier },
    });

    const loss = this.#lossOf(worktreeChanges, file, gap);
    if (loss.time < (this.#query.lostSince ?? Date.now() - WEEK_MS)) {
      if (changedKeys(planned.parts, restoration.parts).length > 0) this.#result.older.push(loss);
      return;
    }
    this.#addToResult(loss, lost, restoration);
    if (restoration.restored.length === 0) return;
    const knownContents = gap.contentBefore ? [...planned.knownContents, gap.contentBefore] : planned.knownContents;
    this.#plannedFiles.set(file, { onDisk: planned.onDisk, parts: restoration.parts, knownContents });
  }

  #addToResult(loss: Loss, lost: readonly VanishedValue[], { parts, restored, leftOut, obstacle }: Restoration): void {
    const { file, worktree } = loss;
    const result = this.#result;
    if (restored.length > 0) result.losses.push(loss);
    if (restored.length > 0 && worktree === undefined) this.#restored.push({ file, values: restored });
    if (leftOut.length > 0) result.leftOut.push({ ...loss, obstacle, values: leftOut, current: parts });
    if (restored.length + leftOut.length > 0) result.settledByDismissal.push(markOf(worktree, file, lost));
    // A value that is back in its own worktree needs no mark, since the entry shows it there. A value whose record
    // is not here gets none either, because it can still come back once a merge or a switch has brought the record.
    if (obstacle === "no-record") return;
    const settled = worktree === undefined ? leftOut : lost;
    if (settled.length > 0) result.settledByRecovery.push(markOf(worktree, file, settled));
  }
}

/**
 * `undo --outside` passes the edits that it takes back as `firstChanges`. The lost work is then put back on top of
 * those, and the changes that are returned include them.
 */
export function findLostWork(
  view: ProjectView,
  query: LossQuery = {},
  firstChanges: readonly FileChange[] = [],
): LostWork {
  return new LossFinder(view, query, firstChanges).find();
}
