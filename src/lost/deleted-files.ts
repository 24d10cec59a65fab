// Makes the deletion of a file that git tracks count as a loss, even if everything in the file was committed.
//
// Suppose that T1 is committed as draft, an entry sets it to planned, and `rm -r .forge/store` removes it. That is
// treated as two events. First the file went back to git's version, which is judged like any `git restore` and loses
// the status. Then git's version vanished, which is always a loss. To get those two gaps, this file adds git's version
// to the file's changes as if it were an entry.

import path from "node:path";
import { statOf } from "../base/paths.ts";
import type { Occasion, RecordedChange } from "./gaps.ts";
import type { ChangesByFile } from "./recorded.ts";
import type { StoreRepository } from "./store-repository.ts";

function gitVersion(file: string, content: Buffer, occasion: Occasion): RecordedChange {
  return { occasion, change: { file, before: content, after: content }, isGitVersion: true };
}

/**
 * An entry may have created a file that HEAD already had, as when a progress log is wiped and then gets a new line.
 * The file must have vanished before that entry, unless the entry before it deleted the file. Returns the creating
 * entry's position in `changes`, or undefined if there is no such entry at the commit that HEAD is at now.
 */
function indexOfCreationAfterWipe(
  changes: readonly RecordedChange[],
  headCommit: string | undefined,
): number | undefined {
  // A recovery that created the file has already dealt with git's version of it.
  const index = changes.findLastIndex(({ change, isRecovery }) => change.before === undefined && !isRecovery);
  const isUnexplained = index === 0 || changes[index - 1]?.change.after !== undefined;
  return isUnexplained && changes[index]?.occasion.commit === headCommit ? index : undefined;
}

/**
 * Adds git's version to `changesByFile`: before an entry that created a wiped file anew, and at the end for a file
 * that is still missing. `missing` has git's version of each tracked file that is not on the disk.
 */
export function addGitVersions(
  store: string,
  repository: StoreRepository,
  changesByFile: ChangesByFile,
  missing: ReadonlyMap<string, Buffer>,
): void {
  const { commit, branch, head } = repository;
  // A dismissal covers only values from before it. With the present time here, a dismissed deletion would be offered again.
  const time = repository.commitTime();
  const isDeletedByEntry = (file: string): boolean => {
    const last = changesByFile.get(file)?.at(-1);
    return last !== undefined && last.change.after === undefined;
  };
  const isAnyFileWiped = [...missing.keys()].some((file) => !isDeletedByEntry(file));

  for (const [file, changes] of changesByFile) {
    const index = indexOfCreationAfterWipe(changes, commit);
    if (index === undefined) continue;
    const content = head.read(file);
    if (content?.length) changes.splice(index, 0, gitVersion(file, content, { time, commit, branch }));
  }
  for (const [file, content] of missing) {
    // A file that its last entry deleted is meant to be missing. If other files or its folder were wiped, though, git
    // may have put it back before that wipe. The two gaps then decide whether it should exist.
    if (isDeletedByEntry(file) && !isAnyFileWiped && statOf(path.dirname(`${store}/${file}`))) continue;
    changesByFile.set(file, [...(changesByFile.get(file) ?? []), gitVersion(file, content, { time, commit, branch })]);
  }
}
