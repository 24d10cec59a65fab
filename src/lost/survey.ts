// The first half of finding lost work: reads the histories and the disk, and gives the files that may have lost something.

import path from "node:path";
import type { ProjectView } from "../check/project-view.ts";
import type { Entity } from "../forge/entities.ts";
import { isInStore } from "../forge/project.ts";
import type { Filter } from "../history/filter.ts";
import { type WorktreeHistory, worktreeHistories } from "../history/git-links.ts";
import { type EncodedEntry, encodedEntries, historyOf } from "../history/read.ts";
import { isFileOfRecord } from "../history/timeline.ts";
import { type ChangesByFile, filesWithGaps, readChanges } from "./recorded.ts";
import { SettledValues } from "./settled.ts";
import { addGitVersions, historiesAt, uncommittedChanges } from "./sources.ts";
import { StoreFiles } from "./store-files.ts";
import { openStoreRepository, type StoreRepository } from "./store-repository.ts";

export interface LossQuery {
  record?: { entity: Entity; id: string };
  /** Only these files, which are named from inside the store. */
  files?: ReadonlySet<string>;
  /** An absolute path. Without it, the work of this worktree and of the removed ones is looked for. */
  worktree?: string;
  /** Which work to look for: its session, its branch, and how long ago it was done. */
  madeBy?: Filter;
  /** Work that was lost before this time is only named. The default is seven days ago. */
  lostSince?: number;
}

/** One worktree's files that may have lost something. */
export interface Source {
  history: WorktreeHistory;
  isOwn: boolean;
  changes: ChangesByFile;
}

export interface Survey {
  /** This worktree comes first, and then the others, the most recently removed first. */
  sources: Source[];
  settled: SettledValues;
  disk: StoreFiles;
  repository: StoreRepository | undefined;
}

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
  readonly #inGitsHands: ReadonlySet<string>;

  constructor(view: ProjectView, query: LossQuery) {
    this.#view = view;
    this.#query = query;
    this.#store = view.project.store;
    this.disk = new StoreFiles(this.#store);
    this.repository = openStoreRepository(this.#store);
    this.#inGitsHands = this.repository?.filesInGitsHands() ?? new Set();
  }

  readOwn(history: WorktreeHistory): ChangesByFile {
    const { repository } = this;
    const isGone = (file: string): boolean => this.#wants(file) && !this.disk.has(file);
    const vanished = repository?.versionsOf(isGone) ?? new Map<string, Buffer>();
    const entries = [...this.#entriesOf(history)];
    const files = filesWithGaps(entries, {
      wants: this.#wants,
      contentNow: (file) => vanished.get(file) ?? this.disk.read(file),
      isCreatedOverTracked: (file, commit) =>
        commit !== undefined && commit === repository?.commit && repository.head.entries.has(file),
    });
    // Only a file's entries can tell whose work it was.
    if (this.#query.madeBy) for (const file of vanished.keys()) files.add(file);
    const changes = this.#readChanges(history, entries, files);
    if (repository) addGitVersions(this.#store, repository, changes, vanished);
    return changes;
  }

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

  /** Only collects the history's marks. */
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
    return (!record || isFileOfRecord(file, record.entity, record.id)) && !this.#inGitsHands.has(file);
  };

  #entriesOf({ store, folder }: WorktreeHistory): Iterable<EncodedEntry> {
    return encodedEntries({ ...historyOf(this.#view), store, folder, wants: this.#wants });
  }
}

export function surveyWorktrees(view: ProjectView, query: LossQuery): Survey {
  const histories = worktreeHistories(view.project);
  const chosen = chosenHistories(histories, query);
  const surveyor = new Surveyor(view, query);
  const sources = chosen.map((history) => {
    const isOwn = history === histories[0];
    return { history, isOwn, changes: isOwn ? surveyor.readOwn(history) : surveyor.readOther(history) };
  });
  // Any worktree may have recovered or dismissed the work of another.
  if (sources.some(({ changes }) => changes.size > 0))
    for (const history of histories) if (!chosen.includes(history)) surveyor.readMarks(history);
  const rank = ({ isOwn, history }: Source): number => (isOwn ? Number.MAX_VALUE : (history.removedAt ?? 0));
  sources.sort((one, other) => rank(other) - rank(one));
  return { sources, settled: surveyor.settled, disk: surveyor.disk, repository: surveyor.repository };
}
