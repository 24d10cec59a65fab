// Asks git what it has held of some of the store's files: in each commit that one worktree's HEAD has been at, in the
// index, and in the stashes. git is started a fixed number of times, however many files there are.

import fs from "node:fs";
import { type Checkout, commitOf, prefixOf } from "../git/checkout.ts";
import { type FileDiff, readDiffs, readDiffsIfAny } from "../git/diffs.ts";
import { type DatedPosition, type HeadMove, indexOfMoveBefore, readHeadMoves, secondOf } from "../git/reflog.ts";
import { listCommits, listStashes } from "../git/run.ts";
import {
  blobId,
  type GitFolder,
  objectIdsOf,
  openCommittedFolder,
  readObjectsIfThere,
  SMALL_DELTA_CACHE,
} from "../git/tree.ts";
import type { WorktreeHistory } from "../history/git-links.ts";
import { areAlike } from "../store/identity.ts";
import { holds, type Parts, partsOf } from "../store/parts.ts";
import type { Sighting, Write } from "./step.ts";

/** What a file held in HEAD from one move until the next move that changed it. */
export interface HeadVersion {
  /** The move's index. The first version has 0. */
  move: number;
  /** When HEAD moved, in milliseconds since 1970. */
  time: number;
  content: Buffer | undefined;
  /** The worktree made this version by a plain commit. Otherwise it arrived, as by a pull or a switch. */
  isCommit?: boolean;
}

/** What one move of HEAD did to one file. `from` and `to` are commits. */
export interface MovedFile extends FileDiff {
  from: string;
  to: string;
  time: number;
}

/** A stash, or a commit that HEAD may have been at in the time that its reflog no longer covers. */
interface SideCommit {
  commit: string;
  second: number;
  isStash: boolean;
}

/** What such a commit did to a file. */
export interface SideVersion extends SideCommit {
  before: Buffer | undefined;
  content: Buffer | undefined;
}

/** Why two commits are compared. `pair` has the newer one's id, and then the older one's if there is one. */
type CommitPair = { pair: string } & ({ move: number } | { side: SideCommit });

/** git keeps one of these in its folder until a merge, cherry-pick, revert or rebase is committed. */
const UNFINISHED_MARKS = ["MERGE_MSG", "SQUASH_MSG", "rebase-merge", "rebase-apply"];

function stashesIn(top: string): CommitPair[] {
  return listStashes(top).flatMap(({ commit, second, parents }) => {
    const pairs = [`${commit} ${parents[0]}`, ...parents.slice(2)];
    return pairs.map((pair) => ({ pair, side: { commit, second, isStash: true } }));
  });
}

function commitsBetween(top: string, from: number, to: number): CommitPair[] {
  const commits = listCommits(top, `--max-age=${from}`, `--min-age=${to}`, "--branches", "--tags", "--remotes", "HEAD");
  return commits.map(({ commit, second, parents }) => ({
    pair: [commit, ...parents.slice(0, 1)].join(" "),
    side: { commit, second, isStash: false },
  }));
}

export class GitVersions {
  /** The commit that HEAD is at, or last was at. It is undefined before the first commit. */
  readonly commit: string | undefined;
  /** Whether a merge, cherry-pick, revert or rebase is under way. What is staged is then git's work, and no edit. */
  readonly isMerging: boolean;
  readonly #store: string;
  readonly #top: string;
  readonly #prefix: string;
  readonly #moves: HeadMove[] = [];
  readonly #moveBefore = new Map<DatedPosition, number>();
  readonly #readable: ReadonlyMap<string, string>;
  readonly #diffs = new Map<string, (CommitPair & FileDiff)[]>();
  #contents = new Map<string | undefined, Buffer>();
  #head: GitFolder | undefined;
  #otherCommits: FileDiff[] | undefined;

