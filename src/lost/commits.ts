// Asks git about the values that vanished: whether a commit has kept them, and where the values in their place are from.
// git is started a fixed number of times, however many files there are.

import { isSameValue } from "../base/json/value.ts";
import { type Commit, type CommitGraph, type FileEdit, FolderLog, readCommitGraph } from "../git/folder-log.ts";
import { blobId, readObjectsIfThere } from "../git/tree.ts";
import { type Gap, type Occasion, type Value, withEarlierValues } from "./gaps.ts";
import { type Parts, partsOf } from "./parts.ts";
import type { StoreRepository } from "./store-repository.ts";

export interface FileGaps {
  file: string;
  gaps: Gap[];
}

/** git keeps a commit's time in whole seconds. */
function secondOf({ time }: Occasion): number {
  return Math.floor(time / 1000);
}

/** What git knows of one file. Without git, or for a file that was never tracked, it knows nothing. */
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

  /** The file in a commit. It has no parts where the commit lacks it, and is undefined where git lacks the commit. */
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

  /** Whether a commit that a branch, a tag or a stash reaches has kept the value. */
  hasKept(value: Value, gap: Gap): boolean {
    if (!value.isWritten && value.value === undefined) return true;
    if (!this.#commits) return false;
    const { graph } = this.#commits;
    const { commit } = value.occasion;
    const wasCommittedAlready = this.#holds(commit, value) && this.#holds(graph.nearestReachable(commit), value);
    // An entry may set a field back to its committed value. If HEAD still has that value and the file has not,
    // no switch took it away, and the entry's work is lost all the same.
    if (wasCommittedAlready && !(value.isWritten && this.#holds(this.headAfter(gap), value))) return true;
    const setters = this.#commitsThatSet(value.key, value.value);
    if (!value.isWritten) return setters.some(({ id }) => !graph.reaches(commit, id));
    if (setters.some(({ authorTime }) => authorTime > secondOf(value.occasion))) return true;
    return this.#notOfEarlierWrites(setters, value).some((setter) => this.#mayComeAfter(setter, value));
  }

  /** Whether a commit that HEAD has gained since the occasion gave the part this value. */
  isSetByLaterCommit(key: string, value: unknown, since: Occasion, gap: Gap): boolean {
    const graph = this.#commits?.graph;
    const setters = this.#commitsThatSet(key, value).filter(({ id }) => !graph?.reaches(since.commit, id));
    return setters.some(({ id }) => graph?.reaches(this.headAfter(gap), id));
  }

  #holds(commit: string | undefined, { key, value }: Value): boolean {
    const parts = this.at(commit);
    return parts !== undefined && isSameValue(parts.get(key), value);
  }

  #read(name: string | undefined): Parts {
    if (name === undefined) return new Map();
    const parts = this.#partsByName.get(name) ?? partsOf(this.#file, this.#commits?.contentOf(name));
    this.#partsByName.set(name, parts);
    return parts;
  }

  /** The commits whose file has the value, while that of their parents has not. They come oldest first. */
  #commitsThatSet(key: string, value: unknown): Commit[] {
    const holds = (blob: string | undefined): boolean => isSameValue(this.#read(blob).get(key), value);
    const edits = this.#edits.filter(({ newBlob, oldBlobs }) => holds(newBlob) && !oldBlobs.some(holds));
    return edits.map(({ commit }) => commit).reverse();
  }

  /** A commit with an earlier time counts too once HEAD has it, as a teammate's has after a pull. */
  #mayComeAfter({ id, commitTime }: Commit, { occasion }: Value): boolean {
    const { graph, repository } = this.#commits as StoreCommits;
    if (graph.reaches(occasion.commit, id)) return false;
    const isLater = commitTime >= secondOf(occasion) && !occasion.commitsJustBefore?.includes(id);
    return isLater || graph.reaches(repository.commit, id);
  }

  /**
   * Times cannot order a write and a commit of the same second, or a commit that was amended or rebased later.
   * If the part had the same value once before, on another commit or branch, then such a commit may be of that time.
   */
  #notOfEarlierWrites(setters: readonly Commit[], value: Value): Commit[] {
    const { graph } = this.#commits as StoreCommits;
    const now = value.occasion;
    let remaining = [...setters];
    for (const earlier of [...withEarlierValues(value.previous)].reverse()) {
      if (!isSameValue(earlier.value, value.value)) continue;
      const then = earlier.occasion;
      if (then.commit !== undefined && then.commit === now.commit && then.branch === now.branch) continue;
      if (!earlier.isWritten && graph.knows(then.commit)) {
        remaining = remaining.filter(({ id }) => !graph.reaches(then.commit, id));
        continue;
      }
      const isOnThisCommitOnly = ({ parents }: Commit): boolean =>
        parents[0] === now.commit && now.commit !== then.commit;
      const taken = remaining.find((setter) => this.#mayComeAfter(setter, earlier) && !isOnThisCommitOnly(setter));
      // A rebased copy of a commit keeps its author's time.
      remaining = remaining.filter(
        (setter) =>
          setter !== taken && !(setter.authorTime === taken?.authorTime && setter.commitTime > setter.authorTime),
      );
    }
    return remaining;
  }
}

export class StoreCommits {
  readonly repository: StoreRepository;
  readonly graph: CommitGraph;
  readonly #log: FolderLog;
  #contents = new Map<string, Buffer>();

  constructor(repository: StoreRepository, files: ReadonlySet<string>) {
    this.repository = repository;
    this.graph = readCommitGraph(repository.checkout.top);
    this.#log = new FolderLog(repository.checkout.top, repository.place, this.graph.reachable, files);
  }

  /**
   * Leaves out the gaps before which the whole file was committed. That is nearly always done by the first commit
   * after the write, so those commits are read first, and all the others only if a gap remains.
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
  #isCommittedWhole(file: string, { leftContent, vanished }: Gap): boolean {
    const lastWrite = Math.max(...vanished.map(({ occasion }) => secondOf(occasion)));
    const later = this.#log.editsOf(file).filter(({ commit }) => commit.authorTime > lastWrite);
    if (!leftContent || !later[0]) return false;
    const id = blobId(leftContent, later[0].commit.id);
    return later.some(({ newBlob }) => newBlob === id);
  }

  /** Reads every version that the questions about these gaps can need. It must be called before `of`. */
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
    return `${commit}:${this.repository.place}/${file}`;
  }

  contentOf(name: string): Buffer | undefined {
    return this.#contents.get(name);
  }

  #isEverTracked(file: string): boolean {
    return this.#log.editsOf(file).length > 0 || this.repository.index.entries.has(file);
  }

  /** HEAD as it was at each value before a gap, at the gap's end, and today. */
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
