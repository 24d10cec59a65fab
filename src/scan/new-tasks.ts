// Finds the tasks that new commits both created and took past a review without its approval. Between the bases and
// the tip such a task only appears, just as an imported one does, so it is judged from its first committed version.

import type { Problem } from "../check/judge.ts";
import { judgeFileChange } from "../check/judge-file.ts";
import { placeOf } from "../forge/entities.ts";
import { readObjectsIfThere } from "../git/tree.ts";
import { type Stored, storedFrom } from "../store/source.ts";
import type { Comparison } from "./consent.ts";
import { newCommits } from "./git-versions.ts";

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

/** The warnings for each such task's file. */
export function reviewsSkippedByNewTasks(comparison: Comparison): Map<string, Problem[]> {
  const { top, versions, storePath } = comparison;
  const warnings = new Map<string, Problem[]>();
  if (versions.staged || versions.bases.length === 0) return warnings;
  const suspects = suspectTasks(comparison);
  if (suspects.length === 0) return warnings;
  for (const { id } of newCommits(top, versions, `${storePath}/tasks`, false).reverse()) {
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
