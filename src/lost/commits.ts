// Asks git about the values that vanished: whether a commit has kept them, and where the values in their place came
// from. A value that a commit has kept is not lost. For example, after a write, `git commit` and `git switch main`, the
// file lacks the written value, but the branch still has it.
//
// StoreCommits reads what is needed for all the files together, so that git is started a fixed number of times.
// FileCommits then answers the questions about one file.

import { isSameValue } from "../base/json/value.ts";
import { type Commit, type CommitGraph, type FileEdit, FolderLog, readCommitGraph } from "../git/folder-log.ts";
import { blobId, readObjectsIfThere } from "../git/tree.ts";
import { type Parts, partsOf } from "../store/parts.ts";
import { type Gap, type Occasion, type PartValue, withEarlierValues } from "./gaps.ts";
import type { StoreRepository } from "./store-repository.ts";

export interface FileGaps {
  file: string;
  gaps: Gap[];
}

/** An entry's time in whole seconds, which is how git keeps the time of a commit. */
export function secondOf({ time }: Occasion): number {
  return Math.floor(time / 1000);
}

function hasSameHead(one: Occasion, other: Occasion): boolean {
  return one.commit !== undefined && one.commit === other.commit && one.branch === other.branch;
}

/** What git knows of one file. Without git, or for a file that was never tracked, no commit has kept anything. */
export class FileCommits {
  readonly #file: string;
  readonly #edits: readonly FileEdit[];
  readonly #commits: StoreCommits | undefined;
  readonly #partsByName = new Map<string, Parts>();

  constructor(file: string, commits?: StoreCommits, edits: readonly FileEdit[] = []) {
    this.#file = file;
    this.#commits = commits;
    this.#edits = edits;
  }

  /**
   * The file in a commit. The result is empty if the commit lacks the file, and undefined if git does not have the
   * commit.
   */
  at(commit: string | undefined): Parts | undefined {
    return this.#commits?.graph.knows(commit) ? this.#read(this.#commits.nameIn(commit, this.#file)) : undefined;
  }

  /** The file as it is staged today. */
  staged(): Parts | undefined {
    const id = this.#commits?.repository.index.entries.get(this.#file)?.id;
    return id === undefined ? undefined : this.#read(id);
  }

  /** The commit that HEAD was at when the gap ended. */
  headAfter({ end }: Gap): string | undefined {
    return end ? end.commit : this.#commits?.repository.commit;
  }

