// Reads what the commits on every branch did to one record's file. The merge needs this where the three versions alone
// leave a doubt, such as whether the file has held two different records.

import type { JsonObject } from "../base/json/value.ts";
import { placeInGit } from "../git/checkout.ts";
import { askGit } from "../git/run.ts";
import { parseRawDiff, RAW_DIFF, readObjectsIfThere } from "../git/tree.ts";
import { soundRecord } from "../store/source.ts";

/** What one commit did to the file. */
export interface PastEdit {
  /** Undefined where the commit created the file. */
  before: JsonObject | undefined;
  after: JsonObject;
}

/** Leaves out deletions, and versions that are no sound record. Outside a repository there are no edits. */
export function pastEdits(store: string, file: string): PastEdit[] {
  // A rebase that began on a detached HEAD has its commits under ORIG_HEAD alone.
  const revisions = ["--ignore-missing", "--all", "ORIG_HEAD", "--full-history"];
  const { top, repoPath } = placeInGit(store, file);
  const log = askGit(top, "--literal-pathspecs", "log", ...revisions, ...RAW_DIFF, "-c", "--format=", "--", repoPath);
  const diffs = parseRawDiff(log);
  const ids = diffs.flatMap(({ oldBlobs, newBlob }) => [oldBlobs.at(-1), newBlob]).filter((id) => id !== undefined);
  const blobs = readObjectsIfThere(store, [...new Set(ids)]);
  return diffs.flatMap(({ oldBlobs, newBlob }) => {
    const before = soundRecord(blobs.get(oldBlobs.at(-1) ?? ""));
    const after = soundRecord(blobs.get(newBlob ?? ""));
    const isCreation = oldBlobs.every((id) => id === undefined);
    return after && (before || isCreation) ? [{ before, after }] : [];
  });
}
