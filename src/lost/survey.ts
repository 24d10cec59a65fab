// The first step in finding lost work. It chooses the worktrees to look at, compares their histories with this store's
// files, and gives the changes of each file that differs. Commits other than HEAD are left to commits.ts.

import path from "node:path";
import { Failure } from "../base/failure.ts";
import { realPathOf } from "../base/paths.ts";
import { quote } from "../base/text/escape.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { Entity } from "../forge/entities.ts";
import { isInStore } from "../forge/project.ts";
import type { Filter } from "../history/filter.ts";
import { type WorktreeHistory, worktreeHistories } from "../history/git-links.ts";
import { isFileOfRecord } from "../history/items.ts";
import { type EncodedEntry, encodedEntries, historyOf } from "../history/read.ts";
import { addGitVersions } from "./deleted-files.ts";
import { uncommittedChanges } from "./live-worktree.ts";
import { type ChangesByFile, filesWithGaps, readChanges } from "./recorded.ts";
import { SettledValues } from "./settled.ts";
import { StoreFiles } from "./store-files.ts";
import { openStoreRepository, type StoreRepository } from "./store-repository.ts";

/** Which lost work to look for. */
export interface LossQuery {
  record?: { entity: Entity; id: string };
  /** Only these files, which are named from inside the store. */
  files?: ReadonlySet<string>;
  /** The absolute path of the one worktree to look at. Without it, this worktree and the removed ones are looked at. */
  worktree?: string;
  /** Which work to look for: its session, its branch, and how long ago it was done. */
  madeBy?: Filter;
  /** Work that was lost before this time is only named. The default is seven days ago. */
  lostSince?: number;
}

/** The changes of those files of one worktree that may have lost something. */
export interface WorktreeChanges {
  history: WorktreeHistory;
  /** True for the worktree that the command runs in. */
  isOwn: boolean;
  changes: ChangesByFile;
}

export interface Survey {
  /** This worktree comes first, and then the others, the most recently removed first. */
  worktrees: WorktreeChanges[];
  settled: SettledValues;
  disk: StoreFiles;
  repository: StoreRepository | undefined;
}

/** The histories of the worktrees at a path. There are several if a worktree was removed and another was made there. */
function historiesAt(histories: readonly WorktreeHistory[], worktreePath: string): WorktreeHistory[] {
  const found = histories.filter(({ worktree }) => realPathOf(worktree) === realPathOf(worktreePath));
  if (found.length > 0) return found;
  throw new Failure(
    `this repository has no worktree at ${quote(worktreePath)}, and no history of one. See git worktree list, or store-guard history --all.`,
  );
}

/**
 * The first of `histories` is this worktree's. The work of another worktree that still exists is not lost, so it is
 * taken only if the query names that worktree or its branch.
 */
function chosenHistories(histories: readonly WorktreeHistory[], { worktree, madeBy }: LossQuery): WorktreeHistory[] {
  if (worktree !== undefined) return historiesAt(histories, worktree);
  const isOnNamedBranch = ({ store }: WorktreeHistory): boolean =>
    madeBy?.branch !== undefined && openStoreRepository(store)?.branch === madeBy.branch;
  return histories.filter((history, at) => at === 0 || history.removedAt !== undefined || isOnNamedBranch(history));
}

class Surveyor {
  readonly settled = new SettledValues();
  readonly repository: StoreRepository | undefined;
  readonly disk: StoreFiles;
  readonly #view: ProjectView;
  readonly #query: LossQuery;
  readonly #store: string;
  readonly #conflictedOrSparse: ReadonlySet<string>;

  constructor(view: ProjectView, query: LossQuery) {
    this.#view = view;
    this.#query = query;
    this.#store = view.project.store;
    this.disk = new StoreFiles(this.#store);
    this.repository = openStoreRepository(this.#store);
    this.#conflictedOrSparse = this.repository?.conflictedOrSparseFiles() ?? new Set();
  }

  /** This worktree's files that have a gap, and its tracked files that are missing. */
  readOwn(history: WorktreeHistory): ChangesByFile {
    const { repository } = this;
    const isGone = (file: string): boolean => this.#wants(file) && !this.disk.has(file);
    const missing = repository?.versionsOf(isGone) ?? new Map<string, Buffer>();
    const entries = [...this.#entriesOf(history)];
    const files = filesWithGaps(entries, {
      wants: this.#wants,
      // A missing file is compared as git's version. Its deletion is a gap of its own, which addGitVersions adds.
      contentNow: (file) => missing.get(file) ?? this.disk.read(file),
      isCreatedOverTracked: (file, commit) =>
        commit !== undefined && commit === repository?.commit && repository.head.entries.has(file),
    });
    // A query for one session's or branch's work needs a missing file's entries, to tell whether the file is among it.
    if (this.#query.madeBy) for (const file of missing.keys()) files.add(file);
    const changes = this.#readChanges(history, entries, files);
    if (repository) addGitVersions(this.#store, repository, changes, missing);
    return changes;
  }

  /** Another worktree's work is compared with this store's files, so whatever this store lacks shows as a gap. */
  readOther(history: WorktreeHistory): ChangesByFile {
    if (history.removedAt === undefined) {
      this.readMarks(history);
      return uncommittedChanges(history.store, this.#wants);
    }
    const entries = [...this.#entriesOf(history)];
    const files = filesWithGaps(entries, {
      wants: this.#wants,
      contentNow: (file) => this.disk.read(file),
      isCreatedOverTracked: () => false,
    });
    return this.#readChanges(history, entries, files);
  }

  /** Adds to `settled` the values that a history's recoveries and dismissals have dealt with. It decodes no change. */
  readMarks(history: WorktreeHistory): void {
    this.#readChanges(history, this.#entriesOf(history), new Set());
  }

  #readChanges(history: WorktreeHistory, entries: Iterable<EncodedEntry>, files: ReadonlySet<string>): ChangesByFile {
    const { project } = this.#view;
    // A damaged or forged history must not make recover write outside the store.
    const inStore = [...files].filter((file) => isInStore(project, path.resolve(project.store, file)));
    return readChanges(entries, new Set(inStore), { worktree: history.worktree, settled: this.settled });
  }

  readonly #wants = (file: string): boolean => {
    const { record, files } = this.#query;
    if (files && !files.has(file)) return false;
    return (!record || isFileOfRecord(file, record.entity, record.id)) && !this.#conflictedOrSparse.has(file);
  };

  #entriesOf({ store, folder }: WorktreeHistory): Iterable<EncodedEntry> {
    return encodedEntries({ ...historyOf(this.#view), store, folder, wants: this.#wants });
  }
}

export function surveyWorktrees(view: ProjectView, query: LossQuery): Survey {
  const histories = worktreeHistories(view.project);
  const chosen = chosenHistories(histories, query);
  const surveyor = new Surveyor(view, query);
  const worktrees = chosen.map((history) => {
    const isOwn = history === histories[0];
    return { history, isOwn, changes: isOwn ? surveyor.readOwn(history) : surveyor.readOther(history) };
  });
  // Another worktree may already have recovered or dismissed this work, and its history then has the marks.
  if (worktrees.some(({ changes }) => changes.size > 0))
    for (const history of histories) if (!chosen.includes(history)) surveyor.readMarks(history);
  const rank = ({ isOwn, history }: WorktreeChanges): number => (isOwn ? Number.MAX_VALUE : (history.removedAt ?? 0));
  worktrees.sort((one, other) => rank(other) - rank(one));
  return { worktrees, settled: surveyor.settled, disk: surveyor.disk, repository: surveyor.repository };
}