  /** Whether a commit that a branch, a tag, a stash or a worktree reaches has kept a value that vanished in the gap. */
  hasKept(value: PartValue, gap: Gap): boolean {
    // The part was absent, and no entry had removed it. Something was added in the gap, which loses nothing.
    if (!value.isSetByEntry && value.value === undefined) return true;
    if (!this.#commits) return false;
    if (this.#wasCommittedAlready(value, gap)) return true;
    const { graph } = this.#commits;
    const setters = this.#commitsThatSet(value.key, value.value);
    // The entry only found this value, so its age is not known. Any commit counts that HEAD did not have at the time.
    if (!value.isSetByEntry) return setters.some(({ id }) => !graph.reaches(value.occasion.commit, id));
    if (setters.some(({ authorTime }) => authorTime > secondOf(value.occasion))) return true;
    return this.#withoutCommitsOfEarlierValues(setters, value).some((setter) => this.#mayComeAfter(setter, value));
  }

  /** Whether a commit gave the part this value, and HEAD gained that commit between `since` and the end of the gap. */
  isSetByLaterCommit(key: string, value: unknown, since: Occasion, gap: Gap): boolean {
    const graph = this.#commits?.graph;
    const setters = this.#commitsThatSet(key, value).filter(({ id }) => !graph?.reaches(since.commit, id));
    return setters.some(({ id }) => graph?.reaches(this.headAfter(gap), id));
  }

  /** Whether HEAD's commit had the value when its entry was made, and a commit that is still reachable has it too. */
  #wasCommittedAlready(value: PartValue, gap: Gap): boolean {
    const { graph } = this.#commits as StoreCommits;
    const { commit } = value.occasion;
    if (!this.#holds(commit, value) || !this.#holds(graph.nearestReachable(commit), value)) return false;
    // Suppose that HEAD has the title A. An entry sets B, `git add` stages that, another entry sets A again, and
    // `git restore` brings back the staged B. HEAD still has A, so no switch took it away, and the second entry is lost.
    return !(value.isSetByEntry && this.#holds(this.headAfter(gap), value));
  }

  #holds(commit: string | undefined, { key, value }: PartValue): boolean {
    const parts = this.at(commit);
    return parts !== undefined && isSameValue(parts.get(key), value);
  }

  /** `name` is a blob's id, or a name from `StoreCommits.nameIn`. */
  #read(name: string | undefined): Parts {
    if (name === undefined) return new Map();
    const parts = this.#partsByName.get(name) ?? partsOf(this.#file, this.#commits?.contentOf(name));
    this.#partsByName.set(name, parts);
    return parts;
  }

  /**
   * The commits that gave the part this value: their file has it, and the file of none of their parents has. Oldest
   * first.
   */
  #commitsThatSet(key: string, value: unknown): Commit[] {
    const holds = (blob: string | undefined): boolean => isSameValue(this.#read(blob).get(key), value);
    const edits = this.#edits.filter(({ newBlob, oldBlobs }) => holds(newBlob) && !oldBlobs.some(holds));
    return edits.map(({ commit }) => commit).reverse();
  }

  /**
   * Whether a commit may have kept the value, although its author's time is no later than the value's entry. It cannot
   * if HEAD already had the commit then. It may if it was made in the same second or was amended later. It also may if
   * HEAD has gained it since, as when a pull brings a teammate's older commit with the same value.
   */
  #mayComeAfter({ id, stash, commitTime }: Commit, { occasion }: PartValue): boolean {
    const { graph, repository } = this.#commits as StoreCommits;
    if (graph.reaches(occasion.commit, id)) return false;
    const isLater = commitTime >= secondOf(occasion) && !occasion.commitsJustBefore?.includes(stash ?? id);
    return isLater || graph.reaches(repository.commit, id);
  }

  /**
   * Leaves out the commits that kept an earlier writing of the same value. Times alone cannot tell those apart, if
   * everything happened within one second or the commit was rebased later. For example:
   *
   *   git switch -c a; set T1 to planned; git commit
   *   git switch main; set T1 to planned; git reset --hard
   *
   * The commit on `a` kept the first write. The second is lost, so that commit must not count for it too.
   */
  #withoutCommitsOfEarlierValues(setters: readonly Commit[], value: PartValue): Commit[] {
    const { graph } = this.#commits as StoreCommits;
    const now = value.occasion;
    let remaining = [...setters];
    for (const successor of [...withEarlierValues(value)].reverse()) {
      const earlier = successor.previous;
      if (!earlier || !isSameValue(earlier.value, value.value)) continue;
      const then = earlier.occasion;
      if (hasSameHead(then, now)) continue;
      // An entry only found the earlier value, so it came from the commits that HEAD had then.
      if (!earlier.isSetByEntry && graph.knows(then.commit)) {
        remaining = remaining.filter(({ id }) => !graph.reaches(then.commit, id));
        continue;
      }
      // An entry overwrote the earlier write before anything was committed, so no commit has kept that write.
      if (successor.isSetByEntry && hasSameHead(then, successor.occasion)) continue;
      // One commit is counted for the earlier write, and is left out for the later one. A commit that was made directly
      // on the later write's HEAD cannot be it. Of the others, one that is known to precede the later write is chosen,
      // or else the oldest.
      const followsLaterWrite = ({ parents }: Commit): boolean =>
        parents[0] === now.commit && now.commit !== then.commit;
      const candidates = remaining.filter(
        (setter) => this.#mayComeAfter(setter, earlier) && !followsLaterWrite(setter),
      );
      const taken = candidates.find((setter) => !this.#mayComeAfter(setter, value)) ?? candidates[0];
      // A rebased copy of a commit keeps the author's time, and gets a later commit time.
      const isCopyOfTaken = ({ authorTime, commitTime }: Commit): boolean =>
        authorTime === taken?.authorTime && commitTime > authorTime;
      remaining = remaining.filter((setter) => setter !== taken && !isCopyOfTaken(setter));
    }
    return remaining;
  }
}

