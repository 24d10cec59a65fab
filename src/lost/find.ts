// Finds the lost work, and works out what each file must hold to have it back. This only reads, and takes no lock.
//
// A value is lost when a wipe took it: it was never committed in its own worktree, and no stash holds it. Suppose that
// a call moves task T1 from draft to planned, and then:
//
//   git reset --hard                     planned is lost
//   git commit; git reset --hard HEAD^   nothing is lost, because the value is git's, and goes with its code
//   git stash                            nothing is lost, until the stash is dropped
//   a call moves T1 to plan-approved     nothing is lost, because an entry overwrote it
//
// A tracked file that vanishes, as by `rm -r`, is lost whole, even if all of it was committed.
//
// The timelines say which wipes there were. restore.ts decides which of their values come back.

import { Failure } from "../base/output.ts";
import { readBytesIfFile, realPathOf } from "../base/paths.ts";
import { quote, showName } from "../base/text.ts";
import type { ProjectView } from "../check/project-view.ts";
import { type Entity, eventFolder } from "../forge/entities.ts";
import { findCheckout, prefixOf } from "../git/checkout.ts";
import { askGit } from "../git/run.ts";
import { readGitFile } from "../git/tree.ts";
import type { Settled } from "../history/format.ts";
import { type WorktreeHistory, worktreeHistories } from "../history/git-links.ts";
import { isFileOfRecord } from "../history/items.ts";
import { encodedEntries, historyOf } from "../history/read.ts";
import { BYTES, contentOf, EXISTS, holds, type Parts, partOf, partsOf } from "../store/parts.ts";
import { type FileChange, isSameContent } from "../store/source.ts";
import { presentContent } from "../timeline/gaps.ts";
import { Timelines } from "../timeline/read.ts";
import type { Step, Taken, TakenValue, Timeline } from "../timeline/step.ts";
import { type Obstacle, type Restoration, restoreWipe, WEEK_MS } from "./restore.ts";
import { markOf, SettledValues } from "./settled.ts";

/** Which lost work to look for. */
export interface LossQuery {
  record?: { entity: Entity; id: string };
  /** Only these files, which are named from inside the store. */
  files?: ReadonlySet<string>;
  /** The absolute path of the one worktree to look at. Without it, this worktree and the removed ones are looked at. */
  worktree?: string;
  /** Only the work of this session. */
  session?: string;
  /** Work that was lost before this time is only named. The default is seven days ago. */
  lostSince?: number;
  /** Brings back what a stash holds too. */
  includesStashed?: boolean;
}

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
  values: readonly TakenValue[];
  /** What the file holds in their place. */
  current: Parts;
}

export interface LostWork {
  /** From what each file holds now to what it holds with its lost work. */
  changes: FileChange[];
  /** The losses that those changes repair. */
  losses: Loss[];
  leftOut: LeftOut[];
  /** Losses from before `lostSince`, which the changes leave alone. */
  older: Loss[];
  /** The other worktrees whose work the changes bring. */
  sources: Set<WorktreeHistory>;
  /** The marks that the entry must store if the changes are applied. See settled.ts. */
  settledByRecovery: Settled[];
  /** The marks that the entry must store if the loss is dismissed instead. */
  settledByDismissal: Settled[];
}

/** One file of this store, in memory, while the lost work is being put back into it. */
interface FileBeingRestored {
  onDisk: Buffer | undefined;
  /** The file with the work that has been put back so far. */
  parts: Parts;
  /** Versions whose exact bytes are used if the result has the same parts. */
  knownContents: (Buffer | undefined)[];
}

/** A timeline that has a wipe. `history` is set where it is another worktree's. */
interface WipedFile {
  timeline: Timeline;
  history?: WorktreeHistory;
}

/** `event S1` also names all the events of sprint S1, and its progress log. */
export function isNamedBy(file: string, { entity, id }: { entity: Entity; id: string }): boolean {
  return isFileOfRecord(file, entity, id) || (entity === "event" && file.startsWith(`${eventFolder(id)}/`));
}

/** The work of another worktree that still exists is not lost, so it is taken only if the query names that worktree. */
function chosenHistories(histories: readonly WorktreeHistory[], { worktree }: LossQuery): WorktreeHistory[] {
  if (worktree === undefined) return histories.filter(({ removedAt }, at) => at === 0 || removedAt !== undefined);
  // There are several if a worktree was removed and another was made at its path.
  const found = histories.filter((history) => realPathOf(history.worktree) === realPathOf(worktree));
  if (found.length > 0) return found;
  throw new Failure(
    `this repository has no worktree at ${quote(worktree)}, and no history of one. See git worktree list, or store-guard history --all.`,
  );
}

