// Finds the tasks and bugs that the new commits both created and took past a review without its approval. A comparison of the
// oldest version with the newest shows such a record only as new, just like an imported one. So it is judged from its
// first committed version instead.

import { judgeFileChange } from "../check/judge-file.ts";
import { placeOf } from "../forge/entities.ts";
import { readObjectsIfThere } from "../git/tree.ts";
import { type Stored, storedFrom } from "../store/source.ts";
import { hasProblems, type Problems } from "./commit-diff.ts";
import type { Comparison } from "./comparison.ts";
import { hasCommitsToFollow, newCommits } from "./git-versions.ts";

/** The reviews that the record has skipped between `start` and the newest version. */
function gateProblems(file: string, start: Stored, { whole, view }: Comparison): Problems {
  const judging = { rules: ["gate" as const], spansSeveralWrites: true };
  return judgeFileChange(file, start, whole.result.read(file), view, judging);
}

/** The new records that would have a problem if they had begun at the first status. Only for these are the commits read. */
function suspectRecords(comparison: Comparison): string[] {
  const { whole } = comparison;
  const startOf = (file: string): Stored => ({
    state: "found",
    record: { status: placeOf(file)?.kind === "bug" ? "reported" : "draft" },
  });
  return whole
    .changedFiles()
    .filter((file) => whole.parents.every(({ entries }) => !entries.has(file)))
    .filter((file) => hasProblems(gateProblems(file, startOf(file), comparison)));
}

/** The skipped reviews, by the file of each new record. */
export function reviewsSkippedByNewRecords(comparison: Comparison): Map<string, Problems> {
  const { top, versions, storePath } = comparison;
  const problems = new Map<string, Problems>();
  if (!hasCommitsToFollow(versions)) return problems;
  const suspects = suspectRecords(comparison);
  if (suspects.length === 0) return problems;
  const oldestFirst = newCommits(top, versions, storePath, "all").reverse();
  for (const { id } of oldestFirst) {
    const unseen = suspects.filter((file) => !problems.has(file));
    const nameOf = (file: string): string => `${id}:${storePath}/${file}`;
    const contents = readObjectsIfThere(top, unseen.map(nameOf));
    for (const file of unseen) {
      const first = contents.get(nameOf(file));
      if (first) problems.set(file, gateProblems(file, storedFrom(first), comparison));
    }
  }
  return problems;
}
