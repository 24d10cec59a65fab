// Finds the store's content that neither a commit nor an entry of the history holds.

import path from "node:path";
import { realPathOf, withContents } from "../../base/paths.ts";
import { placeOf } from "../../forge/entities.ts";
import { type Checkout, placeIn } from "../../git/checkout.ts";
import { type FileStatus, uncommittedFiles } from "../../git/status.ts";
import { readGitFile } from "../../git/tree.ts";
import { readEntries } from "../../history/read.ts";
import { isSameContent } from "../../store/file-change.ts";
import { incomingFiles } from "./unfinished.ts";

/**
 * The store's files that hold uncommitted work, relative to the store. A deleted one is among them.
 * Where git cannot say, every file counts as ignored.
 */
export function uncommittedWork(store: string, checkout: Checkout | undefined): Map<string, FileStatus> {
  const statuses = checkout && uncommittedFiles(checkout.top, placeIn(checkout, store));
  if (!checkout || !statuses) {
    const realStore = realPathOf(store);
    const files = withContents(realStore).map((file) => path.relative(realStore, file));
    return new Map(files.filter(placeOf).map((file) => [file, "ignored"]));
  }
  const place = placeIn(checkout, store);
  // What an unfinished merge or the like has staged is nobody's work.
  const stagedByGit = [...statuses.values()].includes("staged") ? incomingFiles(checkout, place) : undefined;
  const work = new Map<string, FileStatus>();
  for (const [name, status] of statuses) {
    const file = place ? name.slice(place.length + 1) : name;
    if (!placeOf(file) || status === "conflicted") continue;
    if (status !== "staged" || !stagedByGit?.has(name)) work.set(file, status);
  }
  return work;
}

function withoutEnd(content: Buffer, end: Buffer): Buffer | undefined {
  const length = content.length - end.length;
  return length >= 0 && content.subarray(length).equals(end) ? content.subarray(0, length) : undefined;
}

/**
 * The files whose content is not what their newest entry left. Most entries of a progress log hold only the lines that
 * they added, so those are taken off its end until what remains is empty, committed, or an entry's whole content.
 * A deleted file's content is undefined.
 */
export function withoutEntry(
  store: string,
  checkout: Checkout | undefined,
  contents: ReadonlyMap<string, Buffer | undefined>,
): Set<string> {
  const unrecorded = new Set(contents.keys());
  const unexplained = new Map(contents);
  if (unexplained.size === 0) return unrecorded;
  const committed = new Map<string, Buffer | undefined>();
  const isCommitted = (file: string, content: Buffer): boolean => {
    if (checkout && !committed.has(file))
      committed.set(file, readGitFile(checkout.top, "HEAD", placeIn(checkout, `${store}/${file}`)));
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
