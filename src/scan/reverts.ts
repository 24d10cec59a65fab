// Tells whether a revert accounts for a change. It accounts only for the reverse of the commits that its message names,
// and not for anything else that was committed along with that.

import { askGit } from "../git/run.ts";
import { isSameContent } from "../store/file-change.ts";
import { type CommitChange, CommitDiff, isLegalChange, mergeOutcomes } from "./commit-diff.ts";
import type { Comparison } from "./comparison.ts";
import { type Commit, commitNamed, idsIn } from "./git-versions.ts";
import type { Reverted } from "./trailers.ts";

/** A rebase or a squash gives the reverted commit a new id, and CI lacks the old one. Its subject still finds it. */
function findReverted(top: string, { id, subject }: Reverted, revert: Commit): string | undefined {
  const named = commitNamed(top, id);
  if (named || !subject) return named;
  return askGit(top, "rev-list", "-1", "--fixed-strings", `--grep=${subject}`, ...revert.parents, "--") || undefined;
}

/** What each commit that `revert` names did to the store. */
export function revertedDiffs(comparison: Comparison, revert: Commit): CommitDiff[] {
  const { top } = comparison;
  const reverted = revert.consent?.by === "revert" ? revert.consent.reverted : [];
  return reverted.flatMap((one) => {
    const id = findReverted(top, one, revert);
    if (!id) return [];
    return new CommitDiff({ id, parents: idsIn(askGit(top, "rev-parse", `${id}^@`)), authoredAt: 0 }, comparison);
  });
}

export function isReverseOf(reverted: CommitDiff, change: CommitChange, { view }: Comparison): boolean {
  const { file, parents, result } = change;
  const after = reverted.result.read(file);
  return reverted.parents.some((parent) => {
    const before = parent.read(file);
    if (isSameContent(before, after)) return false;
    if (!result) return !before;
    if (!before) return false;
    // Where the named commit took the record forward, the revert may also take back the steps that were built on that.
    const wentForward = after !== undefined && !isLegalChange(file, [after], before, view);
    const outcomes = mergeOutcomes(file, after, [parents[0], before], view);
    return isLegalChange(file, wentForward ? [before, ...outcomes] : outcomes, result, view);
  });
}
