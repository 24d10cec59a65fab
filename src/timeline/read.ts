// Gives the timelines of one worktree's files, from its history, git and the disk. This only reads, and takes no lock.
// Building a timeline takes time, so a caller first picks the files whose timelines can matter to it.

import path from "node:path";
import { Failure, sleep } from "../base/output.ts";
import { isFolder } from "../base/paths.ts";
import type { ProjectView } from "../check/project-view.ts";
import { EVENTS_FOLDER, placeOf } from "../forge/entities.ts";
import { isInStore } from "../forge/project.ts";
import { type Checkout, commitOf, findCheckout, prefixOf } from "../git/checkout.ts";
import type { DatedPosition } from "../git/reflog.ts";
import { type FileStatus, uncommittedIn } from "../git/status.ts";
import { blobId, objectIdsOf, openCommittedFolder, readObjectsIfThere } from "../git/tree.ts";
import { newestEntryNumber } from "../history/append.ts";
import { type EncodedChange, foundEmptyFile, isCreation } from "../history/format.ts";
import { type WorktreeHistory, worktreeHistories } from "../history/git-links.ts";
import { type HistoryItem, itemsOf } from "../history/items.ts";
import { decodedEntry, type EncodedEntry, encodedEntries, type HistoryQuery, historyOf } from "../history/read.ts";
import { isLog } from "../store/parts.ts";
import { type FileChange, storedFrom } from "../store/source.ts";
import { hasJournal } from "../store/work-folder.ts";
import { TimelineBuilder } from "./build.ts";
import {
  blobIdsOf,
  filesWithDoubtfulGaps,
  type Gap,
  gapsIn,
  readPresent,
  StoreFiles,
  timeOfLastChange,
} from "./gaps.ts";
import { FileInGit, GitVersions } from "./git-versions.ts";
import type { Sighting, Timeline } from "./step.ts";

const LONGEST_WAIT_FOR_WRITER_MS = 2000;
/** How git names the index, where it takes a version. */
const INDEX = ":0";

/** One entry's change to one file. */
interface Recorded {
  entry: HistoryItem & DatedPosition;
  change: FileChange;
}

export interface TimelineOptions {
  /** Where the timelines begin at the latest. Without this, they begin at the oldest entry of any of the files. */
  start?: DatedPosition;
  /** Ends each timeline with the wipe that the worktree's removal would be. A removed worktree's always end so. */
  endsInRemoval?: boolean;
  /** For files that have no gap, whose entries tell all. */
  isWithoutGit?: boolean;
}

/** Whether the entry found its file missing, or found a record's file empty. */
function foundNoContent(change: EncodedChange): boolean {
  return isCreation(change) || (!isLog(change.file) && foundEmptyFile(change));
}

export class Timelines {
  readonly history: WorktreeHistory;
  /** A removed worktree has no files left, so its entries are compared with those of the view's own store. */
  readonly disk: StoreFiles;
  /** Newest first, with the changes to the wanted files. */
  readonly entries: EncodedEntry[];
  /** The same changes by their files, newest first. */
  readonly changesByFile = new Map<string, EncodedChange[]>();
  readonly #view: ProjectView;
  readonly #query: HistoryQuery;
  readonly #wants: ((file: string) => boolean) | undefined;
  readonly #store: string;
  readonly #checkout: Checkout | undefined;
  #uncommitted: Map<string, FileStatus> | undefined;
  #gaps: Gap[] | undefined;
  #arrivals: GitVersions | undefined;

