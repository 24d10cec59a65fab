// Decides what one wipe's lost values do to the file as it is now: which come back, and which give way.
//
// A value comes back if its part has not been written since, and still holds a value that the lost one had superseded.
// Otherwise it is replaced: the later value stays, and the lost one is shown.

import { isSameValue, valueAt } from "../base/json.ts";
import { areAlike } from "../store/identity.ts";
import { idsOf, isSameOrder } from "../store/merge.ts";
import {
  contentOf,
  EXISTS,
  holds,
  isLog,
  orderKey,
  type Parts,
  partOf,
  partsOf,
  STATUS,
  withLinesOf,
  withPartsOf,
} from "../store/parts.ts";
import { isOriginalWork, type Step, type Taken, type TakenValue } from "../timeline/step.ts";

/** An older loss was probably meant, so `recover` leaves it unless it is given --since. */
export const WEEK_MS = 7 * 86_400_000;

export interface WipeInFile {
  wipe: Step & { taken: Taken };
  /** The wipe's values that are to be judged. None is damage. */
  lost: readonly TakenValue[];
  /** The file as it is, with whatever newer wipes have already brought back. */
  current: Parts;
  /** The steps of the wipe's timeline that came before it. */
  earlierSteps: readonly Step[];
  stepsAfter(value: TakenValue): readonly Step[];
  /** The file in the last commit that HEAD shares with the commit on which the value was written. */
  sharedVersion(value: TakenValue): Parts | undefined;
}

/**
 * Why lost values do not come back. With `newer-value`, something else has set the part since. With `other-record`, the
 * file now holds a different record with the same id. With `no-record`, the record is not here. With `damage`, the
 * rules would have blocked the edit that wrote them.
 */
export type Obstacle = "newer-value" | "other-record" | "no-record" | "damage";

export interface Restoration {
  /** The file with the restored values. */
  parts: Parts;
  restored: readonly TakenValue[];
  leftOut: readonly TakenValue[];
  /** The reason for `leftOut`. It means nothing if that list is empty. */
  obstacle: Obstacle;
}

function leaveAll({ current }: WipeInFile, leftOut: readonly TakenValue[], obstacle: Obstacle): Restoration {
  return { parts: current, restored: [], leftOut, obstacle };
}

function restoreAll(parts: Parts, restored: readonly TakenValue[]): Restoration {
  return { parts, restored, leftOut: [], obstacle: "newer-value" };
}

/** An edit counts only while the file holds its value, since it may have been damage that was repaired. */
function isWrittenAgain({ current, stepsAfter }: WipeInFile, value: TakenValue): boolean {
  const { key } = value;
  const stands = (step: Step): boolean =>
    step.kind === "edit" ? holds(partsOf(step.file, step.after), key, current.get(key)) : isOriginalWork(step);
  return stepsAfter(value).some((step) => step.keys.includes(key) && stands(step));
}

function isReplaced(wipeInFile: WipeInFile, value: TakenValue): boolean {
  const { current, wipe, sharedVersion } = wipeInFile;
  const now = current.get(value.key);
  const isNow = (other: unknown): boolean =>
    partOf(value.key).kind === "order" ? isSameOrder(idsOf(other), idsOf(now)) : isSameValue(other, now);
  if (isWrittenAgain(wipeInFile, value)) return true;
  if (value.superseded.some(isNow) || (!wipe.after && now === undefined)) return false;
  const shared = sharedVersion(value);
  return !shared || !isNow(shared.get(value.key));
}

/** Whether the value is a review's verdict on work that has since been begun again, as a later status shows. */
function isOutdatedVerdict(wipeInFile: WipeInFile, verdict: TakenValue): boolean {
  const { wipe, current } = wipeInFile;
  const part = partOf(verdict.key);
  const isVerdict = ["approved", "revision"].includes(valueAt(verdict.value, ["verdict"]) as string);
  if (part.kind !== "key" || part.field !== "summaries" || !isVerdict) return false;
  const lostStatus = wipe.taken.values.find(({ key, isDamage }) => key === STATUS && !isDamage);
  const unmoved = lostStatus?.superseded ?? [partsOf(wipe.file, wipe.after).get(STATUS)];
  const statusThen = wipe.taken.source.get(STATUS);
  const status = { ...(lostStatus ?? verdict), key: STATUS, superseded: [...unmoved, statusThen] };
  return current.has(STATUS) && isReplaced(wipeInFile, status);
}

/**
 * The keys of the restored parts. For an id, the key of its list's order is added, so that the id returns to its old
 * place. That is not done if the list has been put in another order since the wipe.
 */
