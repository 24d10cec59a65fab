// Decides what one gap's lost values do to the file as it is now: which come back, and which yield to a newer value.

import { isSameValue } from "../base/json/value.ts";
import { isTracked, placeOf } from "../forge/entities.ts";
import type { StateMachine } from "../forge/transitions.ts";
import type { FileCommits } from "./commits.ts";
import { type Gap, type Value, type VanishedValue, withEarlierValues } from "./gaps.ts";
import {
  changedKeys,
  EXISTS,
  inOrder,
  isLog,
  orderKey,
  type Parts,
  partOf,
  STATUS,
  TITLE,
  withLinesOf,
  withPartsOf,
} from "./parts.ts";

export interface GapInFile {
  file: string;
  gap: Gap;
  /** The gap's values that no commit has kept. */
  lost: readonly VanishedValue[];
  /** The file as it is, with whatever newer gaps have already brought back. */
  current: Parts;
  commits: FileCommits;
  machine(): StateMachine | undefined;
  /** Set where the gap lies between another worktree's file and this one's. */
  otherWorktree?: { wasBroughtEarlier(key: string, value: unknown): boolean };
}

/** Why lost values do not come back. */
export type Obstacle = "newer-value" | "other-record" | "no-record";

export interface Restoration {
  parts: Parts;
  restored: readonly VanishedValue[];
  leftOut: readonly VanishedValue[];
  obstacle: Obstacle;
}

function leaveAll({ current }: GapInFile, leftOut: readonly VanishedValue[], obstacle: Obstacle): Restoration {
  return { parts: current, restored: [], leftOut, obstacle };
}

function restoreAll(parts: Parts, restored: readonly VanishedValue[]): Restoration {
  return { parts, restored, leftOut: [], obstacle: "newer-value" };
}

function holds(parts: Parts | undefined, key: string, value: unknown): boolean {
  return parts !== undefined && isSameValue(parts.get(key), value);
}

function hasHad(newest: Value | undefined, value: unknown): boolean {
  return [...withEarlierValues(newest)].some((earlier) => isSameValue(earlier.value, value));
}

/** Whether git, and not an edit by hand, may have put the value there that took the lost one's place. */
function isReplacedByGit({ gap, commits, otherWorktree }: GapInFile, lost: Value): boolean {
  if (!gap.found.has(EXISTS)) return true;
  const found = gap.found.get(lost.key);
  const versions = [commits.at(commits.headAfter(gap)), commits.staged(), commits.at(lost.occasion.commit)];
  if (versions.some((parts) => parts?.has(EXISTS) && holds(parts, lost.key, found))) return true;
  if (otherWorktree) {
    const first = [...withEarlierValues(lost)].findLast(({ isWritten }) => !isWritten);
    return isSameValue(first?.value, found) || otherWorktree.wasBroughtEarlier(lost.key, found);
  }
  // git may have pruned the commit that it took the file from.
  const isHeadUnknown = commits.staged() !== undefined && commits.at(commits.headAfter(gap)) === undefined;
  return isHeadUnknown && hasHad(lost.previous, found);
}

/** Whether the value that took the lost one's place is from before it. */
function isReplacedByOlder({ gap, commits, otherWorktree }: GapInFile, lost: Value): boolean {
  const { key, occasion } = lost;
  const found = gap.found.get(key);
  const committedThen = commits.at(occasion.commit);
  if (!gap.found.has(EXISTS) || holds(committedThen, key, found)) return true;
  if (otherWorktree?.wasBroughtEarlier(key, found)) return true;
  if (!committedThen) return hasHad(lost.previous, found);
  // An earlier write may have been staged, and committed only after the lost write.
  const wasUncommittedThen = [...withEarlierValues(lost.previous)].some(
    (earlier) => earlier.occasion.commit === occasion.commit && isSameValue(earlier.value, found),
  );
  return (wasUncommittedThen && !otherWorktree) || !commits.isSetByLaterCommit(key, found, occasion, gap);
}

/** Of two statuses on one forward path the further wins, unless someone has deliberately gone back since. */
function isFurtherStatus({ gap, current, commits, machine }: GapInFile, lost: Value): boolean {
  const status = current.get(STATUS);
  if (lost.key !== STATUS || typeof lost.value !== "string" || typeof status !== "string") return false;
  const isPastCurrent = (other: unknown): boolean =>
    typeof other === "string" && other !== status && machine()?.isPast(other, status) === true;
  const startingPoints = [gap.found.get(STATUS), commits.at(lost.occasion.commit)?.get(STATUS)];
  return isPastCurrent(lost.value) && !startingPoints.some(isPastCurrent);
}