  constructor(view: ProjectView, history: WorktreeHistory, wants?: (file: string) => boolean) {
    this.history = history;
    this.#view = view;
    this.#wants = wants;
    this.#store = history.removedAt === undefined ? history.store : view.project.store;
    this.#checkout = findCheckout(this.#store);
    this.#query = historyOf(view, { ...history, wants });
    this.entries = [...encodedEntries(this.#query)];
    this.disk = new StoreFiles(this.#store);
    for (const { changes } of this.entries)
      for (const change of changes) {
        const known = this.changesByFile.get(change.file);
        if (known) known.push(change);
        else this.changesByFile.set(change.file, [change]);
      }
  }

  get gaps(): readonly Gap[] {
    if (this.#gaps) return this.#gaps;
    const settled = this.#eventsCommittedAsWritten();
    const entries = this.entries.filter(({ changes }) => changes.some(({ file }) => !settled.has(file)));
    this.#gaps = gapsIn(entries, (file) => this.disk.read(file));
    return this.#gaps;
  }

  /**
   * The events that one entry wrote, and that git has just so in HEAD and on the disk. These have no gap. They are most
   * of a store's files, and working out git's id for one takes a third of the time of reading it.
   */
  #eventsCommittedAsWritten(): Set<string> {
    const files = new Set<string>();
    const checkout = this.#wants || this.history.removedAt !== undefined ? undefined : this.#checkout;
    const inHead = checkout && openCommittedFolder(this.#store, commitOf(checkout));
    for (const [file, { id }] of inHead?.entries ?? []) {
      const [change, earlier] = (file.startsWith(EVENTS_FOLDER) && this.changesByFile.get(file)) || [];
      if (change && !earlier && !this.uncommitted.has(file) && blobIdsOf(change, id).after === id) files.add(file);
    }
    return files;
  }

  /** What pulls, merges and switches have brought since `start`, or else since the oldest gap. The first call decides. */
  arrivals(start?: DatedPosition): GitVersions | undefined {
    const positions = [...(start ? [start] : []), ...this.gaps.map(({ closing }) => closing).reverse()];
    this.#arrivals ??=
      this.#checkout && new GitVersions(this.#checkout, this.#store, this.history, positions, { onlyArrivals: true });
    return this.#arrivals;
  }

  /** Leaves out each gap in which the file was committed as its entry left it, and then only arrivals changed it. */
  get unexplainedGaps(): Gap[] {
    const arrivals = this.gaps.length > 0 ? this.arrivals() : undefined;
    const idOf = (content: Buffer | undefined): string | undefined =>
      content && blobId(content, arrivals?.commit ?? "");
    // A record that arrives deleted, and is then written anew, has a story that only its timeline can tell.
    return this.gaps.filter(
      ({ file, gap, closing }) =>
        !gap.after || !arrivals?.bringsWhole(file, idOf(gap.before), idOf(gap.after), closing),
    );
  }

  /** The wanted files that differ from HEAD. Outside git, all count as ignored. A removed worktree has none. */
  get uncommitted(): ReadonlyMap<string, FileStatus> {
    if (this.#uncommitted) return this.#uncommitted;
    const statuses = this.history.removedAt === undefined ? uncommittedIn(this.#store, this.#checkout) : [];
    if (!statuses) throw new Failure(`git status failed in ${this.#checkout?.top}. Run it there to see why.`);
    this.#uncommitted = new Map(statuses.filter(([file]) => placeOf(file) && (this.#wants?.(file) ?? true)));
    return this.#uncommitted;
  }

  /** The files that may have an uncommitted edit. Only an entry can show the edit of a file that git ignores. */
  get editedFiles(): string[] {
    const withGaps = new Set(this.gaps.map(({ file }) => file));
    const files = [...this.uncommitted].filter(([file, status]) => status !== "ignored" || withGaps.has(file));
    return [...files.map(([file]) => file), ...[...withGaps].filter((file) => !this.disk.read(file))];
  }

  /**
   * The files whose timelines may have a wipe. Besides those with a doubtful gap, these are the tracked files that differ
   * from HEAD in one of two ways:
   *
   * - The file has a gap, which may be a staged version that `git restore` put back.
   * - It is missing, or an entry found it missing. `rm -r tasks` takes even a task with no entry, and so with no gap.
   */
  get filesThatMayHaveLost(): string[] {
    const changed = [...this.uncommitted.keys()].filter((file) => this.#isTrackedAndChanged(file));
    const withGaps = new Set(this.gaps.map(({ file }) => file));
    const nameInHead = ({ file, closing }: EncodedChange): string => this.#nameIn(closing.commit ?? "HEAD", file);
    const foundMissing = changed.flatMap((file) => this.changesByFile.get(file) ?? []).filter(foundNoContent);
    const inHead = objectIdsOf(this.#checkout?.top ?? "", foundMissing.map(nameInHead));
    return [
      ...filesWithDoubtfulGaps(this.unexplainedGaps, this.history, this.#view.project.store),
      ...changed.filter((file) => withGaps.has(file) || !this.disk.read(file)),
      ...foundMissing.filter((change) => inHead.has(nameInHead(change))).map(({ file }) => file),
    ];
  }

  /** Leaves out a file that is in conflict, or that a sparse checkout omits, since git has changed those on purpose. */
  of(chosen: Iterable<string>, { start, endsInRemoval, isWithoutGit }: TimelineOptions = {}): Timeline[] {
    const { project } = this.#view;
    // A damaged or forged history must not lead to a file outside the store.
    const files = [...new Set(chosen)].filter(
      (file) => isInStore(project, path.resolve(project.store, file)) && this.uncommitted.get(file) !== "conflicted",
    );
    if (files.length === 0) return [];
    const contents = new Map(files.map((file) => [file, this.disk.bytes(file)]));
    const newer = this.#readNewerEntries();
    for (const { file, after, isAppend } of newer.toReversed().flatMap((entry) => decodedEntry(entry).changes))
      contents.set(file, isAppend ? readPresent(this.#store, file) : after);
    const recorded = this.#recordedChanges(files, newer);

    const entries = [...new Set([...recorded.values()].flat().map(({ entry }) => entry))];
    const positions = [...(start ? [start] : []), ...entries.sort((one, other) => Number(one.id) - Number(other.id))];
    const checkout = isWithoutGit ? undefined : this.#checkout;
    const git = checkout && new GitVersions(checkout, this.#store, this.history, positions);
    git?.fetch(files);
    const staged = this.#readStaged(git ? files : []);
    const { removedAt } = this.history;
    return files.flatMap((file) => {
      const changes = recorded.get(file) ?? [];
      const committed = git?.headVersions(file).at(-1)?.content;
      const content = contents.get(file);
      const isAsCommitted = !this.uncommitted.has(file);
      const isSparse = !removedAt && !content && committed?.length && isAsCommitted && changes.at(-1)?.change.after;
      if (isSparse) return [];

      const inGit = new FileInGit(file, git, isAsCommitted ? committed : staged.get(file));
      const builder = new TimelineBuilder(file, inGit, this.#view);
      const sightingOf = (entry: DatedPosition): Sighting => ({ ...entry, move: git?.moveBefore(entry) ?? 0 });
      const time = removedAt ?? timeOfLastChange(this.#store, file, changes.at(-1)?.entry.time);
      const isFolderGone = !content && !isFolder(path.dirname(`${this.#store}/${file}`));
      const today = { time, commit: git?.commit, move: git?.lastMove ?? 0, isToday: true, isFolderGone };
      const [first] = changes;
      if (git && this.#startsFromHead(file, first, git, inGit)) builder.startFromHead();
      else if (!first) builder.startFrom(content, today);
      else if (!first.change.isAppend) builder.startFrom(first.change.before, sightingOf(first.entry));
      for (const { entry, change } of changes) builder.addEntry(entry, change, sightingOf(entry));
      if (!removedAt) builder.addGap(content, today);
      if (removedAt || endsInRemoval) builder.addRemoval({ ...today, time: removedAt ?? Date.now() });
      return [{ file, steps: builder.steps, content, committed }];
    });
  }

  /** Whether HEAD tells what the file held at the start. If not, it starts as the guard first found it. */
  #startsFromHead(file: string, first: Recorded | undefined, git: GitVersions, inGit: FileInGit): boolean {
    const isTracked = inGit.versions.some(({ content }) => content);
    // An untracked record in a tracked store was made by hand. Forge's projects often leave their events untracked.
    const isMadeByHand =
      git.head.entries.size > 0 && !file.startsWith(`${EVENTS_FOLDER}/`) && this.uncommitted.get(file) !== "ignored";
    // An entry of version 1.1 names no commit, and `git gc` may have pruned that of a later one.
    const isStartKnown = !first || git.knows(first.entry) || storedFrom(first.change.before).state === "unreadable";
    return (isTracked || isMadeByHand) && isStartKnown;
  }

  /**
   * A writer changes its files before it adds its entry, so the disk may have shown a change whose entry was not yet
   * there to be read. This waits for a writer that is at work, and returns the entries that are new, newest first.
   */
  #readNewerEntries(): EncodedEntry[] {
    if (this.history.removedAt !== undefined) return [];
    const deadline = Date.now() + LONGEST_WAIT_FOR_WRITER_MS;
    const newestNow = newestEntryNumber(this.#store);
    while (hasJournal(this.#store) && newestEntryNumber(this.#store) === newestNow && Date.now() < deadline) sleep(5);
    const newer: EncodedEntry[] = [];
    for (const entry of encodedEntries({ ...this.#query, cache: undefined })) {
      if (entry.closing.entry <= (this.entries[0]?.closing.entry ?? 0)) break;
      newer.push(entry);
    }
    return newer;
  }

  /** Each file's changes, oldest first. */
  #recordedChanges(files: readonly string[], newer: readonly EncodedEntry[]): Map<string, Recorded[]> {
    const recorded = new Map(files.map((file): [string, Recorded[]] => [file, []]));
    const closings = new Set(files.flatMap((file) => this.changesByFile.get(file) ?? []).map(({ closing }) => closing));
    const older = this.entries.filter(({ closing }) => closing.undoes || closings.has(closing));
    const entries = [...newer, ...older].map((entry) =>
      decodedEntry({ ...entry, changes: entry.changes.filter(({ file }) => recorded.has(file)) }),
    );
    for (const entry of [...itemsOf(entries)].reverse())
      for (const change of entry.changes) recorded.get(change.file)?.push({ entry, change } as Recorded);
    return recorded;
  }

  #readStaged(files: readonly string[]): Map<string, Buffer | undefined> {
    const changed = files.filter((file) => this.#isTrackedAndChanged(file));
    const objects = readObjectsIfThere(
      this.#checkout?.top ?? "",
      changed.map((file) => this.#nameIn(INDEX, file)),
    );
    return new Map(changed.map((file) => [file, objects.get(this.#nameIn(INDEX, file))]));
  }

  #isTrackedAndChanged(file: string): boolean {
    return ["staged", "edited"].includes(this.uncommitted.get(file) ?? "");
  }

  #nameIn(version: string, file: string): string {
    return `${version}:${prefixOf(this.#checkout as Checkout, this.#store)}${file}`;
  }
}

export function ownTimelines(view: ProjectView, wants?: (file: string) => boolean): Timelines {
  return new Timelines(view, worktreeHistories(view.project)[0] as WorktreeHistory, wants);
}