function withOrderOfLists({ wipe, current }: WipeInFile, restored: readonly TakenValue[]): Set<string> {
  const keys = new Set(restored.map(({ key }) => key));
  const afterWipe = partsOf(wipe.file, wipe.after);
  for (const part of [...keys].map(partOf)) {
    const key = part.kind === "id" ? orderKey(part.field) : undefined;
    if (key && isSameOrder(idsOf(current.get(key)), idsOf(afterWipe.get(key)))) keys.add(key);
  }
  return keys;
}

/**
 * Whether the file now holds another record with the same id, which must not be given this one's values. For example,
 * T5 is created, `git clean` removes it, and an agent creates an unrelated task under the free id T5.
 */
function isAnotherRecord({ wipe, lost, current, earlierSteps }: WipeInFile): boolean {
  const wasBroughtHere = wipe.taken.values.some((value) => value.key === EXISTS && !lost.includes(value));
  if (wipe.after || wasBroughtHere) return false;
  const now = contentOf(wipe.file, current, []);
  const versions = [wipe.before, ...earlierSteps.map(({ after }) => after)];
  return !versions.some((version) => version && areAlike(wipe.file, version, now));
}

/** The record existed before the wipe, and exists now. Each of its lost values is judged by itself. */
function restoreFields(wipeInFile: WipeInFile): Restoration {
  const { wipe, current } = wipeInFile;
  const lost = wipeInFile.lost.filter(({ key, value }) => !holds(current, key, value));
  if (isAnotherRecord(wipeInFile)) return leaveAll(wipeInFile, lost, "other-record");
  const leftOut = lost.filter((value) => isReplaced(wipeInFile, value) || isOutdatedVerdict(wipeInFile, value));
  // An object comes back with the first of its keys that does. It must not come back empty where they are all left out.
  const fieldOf = ({ key }: TakenValue): unknown => valueAt(partOf(key), ["field"]);
  const wouldBeEmpty = (value: TakenValue): boolean =>
    partOf(value.key).kind === "container" && leftOut.some((other) => fieldOf(other) === fieldOf(value));
  const restored = lost.filter((value) => !leftOut.includes(value) && !wouldBeEmpty(value));
  const parts = withPartsOf(current, wipe.taken.source, withOrderOfLists(wipeInFile, restored));
  return { parts, restored, leftOut, obstacle: "newer-value" };
}

/**
 * The record existed before the wipe, and is gone now. If its existence is lost too, it comes back whole. Otherwise it
 * is missing for a reason, such as a switch to a branch that lacks it, and its lost values have nowhere to go.
 */
function restoreRecord(wipeInFile: WipeInFile): Restoration {
  const { wipe, lost } = wipeInFile;
  const creation = lost.find(({ key }) => key === EXISTS);
  if (creation && !isWrittenAgain(wipeInFile, creation)) return restoreAll(wipe.taken.source, lost);
  return leaveAll(wipeInFile, lost, "no-record");
}

/** The record's deletion is the lost work. It is made again only if the record has no value that is newer. */
function deleteAgain(wipeInFile: WipeInFile): Restoration {
  const { lost, current } = wipeInFile;
  const deletion = lost.find(({ key }) => key === EXISTS);
  if (!deletion || !current.has(EXISTS)) return leaveAll(wipeInFile, [], "newer-value");
  const hasNewerValue = [...current.keys()].some((key) => {
    const value = lost.find((one) => one.key === key) ?? { ...deletion, key, superseded: [] };
    return partOf(key).kind !== "order" && isReplaced(wipeInFile, value);
  });
  const isChanged = hasNewerValue || wipeInFile.stepsAfter(deletion).some(isOriginalWork);
  return isChanged ? leaveAll(wipeInFile, [deletion], "newer-value") : restoreAll(new Map(), lost);
}

/** A progress log gets its lost lines back among the lines that it has now. */
function restoreLines(wipeInFile: WipeInFile): Restoration {
  const { wipe, lost, current } = wipeInFile;
  const restored = lost.filter((line) => !holds(current, line.key, line.value) && !isWrittenAgain(wipeInFile, line));
  return restoreAll(withLinesOf(current, wipe.taken.source, new Set(restored.map(({ key }) => key))), restored);
}

export function restoreWipe(wipeInFile: WipeInFile): Restoration {
  const { wipe, current } = wipeInFile;
  if (isLog(wipe.file)) return restoreLines(wipeInFile);
  if (!wipe.taken.source.has(EXISTS)) return deleteAgain(wipeInFile);
  return current.has(EXISTS) ? restoreFields(wipeInFile) : restoreRecord(wipeInFile);
}
