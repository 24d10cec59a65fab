// Decides what one gap's lost values do to the file as it is now: which come back, and which give way to a newer value.
//
// The usual case is a field that git put back to an older value, and that nobody has set since. It comes back. If a
// hand edit, a later commit or a later entry has set the field, that value stays, and the lost one is reported as left
// out. The exception is the status, where the one that is further along wins.

import { isSameValue } from "../base/json/value.ts";
import { hasStatus, placeOf } from "../forge/entities.ts";
import type { StateMachine } from "../forge/transitions.ts";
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
} from "../store/parts.ts";
import type { FileCommits } from "./commits.ts";
import { type Gap, type PartValue, type VanishedValue, withEarlierValues } from "./gaps.ts";

export interface GapInFile {
  file: string;
  gap: Gap;
  /** The gap's values that no commit has kept. */
  lost: readonly VanishedValue[];
  /** The file as it is, with whatever newer gaps have already brought back. */
  current: Parts;
  commits: FileCommits;
  /** The legal moves of this kind of record, if it has a status. It is a function because loading them takes time. */
  machine(): StateMachine | undefined;
  /**
   * Set where the gap is the difference between another worktree's file and this one's.
   * `wasBroughtEarlier` tells whether an earlier recovery has already settled a value of that worktree.
   */
  otherWorktree?: { wasBroughtEarlier(key: string, value: unknown): boolean };
}

/**
 * Why lost values do not come back. With `newer-value`, something else has set the part since. With `other-record`, the
 * file now holds a different record with the same id. With `no-record`, the record is not here.
 */
export type Obstacle = "newer-value" | "other-record" | "no-record";

