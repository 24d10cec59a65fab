// Answers what git has kept of one file. Without git, HEAD has a single version with no content, and nothing is kept.

import { secondOf } from "../git/position.ts";
import { areAlike } from "../store/identity.ts";
import { holds, type Parts, partsOf } from "../store/parts.ts";
import type { GitVersions, HeadVersion, SideVersion } from "./git-versions.ts";
import type { Sighting, Write } from "./step.ts";

export type ParsedVersion = HeadVersion & { parts: Parts };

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