/** Whether the file now holds another record with the same id, which must not be given this one's values. */
function isAnotherRecord({ file, gap, current, commits }: GapInFile): boolean {
  const creation = gap.values.get(EXISTS);
  const wasNew = creation?.isWritten === true && !commits.at(creation.occasion.commit)?.has(EXISTS);
  if (gap.found.has(EXISTS) && !(wasNew && creation && !commits.hasKept(creation, gap))) return false;
  if (!isTracked(placeOf(file)?.kind)) return !gap.found.has(EXISTS);
  return !hasHad(gap.values.get(TITLE), current.get(TITLE));
}

/** Ids that come back bring their list's order with them, unless the list has been put in another order since. */
function withOrderOfLists({ gap, current }: GapInFile, restored: readonly Value[]): Set<string> {
  const keys = new Set(restored.map(({ key }) => key));
  for (const part of [...keys].map(partOf)) {
    if (part.kind !== "id") continue;
    const key = orderKey(part.field);
    const ids = (current.get(key) ?? []) as unknown[];
    if (isSameValue(ids, inOrder(ids, (gap.found.get(key) ?? []) as unknown[]))) keys.add(key);
  }
  return keys;
}

function restoreFields(gapInFile: GapInFile): Restoration {
  const { gap, current, otherWorktree } = gapInFile;
  const lost = gapInFile.lost.filter(({ key, value }) => !holds(current, key, value));
  if (isAnotherRecord(gapInFile)) return leaveAll(gapInFile, lost, "other-record");
  const replacedByGit = lost.filter((value) => isReplacedByGit(gapInFile, value));
  // Where git replaced none of the values, someone edited the file by hand, and that is no loss.
  if (replacedByGit.length === 0 && !otherWorktree) return leaveAll(gapInFile, [], "newer-value");
  const restored = lost.filter((value) => {
    const isUntouchedSince = !value.isSetAgain && holds(current, value.key, gap.found.get(value.key));
    const isWiped = replacedByGit.includes(value) && isReplacedByOlder(gapInFile, value);
    return (isUntouchedSince && isWiped) || isFurtherStatus(gapInFile, value);
  });
  return {
    parts: withPartsOf(current, gap.left, withOrderOfLists(gapInFile, restored)),
    restored,
    leftOut: lost.filter((value) => !restored.includes(value)),
    obstacle: "newer-value",
  };
}

/** The record is gone. It comes back whole if its creation is lost, and otherwise a commit or a branch lacks it. */
function restoreRecord(gapInFile: GapInFile): Restoration {
  const { gap, lost } = gapInFile;
  const creation = lost.find(({ key }) => key === EXISTS);
  if (creation && !creation.isSetAgain) return restoreAll(gap.left, lost);
  return leaveAll(gapInFile, lost, "no-record");
}

/** A deletion is made again only where the record has nothing that it did not have before it was deleted. */
function deleteAgain(gapInFile: GapInFile): Restoration {
  const { gap, lost, current, commits } = gapInFile;
  const deletion = lost.find(({ key, isWritten }) => key === EXISTS && isWritten);
  if (!deletion || !current.has(EXISTS)) return leaveAll(gapInFile, [], "newer-value");
  const committedThen = commits.at(deletion.occasion.commit);
  const hasOnlyOldValues = [...current].every(
    ([key, value]) => hasHad(gap.values.get(key), value) || holds(committedThen, key, value),
  );
  const isUntouchedSince = !deletion.isSetAgain && changedKeys(current, gap.found).length === 0;
  if (hasOnlyOldValues && isUntouchedSince) return restoreAll(new Map(), lost);
  return leaveAll(gapInFile, [deletion], "newer-value");
}

function restoreLines({ gap, lost, current }: GapInFile): Restoration {
  const restored = lost.filter(({ key, value, isSetAgain }) => !isSetAgain && !holds(current, key, value));
  return restoreAll(withLinesOf(current, gap.left, new Set(restored.map(({ key }) => key))), restored);
}

export function restoreGap(gapInFile: GapInFile): Restoration {
  const { file, gap, current } = gapInFile;
  if (isLog(file)) return restoreLines(gapInFile);
  if (!gap.left.has(EXISTS)) return deleteAgain(gapInFile);
  return current.has(EXISTS) ? restoreFields(gapInFile) : restoreRecord(gapInFile);
}