/** What git knows of some of the store's files. Call `fetch` with their gaps, and then `of` for each file. */
export class StoreCommits {
  readonly repository: StoreRepository;
  readonly graph: CommitGraph;
  readonly #log: FolderLog;
  #contents = new Map<string, Buffer>();

  constructor(repository: StoreRepository, files: ReadonlySet<string>) {
    this.repository = repository;
    this.graph = readCommitGraph(repository.checkout.top);
    this.#log = new FolderLog(repository.checkout.top, repository.repoPath, this.graph.reachable, files);
  }

  /**
   * Returns the gaps that may have lost something. Many gaps have not, because a commit has the file exactly as the
   * entry before the gap left it. That commit is nearly always a child of the one that HEAD was at for the entry. So
   * those children are read first, and the other commits only if a gap remains.
   */
  uncommitted(found: readonly FileGaps[]): FileGaps[] {
    const vanished = found.flatMap(({ gaps }) => gaps.flatMap((gap) => gap.vanished));
    const heads = new Set(vanished.map(({ occasion }) => occasion.commit));
    this.#log.read(({ parents }) => parents.some((parent) => heads.has(parent)));
    const remaining = this.#withoutCommittedWhole(found);
    if (remaining.length > 0) this.#log.readAll();
    return this.#withoutCommittedWhole(remaining);
  }

  #withoutCommittedWhole(found: readonly FileGaps[]): FileGaps[] {
    return found.flatMap(({ file, gaps }) => {
      const open = gaps.filter((gap) => gap.isDeletionOfTracked || !this.#isCommittedWhole(file, gap));
      return open.length > 0 ? [{ file, gaps: open }] : [];
    });
  }

  /** A quick test that needs no contents: a later commit has the file byte for byte as the entry left it. */
  #isCommittedWhole(file: string, { contentBefore, vanished }: Gap): boolean {
    const lastWrite = Math.max(...vanished.map(({ occasion }) => secondOf(occasion)));
    const later = this.#log.editsOf(file).filter(({ commit }) => commit.authorTime > lastWrite);
    if (!contentBefore || !later[0]) return false;
    const id = blobId(contentBefore, later[0].commit.id);
    return later.some(({ newBlob }) => newBlob === id);
  }

  /** Reads from git every version that `FileCommits` may need for these gaps. */
  fetch(filesWithGaps: readonly FileGaps[]): void {
    if (filesWithGaps.length > 0) this.#log.readAll();
    const tracked = filesWithGaps.filter(({ file }) => this.#isEverTracked(file));
    this.graph.include(tracked.flatMap(({ gaps }) => this.#commitsAround(gaps)));
    const names = new Set<string | undefined>();
    for (const { file, gaps } of tracked) {
      for (const { newBlob, oldBlobs } of this.#log.editsOf(file))
        for (const blob of [newBlob, ...oldBlobs]) names.add(blob);
      names.add(this.repository.index.entries.get(file)?.id);
      for (const commit of this.#commitsAround(gaps))
        for (const id of [commit, this.graph.nearestReachable(commit)])
          if (this.graph.knows(id)) names.add(this.nameIn(id, file));
    }
    const wanted = [...names].filter((name) => name !== undefined);
    this.#contents = readObjectsIfThere(this.repository.checkout.top, wanted);
  }

  of(file: string): FileCommits {
    this.#log.readAll();
    return this.#isEverTracked(file) ? new FileCommits(file, this, this.#log.editsOf(file)) : new FileCommits(file);
  }

  /** The name by which git finds the file's content in a commit. */
  nameIn(commit: string, file: string): string {
    return `${commit}:${this.repository.repoPath}/${file}`;
  }

  contentOf(name: string): Buffer | undefined {
    return this.#contents.get(name);
  }

  #isEverTracked(file: string): boolean {
    return this.#log.editsOf(file).length > 0 || this.repository.index.entries.has(file);
  }

  /** The commits that HEAD was at: for each value from before one of the gaps, at each gap's end, and today. */
  #commitsAround(gaps: readonly Gap[]): string[] {
    const commits = new Set([this.repository.commit]);
    for (const { end, values, vanished } of gaps) {
      commits.add(end?.commit);
      for (const newest of [...values.values(), ...vanished])
        for (const { occasion } of withEarlierValues(newest)) commits.add(occasion.commit);
    }
    return [...commits].filter((commit) => commit !== undefined);
  }
}
