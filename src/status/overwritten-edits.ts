// Finds the outside edits that moved a status illegally, and that a guarded write has since built on.
// The file is then as its newest entry left it, so only what that write found shows the edit.

import type { ProjectView } from "../check/project-view.ts";
import type { StoreRepository } from "../lost/store-repository.ts";
import { rulesBrokenBy } from "../undo/broken-rules.ts";
import { inOtherCommits, readEntriesOf } from "../undo/outside-edits.ts";
import { type Activity, type RecordChange, statusIn } from "./activity.ts";
import type { LiveWorktree } from "./worktrees.ts";

function isIllegalMove(view: ProjectView, { file, before: found }: RecordChange, start: Buffer): boolean {
  if (statusIn(start) === statusIn(found)) return false;
  return rulesBrokenBy({ file, before: start, after: found }, view).some(({ rule }) => rule === "transition");
}

/** For each change that found such an edit, the status that the record had before the edit. */
export function findOverwrittenEdits(
  worktree: LiveWorktree,
  repository: StoreRepository | undefined,
  { changesByFile }: Activity,
): Map<RecordChange, string> {
  const { view } = worktree;
  const statusesBefore = new Map<RecordChange, string>();
  const changesHere = [...changesByFile.values()]
    .flat()
    .filter(({ entry, before }) => entry.madeIn === worktree && before);
  // What a commit has taken in since is for the checks of commits to judge.
  const uncommitted = changesHere.filter(
    ({ file, entry }) => entry.commit === repository?.commit || !repository?.head.entries.has(file),
  );
  if (uncommitted.length === 0 || repository?.isMerging) return statusesBefore;

  const files = new Set(uncommitted.map(({ file }) => file));
  const entriesByFile = readEntriesOf(view, files);
  const isInOtherCommit = repository && inOtherCommits(repository);
  repository?.head.fetch(files);
  for (const change of uncommitted) {
    const { file, entry, before: found } = change;
    const earlier = (entriesByFile.get(file) ?? []).filter(({ occasion }) => occasion.time < entry.time);
    // A popped stash brings back a status that an entry wrote, and a wipe or a pull brings HEAD's.
    if (!found || earlier.some((one) => statusIn(one.change.after) === statusIn(found))) continue;
    const left = earlier.at(-1);
    const committed = repository?.head.read(file);
    const starts = [left?.change.after, committed].filter((content) => content !== undefined);
    if (!starts.every((start) => isIllegalMove(view, change, start)) || isInOtherCommit?.(found)) continue;
    const isLeftNewer = !committed || left?.occasion.commit === repository?.commit;
    const status = statusIn(isLeftNewer ? left?.change.after : committed);
    if (status !== undefined) statusesBefore.set(change, status);
  }
  return statusesBefore;
}
