// Finds the lost work, and works out what each file must hold to have it back. This only reads, and takes no lock.
//
// A value is lost when the guard saw it in a file, and it then vanished without a trace: no entry overwrote it, the file
// does not hold it, and no commit has kept it. survey.ts finds the files to look at, gaps.ts the values that vanished,
// commits.ts those that git has kept, and restore.ts what the others do to the file as it is now.

import { isSameValue } from "../base/json/value.ts";
import { readBytesIfFile } from "../base/paths.ts";
import { showName } from "../base/text/escape.ts";
import type { ProjectView } from "../check/project-view.ts";
import { isTracked, placeOf } from "../forge/entities.ts";
import { passesFilter } from "../history/filter.ts";
import type { Settled } from "../history/format.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { FileCommits, type FileGaps, StoreCommits } from "./commits.ts";
import { type Gap, gapsOf, type RecordedChange, type VanishedValue } from "./gaps.ts";
import { BYTES, changedKeys, contentOf, EXISTS, type Parts, partsOf } from "./parts.ts";
import { type Obstacle, type Restoration, restoreGap } from "./restore.ts";
import { markOf } from "./settled.ts";
import { readPresent, timeOfLastChange } from "./store-files.ts";
import { type LossQuery, type Source, type Survey, surveyWorktrees } from "./survey.ts";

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
  /** The file that they would have gone into. */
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
  /** The losses that those changes make good. */
  losses: Loss[];
  leftOut: LeftOut[];
  /** Losses from before `lostSince`, which the changes leave alone. */
  older: Loss[];
  readings: Readings;
  /** The marks for the entry of a recovery, and those for the entry of a dismissal. */
  settledByRecovery: Settled[];
  settledByDismissal: Settled[];
}

/** One file of this store while the lost work is being put back into it. */
interface Draft {
  onDisk: Buffer | undefined;
  parts: Parts;
  /** Versions whose exact bytes are used if the result has the same parts. */
  knownContents: (Buffer | undefined)[];
}

