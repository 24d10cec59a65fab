// Finds the store's content that neither a commit nor an entry of the history holds.

import path from "node:path";
import { realPathOf, withContents } from "../../base/paths.ts";
import { placeOf } from "../../forge/entities.ts";
import { type Checkout, repoPathOf } from "../../git/checkout.ts";
import { type FileStatus, uncommittedFiles } from "../../git/status.ts";
import { readGitFile } from "../../git/tree.ts";
import { encodedEntries } from "../../history/read.ts";
import { isSameContent } from "../../store/file-change.ts";
import { compareWithNext } from "../../timeline/gaps.ts";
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

/**
 * Returns the files whose present content the history does not hold. In `contents`, a deleted file has undefined.
 *
 * A record is compared with its newest entry. Most entries of a progress log hold only the lines that they added, so
 * the history holds the log only if what came before those lines is empty, is committed, or is held in its turn.
 */
export function filesNotInHistory(
  store: string,
  checkout: Checkout | undefined,
  contents: ReadonlyMap<string, Buffer | undefined>,
): Set<string> {
  const unrecorded = new Set(contents.keys());
  const undecided = new Set(contents.keys());
  if (undecided.size === 0) return unrecorded;
  const committed = new Map<string, Buffer | undefined>();
  const isCommitted = (file: string, content: Buffer | undefined): boolean => {
    if (checkout && !committed.has(file))
      committed.set(file, readGitFile(checkout.top, "HEAD", path.join(repoPathOf(checkout, store), file)));
    return isSameContent(committed.get(file), content);
  };
  const entries = encodedEntries({ store, wants: (file) => undecided.has(file), warn: () => {} });
  for (const { file, gap, beforeAppend } of compareWithNext(entries, (name) => contents.get(name))) {
    if (!gap && beforeAppend?.length && !isCommitted(file, beforeAppend)) continue;
    if (!gap) unrecorded.delete(file);
    undecided.delete(file);
    if (undecided.size === 0) break;
  }
  return unrecorded;
}
