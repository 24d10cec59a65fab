// Brings back the values of a record that a stash or a switch has set aside. git still has those values, so they are
// not lost, and only `undo <entity> <id>` brings them back. What later commits have changed in the record is kept.

import type { ProjectView } from "../check/project-view.ts";
import { StoreCommits } from "../lost/commits.ts";
import { readPresent } from "../lost/store-files.ts";
import { openStoreRepository } from "../lost/store-repository.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { contentOf, isSoundRecord, withListOrders, withPartsOf } from "../store/parts.ts";
import { gapAfter, readEntriesOf } from "./outside-edits.ts";

/**
 * Returns a change only if the file both lacks values of its newest entry and has values from later commits. With no
 * later commit there is nothing to keep, and the caller reverses the whole change.
 */
export function bringBackSetAside(view: ProjectView, file: string): FileChange | undefined {
  const { store } = view.project;
  const repository = openStoreRepository(store);
  const onDisk = readPresent(store, file);
  if (!repository || !onDisk) return undefined;
  const gap = gapAfter(file, readEntriesOf(view, [file]).get(file) ?? [], onDisk);
  if (!gap || !isSoundRecord(gap.partsBefore)) return undefined;

  const storeCommits = new StoreCommits(repository, new Set([file]));
  storeCommits.fetch([{ file, gaps: [gap] }]);
  const commits = storeCommits.of(file);
  const committedSince = gap.vanished
    .filter(({ key, occasion }) => commits.isSetByLaterCommit(key, gap.partsAfter.get(key), occasion, gap))
    .map(({ key }) => key);
  if (committedSince.length === 0) return undefined;
  const after = contentOf(file, withPartsOf(gap.partsBefore, gap.partsAfter, withListOrders(committedSince)), [onDisk]);
  return isSameContent(after, onDisk) ? undefined : { file, before: onDisk, after };
}