export interface Restoration {
  /** The file with the restored values. */
  parts: Parts;
  restored: readonly VanishedValue[];
  leftOut: readonly VanishedValue[];
  /** The reason for `leftOut`. It means nothing if that list is empty. */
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

/** Whether a part has ever had this value, up to and including `newest`. */
function hasHad(newest: PartValue | undefined, value: unknown): boolean {
  return [...withEarlierValues(newest)].some((earlier) => isSameValue(earlier.value, value));
}

/**
 * Whether git, and not a hand edit, may have put the value there that took the lost one's place. A reset, a restore or
 * a switch can only leave a value that git has: in HEAD after the gap, in the index, or in HEAD as it was at the write.
 */
function isReplacedByGit({ gap, commits, otherWorktree }: GapInFile, lost: PartValue): boolean {
  // The whole file vanished, so no edit chose another value.
  if (!gap.partsAfter.has(EXISTS)) return true;
  const replacement = gap.partsAfter.get(lost.key);
  const versions = [commits.at(commits.headAfter(gap)), commits.staged(), commits.at(lost.occasion.commit)];
  if (versions.some((parts) => parts?.has(EXISTS) && holds(parts, lost.key, replacement))) return true;
  if (otherWorktree) {
    // The lost value is another worktree's, and `replacement` is ours. Nobody here chose ours if the part is absent, if
    // it is as the other worktree first found it, or if an earlier recovery brought it from there.
    // A part's oldest value is always undefined, so the first real one is second from the end.
    const first = [...withEarlierValues(lost)].at(-2);
    const isAsFirstFound = first?.isSetByEntry === false && isSameValue(first.value, replacement);
    return replacement === undefined || isAsFirstFound || otherWorktree.wasBroughtEarlier(lost.key, replacement);
  }
  // `git gc` may have pruned the commit that the file was taken from. Any value that the part had before then counts.
  const isHeadUnknown = commits.staged() !== undefined && commits.at(commits.headAfter(gap)) === undefined;
  return isHeadUnknown && hasHad(lost.previous, replacement);
}

/**
 * Whether the value that took the lost one's place is older than it. Suppose that an entry changes a title from A to B.
 * After `git reset --hard` the title is A, which is older, so B comes back. If the reset is to a teammate's later
 * commit with the title C, then C is newer, and stays.
 */
function isReplacedByOlder({ gap, commits, otherWorktree }: GapInFile, lost: PartValue): boolean {
  const { key, occasion } = lost;
  const replacement = gap.partsAfter.get(key);
  const committedThen = commits.at(occasion.commit);
  if (!gap.partsAfter.has(EXISTS) || holds(committedThen, key, replacement)) return true;
  if (otherWorktree?.wasBroughtEarlier(key, replacement)) return true;
  if (!committedThen) return hasHad(lost.previous, replacement);
  // A later commit can hold an older value: set B, `git add`, set C, `git commit`, `git restore .` loses C to B.
  const wasUncommittedThen = [...withEarlierValues(lost.previous)].some(
    (earlier) => earlier.occasion.commit === occasion.commit && isSameValue(earlier.value, replacement),
  );
  return (wasUncommittedThen && !otherWorktree) || !commits.isSetByLaterCommit(key, replacement, occasion, gap);
}

/**
 * Whether the lost value is a status that is further along the forward path than the present one. Suppose that a task
 * reaches plan-approved, a reset takes it back to draft, and an agent moves it to planned. Then plan-approved comes
 * back, although planned is newer.
 *
 * It does not if the present status is itself a step back, from the status after the gap or from the one that was
 * committed at the time of the lost write. Someone has then gone back on purpose.
 */
function isFurtherStatus({ gap, current, commits, machine }: GapInFile, lost: PartValue): boolean {
  const status = current.get(STATUS);
  if (lost.key !== STATUS || typeof lost.value !== "string" || typeof status !== "string") return false;
  const isPastCurrent = (other: unknown): boolean =>
    typeof other === "string" && other !== status && machine()?.isPast(other, status) === true;
  const startingPoints = [gap.partsAfter.get(STATUS), commits.at(lost.occasion.commit)?.get(STATUS)];
  return isPastCurrent(lost.value) && !startingPoints.some(isPastCurrent);
}

/**
 * Whether the file now holds another record with the same id, which must not be given this one's values. For example,
 * T5 is created, `git clean` removes it, and an agent creates an unrelated task under the free id T5.
 */
function isAnotherRecord({ file, gap, current, commits }: GapInFile): boolean {
  const hasVanished = !gap.partsAfter.has(EXISTS);
  const creation = gap.values.get(EXISTS);
  const wasNew = creation?.isSetByEntry === true && !commits.at(creation.occasion.commit)?.has(EXISTS);
  // A file that is still there can be another record only if this one was never committed, as when a pull brings a T5.
  const mayBeAnother = hasVanished || (wasNew && !commits.hasKept(creation, gap));
  if (!mayBeAnother) return false;
  // A record with a status is recognised by its title. Any other, such as an event, counts as another if it had vanished.
  if (!hasStatus(placeOf(file)?.kind)) return hasVanished;
  return !hasHad(gap.values.get(TITLE), current.get(TITLE));
}

/**
 * The keys of the restored parts. For an id, the key of its list's order is added, so that the id returns to its old
 * place. That is not done if the list has been put in another order since the gap.
 */
function withOrderOfLists({ gap, current }: GapInFile, restored: readonly PartValue[]): Set<string> {
  const keys = new Set(restored.map(({ key }) => key));
  for (const part of [...keys].map(partOf)) {
    if (part.kind !== "id") continue;
    const key = orderKey(part.field);
    const ids = (current.get(key) ?? []) as unknown[];
    if (isSameValue(ids, inOrder(ids, (gap.partsAfter.get(key) ?? []) as unknown[]))) keys.add(key);
  }
  return keys;
}

/** The record existed before the gap, and exists now. Each of its lost values is judged by itself. */
function restoreFields(gapInFile: GapInFile): Restoration {
  const { gap, current, otherWorktree } = gapInFile;
  const lost = gapInFile.lost.filter(({ key, value }) => !holds(current, key, value));
  if (isAnotherRecord(gapInFile)) return leaveAll(gapInFile, lost, "other-record");
  const replacedByGit = lost.filter((value) => isReplacedByGit(gapInFile, value));
  // If git can have replaced none of the values, someone edited the file by hand. That is no loss, and is not reported.
  if (replacedByGit.length === 0 && !otherWorktree) return leaveAll(gapInFile, [], "newer-value");
  const restored = lost.filter((value) => {
    const isUntouchedSince = !value.isSetAgainLater && holds(current, value.key, gap.partsAfter.get(value.key));
    const isWiped = replacedByGit.includes(value) && isReplacedByOlder(gapInFile, value);
    return (isUntouchedSince && isWiped) || isFurtherStatus(gapInFile, value);
  });
  return {
    parts: withPartsOf(current, gap.partsBefore, withOrderOfLists(gapInFile, restored)),
    restored,
    leftOut: lost.filter((value) => !restored.includes(value)),
    obstacle: "newer-value",
  };
}

/**
 * The record existed before the gap, and is gone now. If its existence is lost too, it comes back whole. Otherwise it
 * is missing for a reason, such as a switch to a branch that lacks it, and its lost values have nowhere to go.
 */
function restoreRecord(gapInFile: GapInFile): Restoration {
  const { gap, lost } = gapInFile;
  const creation = lost.find(({ key }) => key === EXISTS);
  if (creation && !creation.isSetAgainLater) return restoreAll(gap.partsBefore, lost);
  return leaveAll(gapInFile, lost, "no-record");
}

/**
 * The record did not exist before the gap. If an entry had deleted it and, say, `git restore` brought it back, then the
 * deletion is the lost work. It is made again only if the record has no value that it did not have before, and has not
 * changed since it came back.
 */
function deleteAgain(gapInFile: GapInFile): Restoration {
  const { gap, lost, current, commits } = gapInFile;
  const deletion = lost.find(({ key, isSetByEntry }) => key === EXISTS && isSetByEntry);
  if (!deletion || !current.has(EXISTS)) return leaveAll(gapInFile, [], "newer-value");
  const committedThen = commits.at(deletion.occasion.commit);
  const hasOnlyOldValues = [...current].every(
    ([key, value]) => hasHad(gap.values.get(key), value) || holds(committedThen, key, value),
  );
  const isUntouchedSince = !deletion.isSetAgainLater && changedKeys(current, gap.partsAfter).length === 0;
  if (hasOnlyOldValues && isUntouchedSince) return restoreAll(new Map(), lost);
  return leaveAll(gapInFile, [deletion], "newer-value");
}

/** A progress log gets its lost lines back among the lines that it has now. */
function restoreLines({ gap, lost, current }: GapInFile): Restoration {
  const restored = lost.filter(({ key, value, isSetAgainLater }) => !isSetAgainLater && !holds(current, key, value));
  return restoreAll(withLinesOf(current, gap.partsBefore, new Set(restored.map(({ key }) => key))), restored);
}

export function restoreGap(gapInFile: GapInFile): Restoration {
  const { file, gap, current } = gapInFile;
  if (isLog(file)) return restoreLines(gapInFile);
  if (!gap.partsBefore.has(EXISTS)) return deleteAgain(gapInFile);
  return current.has(EXISTS) ? restoreFields(gapInFile) : restoreRecord(gapInFile);
}
