// Judges a change that was made outside the guard, after the fact.

import { isSameValue } from "../base/json/value.ts";
import { identityOf, type Judgement, type Problem } from "../check/judge.ts";
import { type FileJudging, judgeFileChange } from "../check/judge-file.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { FileChange } from "../store/file-change.ts";
import { storedFrom } from "../store/source.ts";

/** What the guard would have blocked the change for. A fault that the record already had does not count. */
export function rulesBrokenBy({ file, before, after }: FileChange, view: ProjectView): Problem[] {
  const stored = storedFrom(before);
  const judge = (content: Buffer | undefined, how: FileJudging): Judgement =>
    judgeFileChange(file, stored, content, view, how);

  // A status that jumped several steps may be the sum of legal moves, made by calls that went round the guard.
  // That is believed only if the record has also gained summaries, and those satisfy the gate rule.
  const hasNewSummaries = !isSameValue(stored.record?.summaries, storedFrom(after).record?.summaries);
  const tookEachStep =
    hasNewSummaries && !judge(after, { spansSeveralWrites: true }).warnings.some(({ rule }) => rule === "gate");
  const oldFaults = new Set(before ? judge(before, { spansSeveralWrites: false }).blocks.map(identityOf) : []);
  const { blocks } = judge(after, { spansSeveralWrites: tookEachStep });
  return blocks.filter((problem) => !oldFaults.has(identityOf(problem)));
}