class LossFinder {
  readonly #view: ProjectView;
  readonly #query: LossQuery;
  readonly #survey: Survey;
  readonly #store: string;
  readonly #drafts = new Map<string, Draft>();
  /** The values of this worktree that have been put into the drafts. */
  readonly #restored: { file: string; values: readonly VanishedValue[] }[] = [];
  readonly #work: Omit<LostWork, "readings"> = {
    changes: [],
    losses: [],
    leftOut: [],
    older: [],
    settledByRecovery: [],
    settledByDismissal: [],
  };
  /** What the disk holds of each file that the caller is about to change. */
  readonly #replaced = new Map<string, Parts>();
  #commits: StoreCommits | undefined;

  constructor(view: ProjectView, query: LossQuery, firstChanges: readonly FileChange[]) {
    this.#view = view;
    this.#query = query;
    this.#store = view.project.store;
    this.#survey = surveyWorktrees(view, query);
    for (const { file, before, after } of firstChanges) {
      this.#drafts.set(file, { onDisk: before, parts: partsOf(file, after), knownContents: [after] });
      this.#replaced.set(file, partsOf(file, before));
    }
  }

  find(): LostWork {
    for (const source of this.#survey.sources) {
      for (const { file, gaps } of this.#gapsToJudge(source))
        for (const gap of gaps.toReversed()) this.#judge(source, file, gap);
    }
    this.#settleSuperseded();
    const changes = [...this.#drafts]
      .map(([file, { onDisk }]) => ({ file, before: onDisk, after: this.#contentOf(file) }))
      .filter(({ before, after }) => !isSameContent(before, after))
      .sort((one, other) => (one.file < other.file ? -1 : 1));
    const changedFiles = new Set(changes.map(({ file }) => file));
    const losses = this.#work.losses.filter(({ file }) => changedFiles.has(file));
    const { sources, disk, repository } = this.#survey;
    const filesWithGaps = new Set(sources.find(({ isOwn }) => isOwn)?.changes.keys());
    return { ...this.#work, changes, losses, readings: { filesWithGaps, disk, repository } };
  }

  /**
   * One lost value can take the place of another, as when a deleted file first gets git's version and then its
   * uncommitted work. The entry does not show the first value, so without a mark that one would still count as lost.
   */
  #settleSuperseded(): void {
    for (const { file, values } of this.#restored) {
      const parts = this.#drafts.get(file)?.parts;
      const superseded = values.filter(({ key, value }) => !isSameValue(parts?.get(key), value));
      if (superseded.length > 0) this.#work.settledByRecovery.push(markOf(undefined, file, superseded));
    }
  }

  #contentOf(file: string): Buffer | undefined {
    const draft = this.#drafts.get(file);
    return draft ? contentOf(file, draft.parts, draft.knownContents) : readPresent(this.#store, file);
  }

  /** The gaps in which something may be lost, with all that git must be asked about them already read. */
  #gapsToJudge({ changes, history }: Source): FileGaps[] {
    const isOpen = (file: string, { vanished }: Gap): boolean =>
      vanished.some((value) => !this.#survey.settled.has(history.worktree, file, value));
    const found = [...changes].map(([file, recorded]) => ({
      file,
      gaps: gapsOf(file, recorded, this.#contentOf(file)).filter((gap) => isOpen(file, gap)),
    }));
    const needsGit = ({ gaps }: FileGaps): boolean => gaps.some((gap) => !gap.isDeletionOfTracked);
    const { repository, sources } = this.#survey;
    if (!repository || !found.some(needsGit)) return found;

    this.#commits ??= new StoreCommits(repository, new Set(sources.flatMap((source) => [...source.changes.keys()])));
    const uncommitted = this.#commits.uncommitted(found);
    this.#commits.fetch(uncommitted.filter(needsGit));
    return uncommitted;
  }

  #lostValues({ history, changes }: Source, file: string, gap: Gap, commits: FileCommits): VanishedValue[] {
    const { madeBy = {} } = this.#query;
    const open = gap.vanished.filter((value) => !this.#survey.settled.has(history.worktree, file, value));
    if (gap.isDeletionOfTracked) {
      const isChosen = ({ occasion, isGitVersion }: RecordedChange): boolean =>
        passesFilter(madeBy, isGitVersion ? { ...occasion, time: -Infinity } : occasion);
      return changes.get(file)?.some(isChosen) ? open : [];
    }
    const lost = open.filter((value) => !commits.hasKept(value, gap));
    const chosen = lost.filter(({ occasion }) => passesFilter(madeBy, occasion));
    // The chosen work can come back only together with the record that it is in.
    const needsRecord = chosen.length > 0 && lost.some(({ key }) => key === EXISTS);
    return needsRecord ? lost : chosen;
  }

  #lossOf({ history, isOwn, changes }: Source, file: string, gap: Gap): Loss {
    const recorded = changes.get(file) ?? [];
    const endsWithEntry = recorded.some(({ occasion, isGitVersion }) => occasion === gap.end && !isGitVersion);
    const worktree = isOwn ? undefined : history.worktree;
    if (gap.end && endsWithEntry) return { file, worktree, time: gap.end.time };
    if (!isOwn) return { file, worktree, time: history.removedAt ?? Date.now() };
    return { file, time: timeOfLastChange(this.#store, file, recorded.at(-1)?.occasion.time) };
  }

  #draftOf(file: string): Draft {
    const known = this.#drafts.get(file);
    if (known) return known;
    const onDisk = readBytesIfFile(`${this.#store}/${file}`);
    const parts = partsOf(file, readPresent(this.#store, file));
    return { onDisk, parts, knownContents: [onDisk] };
  }

  #judge(source: Source, file: string, gap: Gap): void {
    const commits = this.#commits?.of(file) ?? new FileCommits(file);
    // A snapshot may have recorded a value that the caller is taking out on purpose.
    const replaced = source.isOwn && !gap.end ? this.#replaced.get(file) : undefined;
    const isTakenOut = ({ key, value }: VanishedValue): boolean =>
      replaced !== undefined && isSameValue(replaced.get(key), value);
    const lost = this.#lostValues(source, file, gap, commits).filter((value) => !isTakenOut(value));
    if (lost.length === 0) return;
    const draft = this.#draftOf(file);
    if (draft.parts.has(BYTES) && !gap.left.has(BYTES)) {
      this.#view.notices.add(
        `${showName(file)} has lost work, but it is not valid JSON, so it was left as it is. Mend it, and run this again.`,
      );
      return;
    }
    const { worktree } = source.history;
    const kind = placeOf(file)?.kind;
    const wasBroughtEarlier = (key: string, value: unknown): boolean =>
      this.#survey.settled.timeOf(worktree, file, key, value) !== undefined;
    const restoration = restoreGap({
      file,
      gap,
      lost,
      current: draft.parts,
      commits,
      machine: () => (isTracked(kind) ? this.#view.machine(kind) : undefined),
      otherWorktree: source.isOwn || gap.end ? undefined : { wasBroughtEarlier },
    });

    const loss = this.#lossOf(source, file, gap);
    if (loss.time < (this.#query.lostSince ?? Date.now() - WEEK_MS)) {
      if (changedKeys(draft.parts, restoration.parts).length > 0) this.#work.older.push(loss);
      return;
    }
    this.#note(loss, lost, restoration);
    if (restoration.restored.length === 0) return;
    const knownContents = gap.leftContent ? [...draft.knownContents, gap.leftContent] : draft.knownContents;
    this.#drafts.set(file, { onDisk: draft.onDisk, parts: restoration.parts, knownContents });
  }

  #note(loss: Loss, lost: readonly VanishedValue[], { parts, restored, leftOut, obstacle }: Restoration): void {
    const { file, worktree } = loss;
    const work = this.#work;
    if (restored.length > 0) work.losses.push(loss);
    if (restored.length > 0 && worktree === undefined) this.#restored.push({ file, values: restored });
    if (leftOut.length > 0) work.leftOut.push({ ...loss, obstacle, values: leftOut, current: parts });
    if (restored.length + leftOut.length > 0) work.settledByDismissal.push(markOf(worktree, file, lost));
    // A value that is back in its own worktree needs no mark, since the entry shows it there. A value whose record
    // is not here gets none either, because it can still come back once a merge or a switch has brought the record.
    if (obstacle === "no-record") return;
    const settled = worktree === undefined ? leftOut : lost;
    if (settled.length > 0) work.settledByRecovery.push(markOf(worktree, file, settled));
  }
}

/** The lost work is put back on top of `firstChanges`, and the changes that are returned include those. */
export function findLostWork(
  view: ProjectView,
  query: LossQuery = {},
  firstChanges: readonly FileChange[] = [],
): LostWork {
  return new LossFinder(view, query, firstChanges).find();
}
