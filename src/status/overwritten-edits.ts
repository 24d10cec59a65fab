// Finds the outside edits that moved a status illegally, and that a guarded write has since built on.
// The file is then just as its newest entry left it. The edit shows only in the content that the write found, which
// differs both from what the entry before it left and from what HEAD has.

import type { ProjectView } from "../check/project-view.ts";
import type { StoreRepository } from "../lost/store-repository.ts";
import { rulesBrokenBy } from "../undo/broken-rules.ts";
import { otherCommitsTest, readEntriesOf } from "../undo/outside-edits.ts";
import { type Activity, moveBetween, type RecordChange, type StatusMove, statusIn } from "./activity.ts";
import type { LiveWorktree } from "./worktrees.ts";

/** For each write that built on such an edit, the move that the edit made. */
export type OverwrittenEdits = ReadonlyMap<RecordChange, StatusMove>;

/** Whether Forge's table forbids the move from `start` to what the write found. */
function isIllegalMove(view: ProjectView, { file, before: found }: RecordChange, start: Buffer): boolean {
  if (statusIn(start) === statusIn(found)) return false;
  return rulesBrokenBy({ file, before: start, after: found }, view).some(({ rule }) => rule === "transition");
}

export function findOverwrittenEdits(
  worktree: LiveWorktree,
  repository: StoreRepository | undefined,
  { changesByFile }: Activity,
): OverwrittenEdits {
  const { view } = worktree;
  const edits = new Map<RecordChange, StatusMove>();
  const changesHere = [...changesByFile.values()]
    .flat()
    .filter(({ entry, before }) => entry.madeIn === worktree && before);
  // A write from before the last commit is left out. The checks of commits have judged the edit that it built on.
  const uncommitted = changesHere.filter(
    ({ file, entry }) => entry.commit === repository?.commit || !repository?.head.entries.has(file),
  );
  if (uncommitted.length === 0 || repository?.isMerging) return edits;

  const files = new Set(uncommitted.map(({ file }) => file));
  const entriesByFile = readEntriesOf(view, files);
  const isInOtherCommit = repository && otherCommitsTest(repository);
  repository?.head.fetch(files);
  for (const change of uncommitted) {
    const { file, entry, before: found } = change;
    const earlier = (entriesByFile.get(file) ?? []).filter(({ occasion }) => occasion.time < entry.time);
    // A status that an earlier entry wrote is no sign of an edit, since a popped stash brings such a status back.
    if (!found || earlier.some((one) => statusIn(one.change.after) === statusIn(found))) continue;
    const previous = earlier.at(-1);
    const committed = repository?.head.read(file);
    const possibleStarts = [previous?.change.after, committed].filter((content) => content !== undefined);
    if (!possibleStarts.every((start) => isIllegalMove(view, change, start)) || isInOtherCommit?.(found)) continue;
    const isEntryNewerThanHead = !committed || previous?.occasion.commit === repository?.commit;
    const beforeEdit = isEntryNewerThanHead ? previous?.change.after : committed;
    const move = moveBetween(statusIn(beforeEdit), statusIn(found));
    if (move) edits.set(change, move);
  }
  return edits;
}
