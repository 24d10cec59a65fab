// A stash or a switch sets a record's values aside without losing them, so only an undo that names the record brings
// them back. This works out that undo, which keeps what later commits have changed in the record.

import type { ProjectView } from "../check/project-view.ts";
import { StoreCommits } from "../lost/commits.ts";
import { contentOf, withPartsOf } from "../lost/parts.ts";
import { readPresent } from "../lost/store-files.ts";
import { openStoreRepository } from "../lost/store-repository.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { gapAfter, isSoundRecord, readEntriesOf, withListOrders } from "./outside-edits.ts";

/** Returns undefined unless the file lacks values of its newest entry and also has others from later commits. */
export function bringBackSetAside(view: ProjectView, file: string): FileChange | undefined {
  const { store } = view.project;
  const repository = openStoreRepository(store);
  const onDisk = readPresent(store, file);
  if (!repository || !onDisk) return undefined;
  const gap = gapAfter(file, readEntriesOf(view, [file]).get(file) ?? [], onDisk);
  if (!gap || !isSoundRecord(gap.left)) return undefined;

  const storeCommits = new StoreCommits(repository, new Set([file]));
  storeCommits.fetch([{ file, gaps: [gap] }]);
  const commits = storeCommits.of(file);
  const committedSince = gap.vanished
    .filter(({ key, occasion }) => commits.isSetByLaterCommit(key, gap.found.get(key), occasion, gap))
    .map(({ key }) => key);
  if (committedSince.length === 0) return undefined;
  const after = contentOf(file, withPartsOf(gap.left, gap.found, withListOrders(committedSince)), [onDisk]);
  return isSameContent(after, onDisk) ? undefined : { file, before: onDisk, after };
}
