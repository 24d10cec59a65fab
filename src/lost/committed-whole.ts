// A quick test that sets most files aside before their gaps are worked out. After a year, many files have a gap, because
// a pull has changed them since their last entry. Nearly always, the next commit after that entry has the file byte
// for byte as the entry left it, and so nothing can be lost. A file that fails this test gets the full search.

import type { Commit, CommitGraph } from "../git/folder-log.ts";
import { blobId, objectIdsOf } from "../git/tree.ts";
import { isSameContent } from "../store/file-change.ts";
import { soundRecord } from "../store/source.ts";
import { type StoreCommits, secondOf } from "./commits.ts";
import type { RecordedChange } from "./gaps.ts";
import type { ChangesByFile } from "./recorded.ts";

/** A record as an entry left it, where the next entry or the disk shows something else. */
interface ReplacedVersion {
  file: string;
  content: Buffer;
  /** The commit that HEAD was at for the entry. */
  head: string | undefined;
  /** The latest time of the file's entries up to that one, in whole seconds. */
  lastWrite: number;
}

/** Returns none unless each of the file's gaps starts from a whole record, since only that can be looked up in git. */
function replacedVersionsOf(
  file: string,
  changes: readonly RecordedChange[],
  now: Buffer | undefined,
): ReplacedVersion[] {
  const versions: ReplacedVersion[] = [];
  let lastWrite = -Infinity;
  for (const [at, { change, occasion, isGitVersion }] of changes.entries()) {
    if (change.isAppend || isGitVersion) return [];
    lastWrite = Math.max(lastWrite, secondOf(occasion));
    const next = changes[at + 1];
    if (isSameContent(change.after, next ? next.change.before : now)) continue;
    if (!change.after || !soundRecord(change.after)) return [];
    versions.push({ file, content: change.after, head: occasion.commit, lastWrite });
  }
  return versions;
}

export function replacedVersions(
  changesByFile: ChangesByFile,
  contentNow: (file: string) => Buffer | undefined,
): ReplacedVersion[] {
  return [...changesByFile].flatMap(([file, changes]) => replacedVersionsOf(file, changes, contentNow(file)));
}

/** The commits that were made directly on the entry's HEAD, and after the entry. */
function nextCommits(graph: CommitGraph, { head, lastWrite }: ReplacedVersion): Commit[] {
  return graph.childrenOf(head).filter(({ authorTime }) => authorTime > lastWrite);
}

/** The files of which every replaced version was committed: a next commit has it, and none of that commit's parents. */
export function filesCommittedWhole(commits: StoreCommits, versions: readonly ReplacedVersion[]): Set<string> {
  const { graph, repository } = commits;
  const names = versions.flatMap((version) =>
    nextCommits(graph, version)
      .flatMap(({ id, parents }) => [id, ...parents])
      .map((commit) => commits.nameIn(commit, version.file)),
  );
  const blobs = objectIdsOf(repository.checkout.top, names);

  const files = new Set(versions.map(({ file }) => file));
  for (const version of versions) {
    const { file, content } = version;
    const isCommitted = nextCommits(graph, version).some(({ id, parents }) => {
      const blob = blobId(content, id);
      const hasVersion = (commit: string): boolean => blobs.get(commits.nameIn(commit, file)) === blob;
      return hasVersion(id) && !parents.some(hasVersion);
    });
    if (!isCommitted) files.delete(file);
  }
  return files;
}
