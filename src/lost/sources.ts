// Collects, for each worktree that may have lost work, the changes that its files went through.

import fs from "node:fs";
import path from "node:path";
import { Failure } from "../base/failure.ts";
import { isFolder, realPathOf, statOf } from "../base/paths.ts";
import { quote } from "../base/text/escape.ts";
import { placeOf } from "../forge/entities.ts";
import { blobId } from "../git/tree.ts";
import type { WorktreeHistory } from "../history/git-links.ts";
import type { Occasion, RecordedChange } from "./gaps.ts";
import type { ChangesByFile } from "./recorded.ts";
import { readPresent, timeOfLastChange } from "./store-files.ts";
import { openStoreRepository, type StoreRepository } from "./store-repository.ts";

/** A path can have had several worktrees, one after another. */
export function historiesAt(histories: readonly WorktreeHistory[], place: string): WorktreeHistory[] {
  const found = histories.filter(({ worktree }) => realPathOf(worktree) === realPathOf(place));
  if (found.length > 0) return found;
  throw new Failure(
    `this repository has no worktree at ${quote(place)}, and no history of one. See git worktree list, or store-guard history --all.`,
  );
}

/**
 * The uncommitted work of a worktree that still exists, as one change for each file, from its HEAD to its disk.
 * Its history is not needed for that, so edits that have no entry come too.
 */
export function uncommittedChanges(store: string, wants: (file: string) => boolean): ChangesByFile {
  const changes: ChangesByFile = new Map();
  const repository = openStoreRepository(store);
  if (!repository) return changes;
  const { head, commit, branch } = repository;
  const onDisk = isFolder(store) ? (fs.readdirSync(store, { recursive: true }) as string[]) : [];
  const leftOut = repository.filesInGitsHands();
  const files = [...new Set([...head.entries.keys(), ...onDisk])].filter((file) => {
    if (!placeOf(file) || !wants(file) || leftOut.has(file)) return false;
    const content = readPresent(store, file);
    const id = head.entries.get(file)?.id;
    // A folder that is gone has been wiped there. That is no work to be brought here.
    if (!content) return id !== undefined && isFolder(path.dirname(`${store}/${file}`));
    return id === undefined || id !== blobId(content, id);
  });
  head.fetch(files);
  for (const file of files) {
    const occasion = { time: Math.floor(timeOfLastChange(store, file)), commit, branch };
    changes.set(file, [{ occasion, change: { file, before: head.read(file), after: readPresent(store, file) } }]);
  }
  return changes;
}

function gitVersion(file: string, content: Buffer, occasion: Occasion): RecordedChange {
  return { occasion, change: { file, before: content, after: content }, isGitVersion: true };
}

/**
 * A tracked file that has vanished is taken to have gone in two steps: first back to git's version, and then away.
 * The first step is judged like any wipe, and the second is always a loss. This adds git's version to the file's
 * changes: at their end where the file is still missing, and before an entry that has since created it anew.
 */
export function addGitVersions(
  store: string,
  repository: StoreRepository,
  changesByFile: ChangesByFile,
  vanished: ReadonlyMap<string, Buffer>,
): void {
  const { commit, branch, head } = repository;
  // A dismissal counts for values from before it, so this time must not move while the file stays missing.
  const time = repository.commitTime();
  const isDeletedByEntry = (file: string): boolean => {
    const last = changesByFile.get(file)?.at(-1);
    return last !== undefined && last.change.after === undefined;
  };
  const isPartOfWipe = [...vanished.keys()].some((file) => !isDeletedByEntry(file));
  for (const [file, changes] of changesByFile) {
    // A recovery that created the file has already dealt with git's version of it.
    const creation = changes.findLastIndex(({ change, isRecovery }) => change.before === undefined && !isRecovery);
    const previous = changes[creation - 1];
    const isUnexplained = creation === 0 || previous?.change.after !== undefined;
    const content = isUnexplained && changes[creation]?.occasion.commit === commit ? head.read(file) : undefined;
    if (content?.length) changes.splice(creation, 0, gitVersion(file, content, { time, commit, branch }));
  }
  for (const [file, content] of vanished) {
    // An entry's deletion explains a missing file, unless the file may have come back and gone with the others.
    if (isDeletedByEntry(file) && !isPartOfWipe && statOf(path.dirname(`${store}/${file}`))) continue;
    changesByFile.set(file, [...(changesByFile.get(file) ?? []), gitVersion(file, content, { time, commit, branch })]);
  }
}
