// Finds the changes in the history that went against a rule, and whose effect the record still has. Such a change is
// called an overruling here. It was either forced, or it is an outside edit that a later write has built on.

import { isSameValue } from "../base/json/value.ts";
import { showName } from "../base/text/escape.ts";
import { listed } from "../base/text/phrases.ts";
import type { StateMachine } from "../forge/transitions.ts";
import { changeJson, subjectOfFile } from "../report/changes.ts";
import { changedKeys, partsOf } from "../store/parts.ts";
import { readPresent } from "../timeline/store-files.ts";
import {
  type Activity,
  isOriginalWork,
  isStanding,
  moveBetween,
  type RecordChange,
  type StatusMove,
  statusIn,
} from "./activity.ts";
import type { CurrentCopy } from "./current-copy.ts";
import { moveCommand, moveText } from "./moves.ts";
import type { Need } from "./need.ts";
import type { OverwrittenEdits } from "./outside.ts";
import { inWorktree, isLive, type LiveWorktree } from "./worktrees.ts";

const FIELDS_NAMED = 3;

interface Overruling {
  kind: "forced" | "outside";
  /** The forced change, or the write that built on the outside edit. */
  change: RecordChange;
  /** Undefined where the status stayed, as when a forced write dropped summaries. */
  move: StatusMove | undefined;
}

/** All that is known of one record. */
interface RecordHistory {
  /** Its recent changes in every worktree, oldest first. */
  changes: readonly RecordChange[];
  overwrittenEdits: OverwrittenEdits;
  machine: StateMachine | undefined;
  currentCopy: CurrentCopy;
}

function moveOf({ before, after }: RecordChange): StatusMove | undefined {
  return moveBetween(statusIn(before), statusIn(after));
}

/** The record's overrulings, oldest first. A move is dropped once the record returns to the status that it left. */
function unreversedOverrulings({ changes, overwrittenEdits, machine }: RecordHistory): Overruling[] {
  let overrulings: Overruling[] = [];
  for (const change of changes) {
    const edit = overwrittenEdits.get(change);
    if (edit) overrulings.push({ kind: "outside", change, move: edit });
    if (!isStanding(change)) continue;

    const move = moveOf(change);
    const reversedIndex = move ? overrulings.findIndex((earlier) => earlier.move?.from === move.to) : -1;
    const isReversal = reversedIndex >= 0;
    // The moves that came after a reversed one are taken back with it.
    if (isReversal) overrulings = overrulings.filter((other, index) => index < reversedIndex || !other.move);
    // A person who forces a record back, or out of a dead end, is following the advice of status.
    const isRepair = isReversal || (move !== undefined && machine?.isDeadEnd(move.from));
    const isByPerson = change.entry.agent === undefined && change.entry.session === undefined;
    if (change.isForced && !(isByPerson && isRepair)) overrulings.push({ kind: "forced", change, move });
  }
  return overrulings;
}

/** The changes after this one that bear on the worktree's copy of the record. */
function changesAfter(change: RecordChange, worktree: LiveWorktree, { changes }: RecordHistory): RecordChange[] {
  const later = changes.slice(changes.indexOf(change) + 1);
  return later.filter(({ entry }) => entry.madeIn === worktree || entry.madeIn === change.entry.madeIn);
}

/**
 * Whether the record came to its status by way of the overruling's move: each later move must start where the one
 * before it ended. After a wipe, a switch or a pull they do not join up, and to move the record back would then
 * discard work that owes nothing to the overruling.
 */
function leadsTo(
  status: string,
  { kind, change, move }: Overruling,
  later: readonly RecordChange[],
  { overwrittenEdits }: RecordHistory,
): boolean {
  const workMoveOf = (one: RecordChange): StatusMove | undefined => (isOriginalWork(one) ? moveOf(one) : undefined);
  const laterMoves = later.flatMap((one) => [overwrittenEdits.get(one), workMoveOf(one)]);
  // The write that built on an edit came after that edit, and may have moved the record too.
  if (kind === "outside") laterMoves.unshift(workMoveOf(change));
  let reached = move?.to;
  for (const { from, to } of laterMoves.filter((one) => one !== undefined)) {
    if (from !== reached) return false;
    reached = to;
  }
  return reached === status;
}

function keysOf({ file, before, after }: RecordChange): string[] {
  return changedKeys(partsOf(file, before), partsOf(file, after));
}

/** Whether the file still holds the change, and no later entry is in the way of its undo. */
function canBeUndone(change: RecordChange, later: readonly RecordChange[], onDisk: Buffer | undefined): boolean {
  const written = partsOf(change.file, change.after);
  const current = partsOf(change.file, onDisk);
  const changedLater = new Set(later.filter(isStanding).flatMap(keysOf));
  return keysOf(change).every((key) => !changedLater.has(key) && isSameValue(written.get(key), current.get(key)));
}

function describe({ kind, change, move }: Overruling, machine: StateMachine | undefined): string {
  const subject = subjectOfFile(change.file) + inWorktree(change.entry.madeIn);
  if (move) return `${subject} was ${kind === "forced" ? "forced" : "edited"} ${moveText(machine, move)}`;
  const fields = changeJson(change).fields.map(({ field }) => showName(field));
  return `${subject} had a forced write of ${listed(fields, FIELDS_NAMED)}`;
}

/** Undefined where the files no longer hold the change, as after a wipe or on another branch. */
function needOf(overruling: Overruling, history: RecordHistory): Need | undefined {
  const { kind, change, move } = overruling;
  const { file, record, entry } = change;
  const { machine, currentCopy } = history;
  // Only an undo takes back a write that moved no status, and only the entry's own worktree can undo it.
  const worktree = !move && isLive(entry.madeIn) ? entry.madeIn : currentCopy(change);
  const onDisk = readPresent(worktree.view.project.store, file);
  const later = changesAfter(change, worktree, history);
  const author = kind === "forced" ? entry : undefined;
  const need = { kind, files: [file], worktree, time: entry.time, problem: describe(overruling, machine), author };

  // An undo of a batch would take back its other records too, so a move in a batch is taken back by another move.
  const isMoveInBatch = move !== undefined && entry.changes.length > 1;
  const suitsUndo = kind === "forced" && worktree === entry.madeIn && !isMoveInBatch;
  if (suitsUndo && canBeUndone(change, later, onDisk))
    return { ...need, action: "Take it back", command: `store-guard undo ${entry.id}` };

  const moveBack = moveBetween(statusIn(onDisk), move?.from);
  if (!moveBack || !leadsTo(moveBack.from, overruling, later, history)) return undefined;
  return { ...need, action: "Move it back", command: moveCommand(machine, record, moveBack) };
}

/** Taking back a record's first move takes back the later ones too, so only the first is listed. */
function needsOfRecord(history: RecordHistory): Need[] {
  const needs: Need[] = [];
  let isMoveListed = false;
  for (const overruling of unreversedOverrulings(history)) {
    if (overruling.move && isMoveListed) continue;
    const need = needOf(overruling, history);
    if (!need) continue;
    needs.push(need);
    if (overruling.move) isMoveListed = true;
  }
  return needs;
}

export function overruledNeeds(
  own: LiveWorktree,
  { changesByFile }: Activity,
  overwrittenEdits: OverwrittenEdits,
  currentCopy: CurrentCopy,
): Need[] {
  return [...changesByFile.values()].flatMap((changes) => {
    const suspect = changes.find((change) => change.isForced || overwrittenEdits.has(change));
    if (!suspect) return [];
    return needsOfRecord({ changes, overwrittenEdits, machine: own.view.machine(suspect.record.entity), currentCopy });
  });
}
