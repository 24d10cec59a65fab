// Finds the tasks that the new commits both created and took past a review without its approval. A comparison of the
// oldest version with the newest shows such a task only as new, just like an imported one. So it is judged from its
// first committed version instead.

import type { Problem } from "../check/judge.ts";
import { judgeFileChange } from "../check/judge-file.ts";
import { placeOf } from "../forge/entities.ts";
import { readObjectsIfThere } from "../git/tree.ts";
import { type Stored, storedFrom } from "../store/source.ts";
import type { Comparison } from "./comparison.ts";
import { hasCommitsToFollow, newCommits } from "./git-versions.ts";

/** The reviews that the task has skipped between `start` and the newest version. */
function gateProblems(file: string, start: Stored, { whole, view }: Comparison): Problem[] {
  const judging = { rules: ["gate" as const], spansSeveralWrites: true };
  const { blocks, warnings } = judgeFileChange(file, start, whole.result.read(file), view, judging);
  return [...blocks, ...warnings];
}

/** The new tasks that would have a problem if they had begun as drafts. Only for these are the commits read. */
function suspectTasks(comparison: Comparison): string[] {
  const { whole } = comparison;
  const draft: Stored = { state: "found", record: { status: "draft" } };
  return whole
    .changedFiles()
    .filter((file) => placeOf(file)?.kind === "task" && whole.parents.every(({ entries }) => !entries.has(file)))
    .filter((file) => gateProblems(file, draft, comparison).length > 0);
}

/** The warnings about skipped reviews, by the file of each new task. */
export function reviewsSkippedByNewTasks(comparison: Comparison): Map<string, Problem[]> {
  const { top, versions, storePath } = comparison;
  const warnings = new Map<string, Problem[]>();
  if (!hasCommitsToFollow(versions)) return warnings;
  const suspects = suspectTasks(comparison);
  if (suspects.length === 0) return warnings;
  const oldestFirst = newCommits(top, versions, `${storePath}/tasks`, "all").reverse();
  for (const { id } of oldestFirst) {
    const unseen = suspects.filter((file) => !warnings.has(file));
    const nameOf = (file: string): string => `${id}:${storePath}/${file}`;
    const contents = readObjectsIfThere(top, unseen.map(nameOf));
    for (const file of unseen) {
      const first = contents.get(nameOf(file));
      if (first) warnings.set(file, gateProblems(file, storedFrom(first), comparison));
    }
  }
  return warnings;
}
