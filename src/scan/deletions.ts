// Asks git what a record held before a commit deleted it. A deletion and a new write count as one move, even where they
// are in different commits.

import { parseRawDiff, RAW_DIFF } from "../git/raw-diff.ts";
import { askGit, gitOutput } from "../git/run.ts";
import { readObjectsIfThere } from "../git/tree.ts";
import { consentIn } from "./trailers.ts";

/** Every commit that adds a record asks, so the search covers only this many of the newest commits to the store. */
const COMMITS_SEARCHED = 500;

/**
 * What each of the files held before its newest deletion in the history of `tips`. A deletion that had consent is left
 * out, since that record may begin anew. `files` are relative to `folder`.
 */
export function deletedContents(
  top: string,
  tips: readonly string[],
  folder: string,
  files: ReadonlySet<string>,
): Map<string, Buffer | undefined> {
  if (tips.length === 0) return new Map();
  const paths = ["--", `:(literal)${folder}/`];
  const recent = gitOutput(top, ["rev-list", `--max-count=${COMMITS_SEARCHED}`, "--reverse", ...tips, ...paths]);
  const diffTree = ["diff-tree", "--stdin", ...RAW_DIFF, "--diff-filter=D", ...paths];
  const log = parseRawDiff(gitOutput(top, diffTree, recent.toString()));
  const newest = new Map(log.map((diff) => [diff.name.slice(folder.length + 1), diff]));
  const deletions = [...newest].filter(([file]) => files.has(file));
  const commits = [...new Set(deletions.map(([, { heading }]) => heading))];
  const allowed = commits.filter((commit) => consentIn(askGit(top, "log", "-1", "--format=%B", commit, "--") ?? ""));
  const blobs = new Map(
    deletions.flatMap(([file, { heading, oldBlobs }]) =>
      allowed.includes(heading) ? [] : [[file, oldBlobs[0] ?? ""]],
    ),
  );
  const objects = readObjectsIfThere(top, [...blobs.values()]);
  return new Map([...blobs].map(([file, blob]) => [file, objects.get(blob)]));
}
