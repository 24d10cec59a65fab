// Finds the changes in the history that went against a rule and still stand: those that were forced, and the outside
// edits that a later write has built on. A move stands until the record has returned to the status that it had before.

import { isSameValue } from "../base/json/value.ts";
import { showName } from "../base/text/escape.ts";
import { listed } from "../base/text/phrases.ts";
import type { StateMachine } from "../forge/transitions.ts";
import { changedKeys, partsOf } from "../lost/parts.ts";
import { readPresent } from "../lost/store-files.ts";
import { changeJson, subjectOfFile } from "../report/changes.ts";
import { type Activity, isStanding, type RecordChange, type RecordName, recordNameOf, statusIn } from "./activity.ts";
import { moveCommand, moveText } from "./moves.ts";
import type { Need } from "./need.ts";
import { inWorktree, isLive, type LiveWorktree } from "./worktrees.ts";

interface Overruling {
  kind: "forced" | "outside";
  /** The forced change, or the change that found the edit. */
  change: RecordChange;
  /** Undefined where the status stayed, as when a forced write dropped summaries. */
  move: { from: string; to: string } | undefined;
}

function moveOf(from: string | undefined, to: string | undefined): Overruling["move"] {
  return from !== undefined && to !== undefined && from !== to ? { from, to } : undefined;
}

function standingOverrulings(
  changes: readonly RecordChange[],
  statusesBeforeEdits: ReadonlyMap<RecordChange, string>,
  machine: StateMachine | undefined,
): Overruling[] {
  let standing: Overruling[] = [];
  for (const change of changes) {
    const edit = moveOf(statusesBeforeEdits.get(change), statusIn(change.before));
    if (edit) standing.push({ kind: "outside", change, move: edit });
    if (!isStanding(change)) continue;

    const move = moveOf(statusIn(change.before), statusIn(change.after));
    const reversed = move ? standing.findIndex((earlier) => earlier.move?.from === move.to) : -1;
    // The moves that came after a reversed one are taken back with it.
    if (reversed >= 0) standing = standing.filter((other, index) => index < reversed || !other.move);
    // A person who forces a record back, or out of a dead end, is following the advice of status.
    const isRepair = reversed >= 0 || (move !== undefined && machine?.isDeadEnd(move.from));
    const isByPerson = change.entry.agent === undefined && change.entry.session === undefined;
    if (change.isForced && !(isByPerson && isRepair)) standing.push({ kind: "forced", change, move });
  }
  return standing;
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
  if (move) return `${subject} was ${kind === "forced" ? "forced" : "edited"} ${moveText(machine, move.from, move.to)}`;
  const fields = changeJson(change).fields.map(({ field }) => showName(field));
  return `${subject} had a forced write of ${listed(fields, 3)}`;
}

/** Undefined where the files no longer hold the change, as after a wipe or on another branch. */
function needOf(overruling: Overruling, changes: readonly RecordChange[], own: LiveWorktree): Need | undefined {
  const { kind, change, move } = overruling;
  const { file, entry } = change;
  const record = recordNameOf(file) as RecordName;
  const machine = own.view.machine(record.entity);
  // The work of a removed worktree may have come here by a merge or a recovery.
  const worktree = isLive(entry.madeIn) ? entry.madeIn : own;
  const onDisk = readPresent(worktree.view.project.store, file);
  const later = changes
    .slice(changes.indexOf(change) + 1)
    .filter((other) => other.entry.madeIn === worktree || other.entry.madeIn === entry.madeIn);
  const author = kind === "forced" ? entry : undefined;
  const need = { kind, files: [file], worktree, time: entry.time, problem: describe(overruling, machine), author };

  // An undo of a batch would take back its other records too, so a move in one is taken back by itself.
  const isUndoFitting = kind === "forced" && worktree === entry.madeIn && (!move || entry.changes.length === 1);
  if (isUndoFitting && canBeUndone(change, later, onDisk))
    return { ...need, action: "Take it back", command: `store-guard undo ${entry.id}` };

  const status = statusIn(onDisk);
  const isHeld = status === statusIn((later.at(-1) ?? change).after);
  if (!move || status === undefined || status === move.from || !isHeld) return undefined;
  return { ...need, action: "Move it back", command: moveCommand(machine, record, status, move.from) };
}

export function overruledNeeds(
  own: LiveWorktree,
  activity: Activity,
  statusesBeforeEdits: ReadonlyMap<RecordChange, string>,
): Need[] {
  return [...activity.changesByFile].flatMap(([file, changes]) => {
    if (!changes.some((change) => change.isForced || statusesBeforeEdits.has(change))) return [];
    const machine = own.view.machine((recordNameOf(file) as RecordName).entity);
    const standing = standingOverrulings(changes, statusesBeforeEdits, machine);
    // Taking back a record's first move takes back the later ones too, so only the first is listed.
    const firstMove = standing.find(({ move }) => move);
    const listedOnes = standing.filter((overruling) => !overruling.move || overruling === firstMove);
    return listedOnes.flatMap((overruling) => needOf(overruling, changes, own) ?? []);
  });
}
