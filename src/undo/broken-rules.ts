// Judges a change that was made outside the guard, after the fact.

import { isSameValue } from "../base/json/value.ts";
import { identityOf, type Judgement, type Problem } from "../check/judge.ts";
import { judgeFileChange } from "../check/judge-file.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { FileChange } from "../store/file-change.ts";
import { storedFrom } from "../store/source.ts";

/** What the guard would have blocked the change for. A fault that the record had before does not count. */
export function rulesBrokenBy({ file, before, after }: FileChange, view: ProjectView): Problem[] {
  const stored = storedFrom(before);
  const judge = (content: Buffer | undefined, spansSeveralWrites: boolean): Judgement =>
    judgeFileChange(file, stored, content, view, { spansSeveralWrites });

  // Calls that went round the guard may have made several legal moves. New summaries that pass the gates show that.
  const hasNewSummaries = !isSameValue(stored.record?.summaries, storedFrom(after).record?.summaries);
  const tookEachStep = hasNewSummaries && !judge(after, true).warnings.some(({ rule }) => rule === "gate");
  const oldFaults = new Set(before ? judge(before, false).blocks.map(identityOf) : []);
  return judge(after, tookEachStep).blocks.filter((problem) => !oldFaults.has(identityOf(problem)));
}