  /**
   * `checkout` holds `store`, and is the history's own worktree unless that has been removed. `positions` are those of
   * the entries that will be asked about, oldest first. `onlyArrivals` leaves out the stashes and the worktree's own
   * commits, which is much quicker. No timeline can be built from the rest.
   */
  constructor(
    checkout: Checkout,
    store: string,
    history: WorktreeHistory,
    positions: readonly DatedPosition[],
    { onlyArrivals = false }: { onlyArrivals?: boolean } = {},
  ) {
    const { top, gitFolder } = checkout;
    const own = history.removedAt === undefined ? checkout : undefined;
    this.#store = store;
    this.#top = top;
    this.#prefix = prefixOf(checkout, store);
    this.isMerging = !!own && UNFINISHED_MARKS.some((name) => fs.existsSync(`${gitFolder}/${name}`));
    const logged = readHeadMoves(history.reflog, own);
    const unlogged = this.#placeAmongMoves(logged, positions);
    const current = own && commitOf(own);
    // The reflog may be turned off, and a branch may be moved from another worktree.
    if (current && current !== this.#moves.at(-1)?.commit)
      this.#moves.push({ commit: current, second: secondOf(Date.now()) });
    this.#readable = objectIdsOf(top, [...new Set(this.#moves.map(({ commit }) => commit))]);

    const comparisons: CommitPair[] = positions.length > 0 && !onlyArrivals ? stashesIn(top) : [];
    if (unlogged[0] && !onlyArrivals)
      comparisons.push(...commitsBetween(top, secondOf(unlogged[0].time), logged[0]?.second ?? secondOf(Date.now())));
    for (const [move, { commit, isCommit }] of this.#moves.entries()) {
      if (commit === this.commit || !this.#readable.has(commit)) continue;
      if (this.commit && !(onlyArrivals && isCommit)) comparisons.push({ pair: `${commit} ${this.commit}`, move });
      this.commit = commit;
    }
    this.#compare(comparisons);
  }

  /**
   * Keeps the moves from the oldest position on. For the time that the reflog does not cover, the entries' own commits
   * stand in for it. Returns the positions of those entries.
   */
  #placeAmongMoves(logged: readonly HeadMove[], positions: readonly DatedPosition[]): DatedPosition[] {
    const indexes = new Map(positions.map((position) => [position, indexOfMoveBefore(logged, position)]));
    const unlogged = positions.filter((position) => indexes.get(position) === -1);
    for (const position of unlogged) {
      const { commit, time } = position;
      if (commit && commit !== this.#moves.at(-1)?.commit) this.#moves.push({ commit, second: secondOf(time) });
      this.#moveBefore.set(position, Math.max(this.#moves.length - 1, 0));
    }
    const first = Math.max(Math.min(logged.length - 1, ...new Set(indexes.values())), 0);
    for (const [position, index] of indexes)
      if (index >= 0) this.#moveBefore.set(position, this.#moves.length + index - first);
    for (const move of logged.slice(first)) this.#moves.push(move);
    return unlogged;
  }

  #compare(comparisons: readonly CommitPair[]): void {
    if (comparisons.length === 0) return;
    const byPair = new Map<string, CommitPair[]>();
    for (const one of comparisons) byPair.set(one.pair, [...(byPair.get(one.pair) ?? []), one]);
    const args = [...SMALL_DELTA_CACHE, "diff-tree", "--stdin", "--format=%H %P"];
    for (const diff of readDiffs(this.#top, args, this.#prefix, `${[...byPair.keys()].join("\n")}\n`)) {
      const diffs = this.#diffs.get(diff.file) ?? [];
      for (const comparison of byPair.get(diff.heading) ?? []) diffs.push({ ...comparison, ...diff });
      this.#diffs.set(diff.file, diffs);
    }
  }

  /** The store in HEAD's commit. */
  get head(): GitFolder {
    this.#head ??= openCommittedFolder(this.#store, this.commit);
    return this.#head;
  }

  /** What the moves of HEAD did to each file, oldest first. */
  get movedFiles(): MovedFile[] {
    return [...this.#diffs.keys()].flatMap((file) =>
      this.#movesOf(file).map((diff) => {
        const [to = "", from = ""] = diff.pair.split(" ");
        return { ...diff, from, to, time: this.#timeOf(diff.move) };
      }),
    );
  }

  #timeOf(move: number): number {
    return (this.#moves[move]?.second ?? 0) * 1000;
  }

  hasDeleted(file: string): boolean {
    return this.#diffs.get(file)?.some(({ newBlob }) => newBlob === undefined) === true;
  }

  /** Whether the moves after a position lead from one version of a file to another, with no change between them. */
  bringsWhole(file: string, fromId: string | undefined, toId: string | undefined, position: DatedPosition): boolean {
    let reached = fromId;
    for (const { move, oldBlobs, newBlob } of this.#movesOf(file)) {
      if (reached === toId || (move > this.moveBefore(position) && oldBlobs[0] !== reached)) break;
      if (move > this.moveBefore(position)) reached = newBlob;
    }
    return reached === toId;
  }

  #movesOf(file: string): (CommitPair & FileDiff & { move: number })[] {
    const diffs = (this.#diffs.get(file) ?? []).filter((diff) => "move" in diff);
    return diffs.sort((one, other) => one.move - other.move);
  }

  get lastMove(): number {
    return Math.max(this.#moves.length - 1, 0);
  }

  moveBefore(position: DatedPosition): number {
    return this.#moveBefore.get(position) ?? this.lastMove;
  }

  /** Whether git still has the commit that HEAD was at for an entry. */
  knows({ commit }: DatedPosition): boolean {
    return commit !== undefined && this.#readable.has(commit);
  }

  /** Whether HEAD may have been at a commit that cannot be read, after one move and up to another. */
  hasUnknownMoves(after: number, until: number): boolean {
    const isUnknown = ({ commit, followsUnknown, reflogSize }: HeadMove): boolean =>
      followsUnknown || (reflogSize !== undefined && !this.#readable.has(commit));
    return this.#moves.slice(after + 1, until + 1).some(isUnknown);
  }

  /**
   * Whether a commit that HEAD does not reach has this content. The worktree's own commits after `move` do not count,
   * because they stored the content and were not its source.
   */
  isInOtherCommit(content: Buffer, move: number): boolean {
    const log = ["log", "--full-history", "--format=%H", "--all", "--reflog", `^${this.commit}`];
    this.#otherCommits ??= readDiffsIfAny(this.#top, log, this.#prefix);
    const id = blobId(content, this.commit ?? "");
    const isOwnLater = (commit: string): boolean =>
      this.#moves.some((other, index) => index > move && other.isCommit && other.commit === commit);
    return this.#otherCommits.some(({ newBlob, heading }) => newBlob === id && !isOwnLater(heading));
  }

  /** Reads every version of these files with one git process. Call this before asking for their versions. */
  fetch(files: readonly string[]): void {
    const blobs = files.flatMap((file) => [
      this.head.entries.get(file)?.id,
      ...(this.#diffs.get(file) ?? []).flatMap(({ oldBlobs, newBlob }) => [...oldBlobs, newBlob]),
    ]);
    this.#contents = readObjectsIfThere(this.#top, blobs);
  }

  /** Returns at least one version, oldest first. */
  headVersions(file: string): HeadVersion[] {
    const diffs = this.#movesOf(file);
    const firstBlob = diffs[0] ? diffs[0].oldBlobs[0] : this.head.entries.get(file)?.id;
    // A partial clone may lack a version that was never checked out.
    const readable = diffs.filter(({ newBlob }) => newBlob === undefined || this.#contents.has(newBlob));
    const later = readable.map(({ move, newBlob }) => ({
      move,
      time: this.#timeOf(move),
      content: this.#contents.get(newBlob),
      isCommit: this.#moves[move]?.isCommit === true,
    }));
    return [{ move: 0, time: 0, content: this.#contents.get(firstBlob) }, ...later];
  }

  sideVersions(file: string): SideVersion[] {
    return (this.#diffs.get(file) ?? [])
      .filter((diff) => "side" in diff)
      .map(({ side, oldBlobs, newBlob }) => ({
        ...side,
        before: this.#contents.get(oldBlobs[0]),
        content: this.#contents.get(newBlob),
      }));
  }
}

export type ParsedVersion = HeadVersion & { parts: Parts };

/** What git has kept of one file. Without git, HEAD has a single version with no content, and nothing is kept. */
export class FileInGit {
  /** What HEAD has held, oldest first. */
  readonly versions: readonly ParsedVersion[];
  /** What the index holds today. */
  readonly staged: Buffer | undefined;
  readonly #file: string;
  readonly #git: GitVersions | undefined;
  readonly #sides: readonly SideVersion[];

  constructor(file: string, git: GitVersions | undefined, staged: Buffer | undefined) {
    this.#file = file;
    this.#git = git;
    this.staged = staged;
    this.#sides = git?.sideVersions(file) ?? [];
    const versions = git?.headVersions(file) ?? [{ move: 0, time: 0, content: undefined }];
    this.versions = versions.map((version) => ({ ...version, parts: partsOf(file, version.content) }));
  }

  headAt(move: number): ParsedVersion {
    return this.versions.findLast((version) => version.move <= move) as ParsedVersion;
  }

  /** HEAD's version at one move, and its later ones up to another. */
  headsBetween(from: number, until: number): ParsedVersion[] {
    return [this.headAt(from), ...this.versions.filter(({ move }) => move > from && move <= until)];
  }

  /** The versions in which HEAD gave the part another value, after one move and up to another. */
  changesOf(key: string, after: number, until: number): ParsedVersion[] {
    const heads = this.headsBetween(after, until);
    return heads.filter(({ parts }, at) => at > 0 && !holds(heads[at - 1]?.parts, key, parts.get(key)));
  }

  isStaged(key: string, value: unknown): boolean {
    return this.staged !== undefined && holds(partsOf(this.#file, this.staged), key, value);
  }

  /** Whether a merge or the like had put the value in the file at that time, and HEAD was about to get it. */
  isBeingMerged(key: string, value: unknown, { move, isToday }: Sighting): boolean {
    if (isToday) return this.#git?.isMerging === true && (this.isStaged(key, value) || (!this.staged && !value));
    const [next] = this.changesOf(key, move, move + 1);
    return next !== undefined && !next.isCommit && holds(next.parts, key, value);
  }

  /** Whether git may have put this content in the file from elsewhere, as `git checkout other -- file` does. */
  isFromOtherCommit(content: Buffer | undefined, { move }: Sighting): boolean {
    return content !== undefined && this.#git?.isInOtherCommit(content, move) === true;
  }

  /**
   * Whether this worktree's HEAD has had the written value since the write. `record` is the version that had the value,
   * since a pull may bring another record under the same id, and that keeps nothing of this one.
   */
  isCommitted(key: string, write: Write, record: Buffer | undefined, until: Sighting): boolean {
    const heads = this.headsBetween(write.seen.move, Infinity);
    const isSameRecord = ({ isCommit, content }: ParsedVersion): boolean =>
      heads[0]?.content !== undefined || isCommit === true || areAlike(this.#file, record, content);
    return (
      heads.some((version) => holds(version.parts, key, write.value) && isSameRecord(version)) ||
      this.#sides.some((side) => !side.isStash && this.#hasStored(side, key, write)) ||
      this.#git?.hasUnknownMoves(write.seen.move, until.move) === true
    );
  }

  isStashed(key: string, write: Write): boolean {
    return this.#sides.some((side) => side.isStash && this.#hasStored(side, key, write));
  }

  #hasStored({ commit, second, before, content }: SideVersion, key: string, { value, seen }: Write): boolean {
    const isLater =
      second >= secondOf(seen.time) && commit !== seen.commit && !seen.commitsJustBefore?.includes(commit);
    return (
      isLater && holds(partsOf(this.#file, content), key, value) && !holds(partsOf(this.#file, before), key, value)
    );
  }
}
