// Picks the files of one worktree that status must look at closely, and builds their timelines. After a year most files
// are just as calls and pulls have left them, and that can be seen without decoding their entries.

import type { ProjectView } from "../check/project-view.ts";
import { isRecordFile, recordNameOf } from "../forge/entities.ts";
import { type DatedPosition, readHeadMoves } from "../git/reflog.ts";
import { type GitFolder, openCommittedFolder } from "../git/tree.ts";
import { decodedChange, type EncodedChange, isCreation, SNAPSHOT_DOOR } from "../history/format.ts";
import { startOfWatch } from "../history/watch.ts";
import { blobIdsOf } from "../timeline/gaps.ts";
import { Timelines } from "../timeline/read.ts";
import type { Timeline } from "../timeline/step.ts";
import { emptiedFields, replacesRecord } from "./misdeeds.ts";
import type { LiveWorktree, Worktree } from "./worktrees.ts";

/** These calls set one field, so they can neither drop another nor replace the record. */
const SETS_ONE_FIELD = /^store-cli (update-status|set-summary|set-bug-summary) /;
/** No rule, or only some, has judged what an entry from these sources wrote. */
const UNJUDGED_DOORS = ["undo", "recover", "tool"];

/** A snapshot records a file, and changes nothing. */
function isRealChange({ closing }: EncodedChange): boolean {
  return closing.door !== SNAPSHOT_DOOR;
}

export class Survey {
  readonly worktree: Worktree;
  /** The worktree's own view, or the user's if the worktree has been removed. */
  readonly view: ProjectView;
  readonly timelines: Timelines;
  /** Where git stood when the guard was first used in this clone. See history/watch.ts. */
  readonly watch: DatedPosition;
  /** The store as it was when the watch began. */
  readonly watched: GitFolder;
  /** The timelines that have been built so far. */
  readonly built = new Map<string, Timeline>();
  /** Each file's newest change. */
  readonly newest = new Map<string, EncodedChange>();
  /** The files that hold something which no door has judged, and so may have a fault. */
  readonly unjudged = new Set<string>();
  /** The files that a commit from elsewhere, an edit or a doubtful entry has changed, in a way that may be a misdeed. */
  readonly suspects = new Set<string>();
  /** The files that were changed without an entry before their first one, or that have none. */
  readonly #changedFromStart = new Set<string>();
  #start: DatedPosition | undefined;

  constructor(worktree: Worktree, view: ProjectView, timelines: Timelines, watch: DatedPosition) {
    this.worktree = worktree;
    this.view = view;
    this.timelines = timelines;
    this.watch = watch;
    this.watched = openCommittedFolder(view.project.store, watch.commit);
    for (const [file, changes] of timelines.changesByFile) {
      const newest = changes.find(isRealChange);
      if (!newest) continue;
      this.newest.set(file, newest);
      if (UNJUDGED_DOORS.includes(newest.closing.door)) this.unjudged.add(file);
      if (changes.some((change) => this.#mayBeMisdeed(change))) this.suspects.add(file);
    }
  }

  /** Whether the change was forced, or took content away from a record. */
  #mayBeMisdeed(encoded: EncodedChange): boolean {
    const { file, line, closing } = encoded;
    if (line.endsWith('"isForced":true}')) return true;
    if (SETS_ONE_FIELD.test(closing.command) || isCreation(encoded) || closing.settled) return false;
    if (!isRealChange(encoded) || !recordNameOf(file)) return false;
    try {
      const change = decodedChange(encoded);
      return !change.after || emptiedFields(change, this.view).length > 0 || replacesRecord(change, this.view);
    } catch {
      // The timeline warns of a damaged line.
      return true;
    }
  }

  /** Adds the files that were changed without an entry. */
  compareWithGit(): void {
    const { watch, watched } = this;
    const { history } = this.worktree;
    const { store } = this.view.project;
    // A worktree that was added later begins at its own first commit.
    const [firstMove] = readHeadMoves(history.reflog, undefined);
    const isLater = !this.worktree.isOwn && firstMove && firstMove.second * 1000 >= watch.time - 1000;
    this.#start = isLater ? { ...firstMove, time: firstMove.second * 1000 } : watch;
    const arrivals = this.timelines.arrivals(this.#start);
    for (const { file } of this.timelines.gaps) this.unjudged.add(file);
    for (const { file } of this.timelines.unexplainedGaps) this.suspects.add(file);
    // Without a store in git, the watch begins at each record's first entry.
    if (!arrivals || watched.entries.size === 0) return;

    const first = isLater ? openCommittedFolder(store, firstMove.commit) : watched;
    const uncommitted = [...this.timelines.uncommitted].filter(([, status]) => status !== "ignored");
    const addIfChangedFromStart = (file: string, isChanged: boolean): void => {
      if (!isChanged || !isRecordFile(file)) return;
      this.#changedFromStart.add(file);
      this.suspects.add(file);
    };
    const start = this.#start;
    const arrivedAs = (file: string, id: string | undefined): boolean =>
      arrivals.bringsWhole(file, first.entries.get(file)?.id, id, start);

    for (const file of [...arrivals.head.changedSince(first), ...uncommitted.map(([name]) => name)]) {
      if (this.newest.has(file) || !isRecordFile(file)) continue;
      this.unjudged.add(file);
      const isEdited = this.timelines.uncommitted.has(file);
      addIfChangedFromStart(file, isEdited || !arrivedAs(file, arrivals.head.entries.get(file)?.id));
    }
    for (const [file, changes] of this.timelines.changesByFile) {
      const oldest = changes.findLast(isRealChange);
      if (!oldest) continue;
      if (isCreation(oldest)) addIfChangedFromStart(file, first.entries.has(file) || arrivals.hasDeleted(file));
      else addIfChangedFromStart(file, !arrivedAs(file, blobIdsOf(oldest, watch.commit ?? "").before));
    }
  }

  /** git is asked only about the files that have a change with no entry, and no further back than it must be. */
  timelinesOf(chosen: Iterable<string>): Timeline[] {
    const wanted = [...new Set(chosen)].filter(isRecordFile);
    const files = wanted.filter((file) => !this.built.has(file));
    const withGaps = new Set(this.timelines.gaps.map(({ file }) => file));
    const isFromStart = (file: string): boolean => this.#changedFromStart.has(file) || !this.newest.has(file);
    const needsGit = (file: string): boolean => withGaps.has(file) || isFromStart(file);
    const start = files.some(isFromStart) ? this.#start : undefined;
    const timelines = [
      ...this.timelines.of(files.filter(needsGit), { start }),
      ...this.timelines.of(
        files.filter((file) => !needsGit(file)),
        { isWithoutGit: true },
      ),
    ];
    for (const timeline of timelines) this.built.set(timeline.file, timeline);
    return wanted.flatMap((file) => this.built.get(file) ?? []);
  }
}

/** The first of `worktrees` is the user's own. One whose checkout lacks the project is left out. */
export function surveysOf(worktrees: readonly [LiveWorktree, ...Worktree[]]): [Survey, ...Survey[]] {
  const [own] = worktrees;
  const opened = worktrees
    .filter(({ view, history }) => view || history.removedAt !== undefined)
    .map((worktree) => {
      const view = worktree.view ?? own.view;
      return { worktree, view, timelines: new Timelines(view, worktree.history) };
    });
  const watch = startOfWatch(
    own.view.project.store,
    opened.flatMap(({ timelines }) => timelines.entries.at(-1)?.closing ?? []),
  );
  const surveys = opened.map(({ worktree, view, timelines }) => new Survey(worktree, view, timelines, watch));
  return surveys as [Survey, ...Survey[]];
}