class LossFinder {
  readonly #view: ProjectView;
  readonly #query: LossQuery;
  readonly #histories: readonly WorktreeHistory[];
  readonly #own: Timelines;
  readonly #settled = new SettledValues();
  readonly #plannedFiles = new Map<string, FileBeingRestored>();
  readonly #mergeBases = new Map<string, string | undefined>();
  readonly #result: LostWork = {
    changes: [],
    losses: [],
    leftOut: [],
    older: [],
    sources: new Set(),
    settledByRecovery: [],
    settledByDismissal: [],
  };

  constructor(view: ProjectView, query: LossQuery, own: Timelines | undefined) {
    this.#view = view;
    this.#query = query;
    this.#histories = worktreeHistories(view.project);
    this.#own = own ?? new Timelines(view, this.#histories[0] as WorktreeHistory, this.#wants);
  }

  readonly #wants = (file: string): boolean => {
    const { record, files } = this.#query;
    return (files?.has(file) ?? true) && (!record || isNamedBy(file, record));
  };

  find(): LostWork {
    const chosen = chosenHistories(this.#histories, this.#query);
    const others = chosen.filter((history) => history !== this.#histories[0]);
    others.sort((one, other) => (other.removedAt ?? Infinity) - (one.removedAt ?? Infinity));
    const theirs = others.flatMap((history) => this.#wipedIn(history));
    const ownFiles = new Set(chosen.length > others.length ? this.#own.filesThatMayHaveLost : []);
    const ours = this.#own.of([...ownFiles, ...theirs.map(({ timeline }) => timeline.file)]);
    const own = ours.filter((timeline) => ownFiles.has(timeline.file)).map((timeline) => ({ timeline }));
    const wiped: WipedFile[] = [...own, ...theirs].filter(({ timeline }) => timeline.steps.some(({ taken }) => taken));
    if (wiped.length > 0) this.#readMarks();

    const stepsHere = new Map(ours.map(({ file, steps }) => [file, steps]));
    // Each file's newest wipe is judged first, so that a part which lost several values gets the newest of them back.
    for (const file of wiped)
      for (const step of file.timeline.steps.toReversed()) this.#judge(file, step, stepsHere.get(step.file));
    return this.#finish();
  }

  #wipedIn(history: WorktreeHistory): WipedFile[] {
    const timelines = new Timelines(this.#view, history, this.#wants);
    if (history.removedAt !== undefined)
      return timelines.of(timelines.filesThatMayHaveLost).map((timeline) => ({ timeline, history }));
    // A live worktree's earlier wipes are for its own `recover`, so only what its removal would take is left.
    return timelines.of(timelines.uncommitted.keys(), { endsInRemoval: true }).map((timeline) => {
      const steps = timeline.steps.map((step) => (step.isRemoval ? step : { ...step, taken: undefined }));
      return { timeline: { ...timeline, steps }, history };
    });
  }

  /** Another worktree may already have recovered or dismissed the work, and its history then has the marks. */
  #readMarks(): void {
    for (const [index, history] of this.#histories.entries()) {
      const query = historyOf(this.#view, { ...history, wants: this.#wants });
      this.#settled.addMarks(history.worktree, index === 0 ? this.#own.entries : encodedEntries(query));
    }
  }

  /** The values that are not settled, and that the query asks for. */
  #wantedValues({ timeline, history }: WipedFile, { values }: Taken): TakenValue[] {
    const { worktree } = history ?? this.#own.history;
    const { session } = this.#query;
    // git's own version of another worktree's file is no work of that worktree.
    const open = values.filter(
      (value) => (value.writer || !history) && !this.#settled.has(worktree, timeline.file, value),
    );
    if (session === undefined) return open;
    const isBySession = (step: Step | undefined): boolean => step?.kind === "entry" && step.entry?.session === session;
    // The session's work can come back only together with the record that it is in.
    const needsRecord = open.some(({ key, value }) => key === EXISTS && value) && timeline.steps.some(isBySession);
    return needsRecord ? open : open.filter(({ writer }) => isBySession(writer));
  }

  #plannedFile(file: string): FileBeingRestored {
    const known = this.#plannedFiles.get(file);
    if (known) return known;
    const onDisk = readBytesIfFile(`${this.#view.project.store}/${file}`);
    return { onDisk, parts: partsOf(file, presentContent(file, onDisk)), knownContents: [onDisk] };
  }

  #sharedVersion(file: string, commit: string | undefined): Parts | undefined {
    const { store } = this.#view.project;
    const checkout = findCheckout(store);
    if (!checkout || !commit) return undefined;
    if (!this.#mergeBases.has(commit))
      this.#mergeBases.set(commit, askGit(checkout.top, "merge-base", "--end-of-options", commit, "HEAD"));
    const base = this.#mergeBases.get(commit);
    return base ? partsOf(file, readGitFile(checkout.top, base, prefixOf(checkout, store) + file)) : undefined;
  }

  /** `stepsHere` is undefined where the file is in conflict here, or left out of a sparse checkout. */
  #judge(wiped: WipedFile, step: Step, stepsHere: readonly Step[] | undefined): void {
    const { file, time, taken } = step;
    if (!taken || !stepsHere || (step.kind === "stash" && !this.#query.includesStashed)) return;
    const wanted = this.#wantedValues(wiped, taken);
    if (wanted.length === 0) return;
    const planned = this.#plannedFile(file);
    const lost = wanted.filter(({ isDamage }) => !isDamage);
    if (lost.length > 0 && planned.parts.has(BYTES) && !taken.source.has(BYTES)) {
      this.#view.notices.add(
        `${showName(file)} has lost work, but it is not valid JSON, so it was left as it is. Mend it, and run this again.`,
      );
      return;
    }
    const { steps } = wiped.timeline;
    const later = steps.slice(steps.indexOf(step) + 1);
    const restoration = restoreWipe({
      wipe: { ...step, taken },
      lost,
      current: planned.parts,
      earlierSteps: steps.slice(0, steps.indexOf(step)),
      stepsAfter: ({ seen }) =>
        wiped.history ? [...later, ...stepsHere.filter((one) => one.time > seen.time)] : later,
      sharedVersion: ({ seen }) => this.#sharedVersion(file, seen.commit),
    });

    const loss = { file, time, worktree: wiped.history?.worktree };
    const { parts, restored } = restoration;
    if (time < (this.#query.lostSince ?? Date.now() - WEEK_MS)) {
      if (restored.length > 0) this.#result.older.push(loss);
      return;
    }
    this.#addToResult(loss, wanted, restoration);
    if (restored.length === 0) return;
    if (wiped.history) this.#result.sources.add(wiped.history);
    const knownContents = step.before ? [...planned.knownContents, step.before] : planned.knownContents;
    this.#plannedFiles.set(file, { onDisk: planned.onDisk, parts, knownContents });
  }

  #addToResult(loss: Loss, wanted: readonly TakenValue[], { parts, restored, leftOut, obstacle }: Restoration): void {
    const { file, worktree } = loss;
    const result = this.#result;
    const show = (values: readonly TakenValue[], reason: Obstacle): number => {
      // git's own value is not missed once something else has taken its place.
      const isWork = ({ writer }: TakenValue): boolean => writer !== undefined || reason === "other-record";
      const shown = values.filter((value) => isWork(value) && partOf(value.key).kind !== "container");
      if (shown.length > 0) result.leftOut.push({ ...loss, obstacle: reason, values: shown, current: parts });
      return shown.length;
    };
    const damage = wanted.filter(({ isDamage, key, value }) => isDamage && !holds(parts, key, value));
    const shownCount = show(leftOut, obstacle) + show(damage, "damage");
    if (restored.length > 0) result.losses.push(loss);
    if (restored.length + shownCount > 0) result.settledByDismissal.push(markOf(worktree, file, wanted));
    // A value that is back in its own worktree needs no mark, since the entry shows it there. A value whose record
    // is not here gets none either, because it can still come back once the record has come, or has another id.
    const settled = worktree === undefined ? wanted.filter((value) => !restored.includes(value)) : wanted;
    if (obstacle === "newer-value" && settled.length > 0)
      result.settledByRecovery.push(markOf(worktree, file, settled));
  }

  #finish(): LostWork {
    const changes = [...this.#plannedFiles]
      .map(([file, { onDisk, parts, knownContents }]) => ({
        file,
        before: onDisk,
        after: contentOf(file, parts, knownContents),
      }))
      .filter(({ before, after }) => !isSameContent(before, after))
      .sort((one, other) => (one.file < other.file ? -1 : 1));
    const changedFiles = new Set(changes.map(({ file }) => file));
    return { ...this.#result, changes, losses: this.#result.losses.filter(({ file }) => changedFiles.has(file)) };
  }
}

/** A caller that has already opened this worktree's timelines passes them as `own`. */
export function findLostWork(view: ProjectView, query: LossQuery = {}, own?: Timelines): LostWork {
  return new LossFinder(view, query, own).find();
}
