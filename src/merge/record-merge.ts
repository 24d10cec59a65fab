// Merges two branches' versions of a record by field. The merge driver writes the result. The checks of commits work
// it out again, to see what a merge commit changed beyond merging.

import { fieldChanges, isSameValue, type JsonObject, type JsonPath, patched, valueAt } from "../base/json.ts";
import { listed, quote } from "../base/text.ts";
import { type Change, targetAt } from "../check/change.ts";
import { judgeChange, newAmong, type Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { hasStatus, type Kind, type Place } from "../forge/entities.ts";
import type { StateMachine } from "../forge/transitions.ts";
import { placeInGit } from "../git/checkout.ts";
import { readDiffsIfAny, withContentsOf } from "../git/diffs.ts";
import { fieldName } from "../schema/explain.ts";
import { areCreatedAlike, hasSameId, hasSameLabel, isReplacement } from "../store/identity.ts";
import {
  disagreeOnOrder,
  idsOf,
  isIdList,
  mergeIdLists,
  mergeIdsInOurOrder,
  mergeRecords,
  type Resolver,
  type Sides,
} from "../store/merge.ts";
import { NOT_KNOWN, soundRecord } from "../store/source.ts";
import type { Side } from "./text-merge.ts";

/** What one commit did to the file. */
interface PastEdit {
  /** Undefined where the commit created the file. */
  before: JsonObject | undefined;
  after: JsonObject;
}

/**
 * What the commits on every branch did to the file, without deletions and versions that are no sound record. Outside
 * a repository there are no edits.
 */
function pastEdits(store: string, file: string): PastEdit[] {
  // A rebase that began on a detached HEAD has its commits under ORIG_HEAD alone.
  const revisions = ["--ignore-missing", "--all", "ORIG_HEAD", "--full-history"];
  const { top, repoPath } = placeInGit(store, file);
  const diffs = readDiffsIfAny(top, ["log", ...revisions, "-c", "--format="], repoPath);
  return withContentsOf(top, diffs).flatMap(({ oldBlobs, ...contents }) => {
    const [before, after] = [contents.before, contents.after].map(soundRecord);
    const isCreation = oldBlobs.every((id) => id === undefined);
    return after && (before || isCreation) ? [{ before, after }] : [];
  });
}

/** What is known about the file, apart from its versions. */
interface FileFacts {
  kind: Kind;
  machine: StateMachine | undefined;
  /** The file's edits in git's history. Asking git is slow, so this is called only where the versions leave a doubt. */
  past(): readonly PastEdit[];
}

export type MergeConflict =
  /** The two sides are one record, and disagree on some fields or break a rule together. */
  | { code: "fields" | "new-fault"; detail: string }
  /** Both sides created the file, as different records. */
  | { code: "two-records"; detail: string }
  /** Each side deleted the record and created another with a different id, and git took both for renames of it. */
  | { code: "two-successors"; detail: string }
  /** One side changed the base's record, and the side named in `by` holds another record. */
  | { code: "replaced"; detail: string; by: Side };

export interface BranchMerge {
  /** Both records hold every change that merged, and their own side of each conflict. Without one they are equal. */
  ours: JsonObject;
  theirs: JsonObject;
  /** Why the two conflict, if they do. */
  conflict?: MergeConflict;
}

/** A field that a person must decide, with the value that each side of the markers shows. */
interface FieldChoice {
  path: JsonPath;
  ours: unknown;
  theirs: unknown;
}

const FIELDS_NAMED = 10;

/** Whether the two sides are different records, so that nothing of them was merged. */
export function holdsTwoRecords({ conflict }: BranchMerge): boolean {
  return conflict !== undefined && conflict.code !== "fields" && conflict.code !== "new-fault";
}

/**
 * Resolves two statuses on one forward path to the further of them. If only one side has gone back from the base's
 * status, as after a failed review, the result is a conflict, because taking the further status would hide that
 * setback.
 */
function furtherStatus(
  { base, ours, theirs }: Sides,
  machine: StateMachine | undefined,
): { value: unknown } | undefined {
  if (!machine || typeof ours !== "string" || typeof theirs !== "string") return undefined;
  const wentBack = (status: string): boolean => typeof base === "string" && machine.isPast(base, status);
  if (wentBack(ours) !== wentBack(theirs)) return undefined;
  if (machine.isPast(ours, theirs)) return { value: ours };
  return machine.isPast(theirs, ours) ? { value: theirs } : undefined;
}

/** The faults that a record has on its own, whatever the rest of the store holds. */
export function faultsOf(file: string, place: Place, record: JsonObject, view: ProjectView): Problem[] {
  const change: Change = { ...targetAt(file, place, NOT_KNOWN), action: "inspect", after: record };
  return judgeChange(change, view, ["schema", "record-id"]).blocks;
}

/** A fault of a merged record that neither of the sides has. */
export function newFault(
  file: string,
  place: Place,
  merged: JsonObject,
  sides: readonly JsonObject[],
  view: ProjectView,
): Problem | undefined {
  const faultsIn = (record: JsonObject): Problem[] => faultsOf(file, place, record, view);
  return newAmong(faultsIn(merged), () => sides.flatMap(faultsIn))[0];
}

function isOrderConflict(path: JsonPath, { base, ours, theirs }: Sides): boolean {
  return isIdList(path, base, ours, theirs) && disagreeOnOrder(idsOf(base), idsOf(ours), idsOf(theirs));
}

/** Where only the order of a list is in conflict, both of its sides get all additions and removals. */
function choiceAt(path: JsonPath, records: Sides): FieldChoice {
  const base = valueAt(records.base, path);
  const ours = valueAt(records.ours, path);
  const theirs = valueAt(records.theirs, path);
  if (!isOrderConflict(path, { base, ours, theirs })) return { path, ours, theirs };
  const inOrderOf = (one: unknown, other: unknown): unknown[] =>
    mergeIdsInOurOrder(idsOf(base), idsOf(one), idsOf(other)).map((id) => JSON.parse(id));
  return { path, ours: inOrderOf(ours, theirs), theirs: inOrderOf(theirs, ours) };
}

/**
 * Without a base, whatever only one side has looks like an addition, although the other side may have removed it. So
 * if git's history shows a commit that removed a field, dropped an id from it or moved the status back, and the sides
 * differ in that field, a person must decide it.
 */
function choicesWithoutBase({ past, machine }: FileFacts, ours: JsonObject, theirs: JsonObject): FieldChoice[] {
  const changes = past().flatMap((edit) => (edit.before ? fieldChanges(edit.before, edit.after) : []));
  const reductions = changes.filter(({ path, before, after }) => {
    if (path.join() === "status") return machine?.isPast(String(before), String(after));
    return after === undefined || idsOf(before).some((id) => !idsOf(after).includes(id));
  });
  return reductions
    .map(({ path }) => ({ path, ours: valueAt(ours, path), theirs: valueAt(theirs, path) }))
    .filter((choice) => !isSameValue(choice.ours, choice.theirs));
}

function mergeFields(
  facts: FileFacts,
  base: JsonObject | undefined,
  ours: JsonObject,
  theirs: JsonObject,
): BranchMerge {
  const resolve: Resolver = (path, sides) => {
    if (path.join() === "status") return furtherStatus(sides, facts.machine);
    return isOrderConflict(path, sides) ? undefined : mergeIdLists(path, sides);
  };
  const { record, conflicts } = mergeRecords(base ?? {}, ours, theirs, resolve);
  const choices = conflicts.map((path) => choiceAt(path, { base, ours, theirs }));
  if (!base) choices.push(...choicesWithoutBase(facts, ours, theirs));
  if (choices.length === 0) return { ours: record, theirs: record };
  const choosing = (side: Side): JsonObject => {
    const patch = choices.map((choice) => ({ path: choice.path, value: choice[side] }));
    return patched(record, patch);
  };
  const names = new Set(choices.map(({ path }) => fieldName(path)));
  return {
    ours: choosing("ours"),
    theirs: choosing("theirs"),
    conflict: { code: "fields", detail: listed([...names], FIELDS_NAMED) },
  };
}

/** A side with a new label may also be another record if git's history shows the file being created as two. */
function mayBeAnotherRecord({ kind, machine, past }: FileFacts, base: JsonObject, side: JsonObject): boolean {
  if (!hasSameId(kind, base, side) || isReplacement(kind, base, side, machine)) return true;
  if (hasSameLabel(kind, base, side)) return false;
  const [first, ...others] = past().flatMap(({ before, after }) => (before ? [] : [after]));
  return first !== undefined && others.some((created) => !hasSameLabel(kind, first, created));
}

/** Merges the sides by field if they are the same record. Otherwise the conflict says in what way they are not. */
function mergeVersions(
  facts: FileFacts,
  base: JsonObject | undefined,
  ours: JsonObject,
  theirs: JsonObject,
): BranchMerge {
  const { kind } = facts;
  const detail = [ours, theirs].map((side) => quote(side.title ?? side.action ?? side.eventId)).join(" and ");
  if (base) {
    const isOneSideUnchanged = isSameValue(base, ours) || isSameValue(base, theirs);
    const isOursAnother = !isOneSideUnchanged && mayBeAnotherRecord(facts, base, ours);
    const isTheirsAnother = !isOneSideUnchanged && mayBeAnotherRecord(facts, base, theirs);
    if (!isOursAnother && !isTheirsAnother) return mergeFields(facts, base, ours, theirs);
    if (isOursAnother !== isTheirsAnother)
      return { ours, theirs, conflict: { code: "replaced", detail, by: isOursAnother ? "ours" : "theirs" } };
    if (!hasSameId(kind, ours, theirs)) return { ours, theirs, conflict: { code: "two-successors", detail } };
  }
  // Either there is no base, or both sides may have replaced its record. In both cases the sides are merged as if
  // each had created the file.
  const twoRecords: BranchMerge = { ours, theirs, conflict: { code: "two-records", detail } };
  if (!areCreatedAlike(kind, ours, theirs)) return twoRecords;
  const editsOfBase = base ? [ours, theirs].map((after) => ({ before: base, after })) : [];
  const merge = mergeFields({ ...facts, past: () => [...facts.past(), ...editsOfBase] }, undefined, ours, theirs);
  // An event is written once and not updated, so two that disagree on a field are two different events.
  const isWrittenOnce = kind === "event" || kind === "event-sidecar";
  return merge.conflict && isWrittenOnce ? twoRecords : merge;
}

/** `base` is undefined where both branches created the file. `readPast` is called at most once. */
export function mergeBranches(
  file: string,
  place: Place,
  base: JsonObject | undefined,
  ours: JsonObject,
  theirs: JsonObject,
  view: ProjectView,
  readPast: () => readonly PastEdit[] = () => pastEdits(view.project.store, file),
): BranchMerge {
  const { kind } = place;
  let edits: readonly PastEdit[] | undefined;
  const past = (): readonly PastEdit[] => {
    edits ??= readPast();
    return edits;
  };
  const machine = hasStatus(kind) ? view.machine(kind) : undefined;
  const merge = mergeVersions({ kind, machine, past }, base, ours, theirs);
  const fault = merge.conflict ? undefined : newFault(file, place, merge.ours, [ours, theirs], view);
  return fault ? { ours, theirs, conflict: { code: "new-fault", detail: fault.reason } } : merge;
}
