// Asks git what commits did to files.

import { gitOutput, onlyUnder, runGit, splitAtNuls } from "./run.ts";
import { blobId, readObjectsIfThere } from "./tree.ts";

/** The last arguments for `git log` or `git diff-tree`, with which it prints what parseRawDiff reads. */
function rawDiffUnder(prefix: string): string[] {
  return ["--raw", "-r", "--root", "--no-abbrev", "--no-renames", "-z", ...onlyUnder(prefix)];
}

/** What one commit did to one file. A blob is git's id for a content, and is undefined where there was no file. */
export interface FileDiff {
  /** The line that git printed above the commit's files, which is its id unless --format says otherwise. */
  heading: string;
  /** The file's path, without the prefix that was asked about. */
  file: string;
  /** One blob for each parent. */
  oldBlobs: (string | undefined)[];
  newBlob: string | undefined;
}

/**
 * A file has two items: its path, and before that a line such as `:100644 100644 <old blob> <new blob> M`. A merge's
 * line has one more mode and one more old blob for each further parent.
 */
function parseRawDiff(output: Buffer, prefix: string): FileDiff[] {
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
    const file = items.next().value?.slice(prefix.length) ?? "";
    diffs.push({ heading, file, oldBlobs: blobs.slice(0, -1), newBlob: blobs.at(-1) });
  }
  return diffs;
}

/**
 * Runs `git log` or `git diff-tree` for the files whose paths from the top start with `prefix`. That is one file, or a
 * folder with its closing slash, or "" for all. Throws a Failure if git fails.
 */
export function readDiffs(top: string, args: readonly string[], prefix: string, input?: string): FileDiff[] {
  return parseRawDiff(gitOutput(top, [...args, ...rawDiffUnder(prefix)], input), prefix);
}

/** Like readDiffs, but it is no error if git fails, as it does before the first commit. */
export function readDiffsIfAny(top: string, args: readonly string[], prefix: string, input?: string): FileDiff[] {
  return parseRawDiff(runGit(top, [...args, ...rawDiffUnder(prefix)], input).stdout, prefix);
}

/** Adds what each file held before and after, with one git process. For a merge, `before` is from its last parent. */
export function withContentsOf<Diff extends FileDiff>(
  top: string,
  diffs: readonly Diff[],
): (Diff & { before: Buffer | undefined; after: Buffer | undefined })[] {
  const blobs = readObjectsIfThere(
    top,
    diffs.flatMap(({ oldBlobs, newBlob }) => [oldBlobs.at(-1), newBlob]),
  );
  return diffs.map((diff) => ({ ...diff, before: blobs.get(diff.oldBlobs.at(-1)), after: blobs.get(diff.newBlob) }));
}

/**
 * Returns a function that tells whether any of the commits gave a file under `prefix` exactly some content. `commits`
 * are arguments for `git log`, such as --all. git is run only when that function is first called.
 */
export function committedIn(top: string, prefix: string, commits: readonly string[]): (content: Buffer) => boolean {
  const log = ["log", "--full-history", "--format=", ...commits];
  let ids: Set<string> | undefined;
  return (content) => {
    ids ??= new Set(readDiffsIfAny(top, log, prefix).flatMap(({ newBlob }) => newBlob ?? []));
    const [anyId = ""] = ids;
    return ids.has(blobId(content, anyId));
  };
}
