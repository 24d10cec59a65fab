// Reads what the commits on every branch did to one record's file. The merge needs this where the three versions alone
// leave a doubt, such as whether the file has held two different records.

import type { JsonObject } from "../base/json/value.ts";
import { askGit } from "../git/run.ts";
import { readObjectsIfThere } from "../git/tree.ts";
import { soundRecord } from "../store/source.ts";

/** What one commit did to the file. */
export interface PastEdit {
  /** Undefined where the commit created the file. */
  before: JsonObject | undefined;
  after: JsonObject;
}

/**
 * Captures the old id, the new id and the status letters in a line of `git log --raw`, for a file that was added (A)
 * or modified (M). A merge commit's line has an old id and a letter for each parent, and the last old id is captured.
 */
const RAW_LINE = /(\w{40,}) (\w{40,}) ([AM]+)\t/g;

/** Leaves out deletions, and versions that are no sound record. Outside a repository there are no edits. */
export function pastEdits(store: string, file: string): PastEdit[] {
  // A rebase that began on a detached HEAD has its commits under ORIG_HEAD alone.
  const revisions = ["--ignore-missing", "--all", "ORIG_HEAD", "--full-history"];
  const format = ["--root", "-c", "--raw", "--no-abbrev", "--no-renames", "--format="];
  const log = askGit(store, "--literal-pathspecs", "log", ...revisions, ...format, "--", file) ?? "";
  const lines = [...log.matchAll(RAW_LINE)];
  if (lines.length === 0) return [];
  const blobs = readObjectsIfThere(store, [...new Set(lines.flatMap((line) => line.slice(1, 3)))]);
  return lines.flatMap(([, oldId = "", newId = "", letters = ""]) => {
    const before = soundRecord(blobs.get(oldId));
    const after = soundRecord(blobs.get(newId));
    const isCreation = !letters.includes("M");
    return after && (before || isCreation) ? [{ before, after }] : [];
  });
}
