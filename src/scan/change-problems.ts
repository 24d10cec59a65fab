// Finds the records that the new commits changed in a way that a rule objects to, such as a status that was reset.
// Only what is still wrong in the newest version counts, so a mistake that a later commit mended is not reported.

import { isBlocked } from "../check/judge.ts";
import { hasProblems, judgeFromStarts, type Problems } from "./commit-diff.ts";
import { type Comparison, diffsOfNewCommits } from "./comparison.ts";

/** The problems of each record's change, by file. A record whose change has none is left out. */
export function problemsOfChanges(comparison: Comparison): Map<string, Problems> {
  const { whole, view } = comparison;
  const byFile = new Map<string, Problems>();
  for (const file of whole.changedFiles()) {
    const problems = whole.judge(file);
    if (hasProblems(problems)) byFile.set(file, problems);
  }
  // One new commit may add a summary, and a later merge may drop it. The bases and the newest version then both lack
  // the summary, so the loss shows only when the newest version is judged from the merge's own starts.
  for (const merge of diffsOfNewCommits(comparison, "merges")) {
    for (const file of merge.changedFiles()) {
      if (!whole.result.entries.has(file) || !isBlocked(merge.judge(file))) continue;
      const problems = judgeFromStarts(file, merge.starts(file), whole.result.read(file), view);
      if (isBlocked(problems)) byFile.set(file, problems);
    }
  }
  return byFile;
}
