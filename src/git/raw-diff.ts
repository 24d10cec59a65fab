// Reads what commits did to files, from the output of `git log` or `git diff-tree` with RAW_DIFF.

import { splitAtNuls } from "./run.ts";

export const RAW_DIFF = ["--raw", "-r", "--root", "--no-abbrev", "--no-renames", "-z"];

/** What one commit did to one file. A blob is git's id for a content, and is undefined where there was no file. */
export interface FileDiff {
  /** The line that git printed above the commit's files, which is its id unless --format says otherwise. */
  heading: string;
  /** The file's path, as git printed it. */
  name: string;
  /** One blob for each parent. */
  oldBlobs: (string | undefined)[];
  newBlob: string | undefined;
}

/**
 * A file has two items: its path, and before that a line such as `:100644 100644 <old blob> <new blob> M`. A merge's
 * line has one more mode and one more old blob for each further parent.
 */
export function parseRawDiff(output: Buffer | string | undefined): FileDiff[] {
  const diffs: FileDiff[] = [];
  const items = splitAtNuls(output).values();
  let heading = "";
  for (const item of items) {
    const line = item.trim();
    if (!line.startsWith(":")) {
      heading = line || heading;
      continue;
    }
    const words = line.split(" ");
    const blobs = words.slice((words.length - 1) / 2, -1).map((id) => (/^0+$/.test(id) ? undefined : id));
    diffs.push({ heading, name: items.next().value ?? "", oldBlobs: blobs.slice(0, -1), newBlob: blobs.at(-1) });
  }
  return diffs;
}
