// Finds the store's content that neither a commit nor an entry of the history holds.

import path from "node:path";
import { realPathOf, withContents } from "../../base/paths.ts";
import { placeOf } from "../../forge/entities.ts";
import { type Checkout, repoPathOf } from "../../git/checkout.ts";
import { type FileStatus, uncommittedFiles } from "../../git/status.ts";
import { readGitFile } from "../../git/tree.ts";
import { readEntries } from "../../history/read.ts";
import { isSameContent } from "../../store/file-change.ts";
import { incomingFiles } from "./unfinished.ts";

/**
 * The store's files that have uncommitted changes, deleted files included, by their paths inside the store.
 * Outside a repository, or if git fails, every file is listed with the status "ignored", since none is known to be
 * saved.
 */
export function uncommittedWork(store: string, checkout: Checkout | undefined): Map<string, FileStatus> {
  const statuses = checkout && uncommittedFiles(checkout.top, repoPathOf(checkout, store));
  if (!checkout || !statuses) {
    const realStore = realPathOf(store);
    const files = withContents(realStore).map((file) => path.relative(realStore, file));
    return new Map(files.filter(placeOf).map((file) => [file, "ignored"]));
  }
  const repoPath = repoPathOf(checkout, store);
  // What an unfinished merge or the like has staged or left in conflict is left out, since git can make it again.
  const stagedByGit = [...statuses.values()].includes("staged") ? incomingFiles(checkout, repoPath) : undefined;
  const work = new Map<string, FileStatus>();
  for (const [name, status] of statuses) {
    const file = repoPath ? name.slice(repoPath.length + 1) : name;
    if (!placeOf(file) || status === "conflicted") continue;
    if (status !== "staged" || !stagedByGit?.has(name)) work.set(file, status);
  }
  return work;
}

/** Returns undefined if the content does not have that end. */
function withoutEnd(content: Buffer, end: Buffer): Buffer | undefined {
  const length = content.length - end.length;
  return length >= 0 && content.subarray(length).equals(end) ? content.subarray(0, length) : undefined;
}

/**
 * Returns the files whose present content the history does not hold. In `contents`, a deleted file has undefined.
 *
 * Entries are read from the newest to the oldest. A record is compared with its newest entry. Most entries of a
 * progress log hold only the lines that they added, so those lines are taken off the log's end, entry by entry. The
 * history holds the log if what remains is empty, is committed, or is the whole content of an older entry.
 */
export function filesNotInHistory(
  store: string,
  checkout: Checkout | undefined,
  contents: ReadonlyMap<string, Buffer | undefined>,
): Set<string> {
  const unrecorded = new Set(contents.keys());
  // For each file that is not yet decided, the part of its content that the entries so far do not account for.
  const unexplained = new Map(contents);
  if (unexplained.size === 0) return unrecorded;
  const committed = new Map<string, Buffer | undefined>();
  const isCommitted = (file: string, content: Buffer): boolean => {
    if (checkout && !committed.has(file))
      committed.set(file, readGitFile(checkout.top, "HEAD", repoPathOf(checkout, `${store}/${file}`)));
    return isSameContent(committed.get(file), content);
  };
  const wants = (file: string): boolean => unexplained.has(file);
  for (const { changes } of readEntries({ store, wants, includesSnapshots: true, warn: () => {} })) {
    for (const { file, after, isAppend } of changes) {
      const content = unexplained.get(file);
      unexplained.delete(file);
      if (!isAppend) {
        if (isSameContent(content, after)) unrecorded.delete(file);
        continue;
      }
      const earlier = content && after && withoutEnd(content, after);
      if (!earlier) continue;
      if (earlier.length === 0 || isCommitted(file, earlier)) unrecorded.delete(file);
      else unexplained.set(file, earlier);
    }
    if (unexplained.size === 0) break;
  }
  return unrecorded;
}
