// The terms of a timeline. A file's timeline is its versions in order, and a step leads from one version to a later one.

import type { Problem } from "../check/judge.ts";
import type { DatedPosition } from "../git/reflog.ts";
import { type HistoryItem, isNewWork } from "../history/items.ts";
import type { Parts } from "../store/parts.ts";
import type { FileChange } from "../store/source.ts";

/**
 * A step is an entry, or it is a gap or a piece of one:
 *
 * - `wipe`: values vanished that no commit of this worktree and no stash holds, or a tracked file did.
 * - `stash`: uncommitted values vanished, and a stash holds them.
 * - `commit`: git brought other values, as by a pull, a switch or a popped stash.
 * - `edit`: an editor or a script changed the file. That may have been committed since.
 * - `found`: the guard first saw the file, and nothing says what it held before.
 */
export type StepKind = "entry" | "wipe" | "stash" | "commit" | "edit" | "found";

export interface Step extends FileChange {
  kind: StepKind;
  /** The parts that the step changed. store/parts.ts says what a part is. */
  keys: readonly string[];
  /** In milliseconds since 1970. A gap is dated as late as possible: at the next entry, or the file's last change. */
  time: number;
  /** For a gap, this is the entry before it, if there is one. */
  entry: HistoryItem | undefined;
  /** For a wipe or a stash, what it took away. */
  taken?: Taken;
  /** The step is what the removal of the worktree does. */
  isRemoval?: boolean;
  /** For an edit, what the guard would have blocked it for. The rules run when this is first called. */
  faults?(): readonly Problem[];
}

export interface Taken {
  /** The values that have not been in the file again since. */
  values: TakenValue[];
  /** The version that they are from, without any damage that it had. */
  source: Parts;
}

export interface TakenValue {
  key: string;
  /** Undefined where the part had been removed. */
  value: unknown;
  /** When the value was written, and where HEAD was then. */
  seen: DatedPosition;
  /** The step that wrote the value. There is none for git's own value in a tracked file that vanished. */
  writer?: Step;
  /** The value comes from an edit that the rules would have blocked, or is a status that was reached from one. */
  isDamage?: boolean;
  /** The older values of the part, which git may have put back. */
  superseded: unknown[];
}

/** A time at which the guard saw the file: for an entry, or today. */
export interface Sighting extends DatedPosition {
  /** The index of HEAD's last move before it. */
  move: number;
  isToday?: boolean;
  /** The file's whole folder is missing today. */
  isFolderGone?: boolean;
}

/** A value that an entry or an edit gave to a part. */
export interface Write {
  value: unknown;
  /** The value that the part had before. */
  replaced: unknown;
  step: Step;
  seen: Sighting;
}

export interface Timeline {
  file: string;
  /** Oldest first. */
  steps: Step[];
  /** What the file holds today. */
  content: Buffer | undefined;
  /** What the worktree's HEAD holds of it. */
  committed: Buffer | undefined;
}

export function isOriginalWork({ kind, entry, file }: Step): boolean {
  return kind === "entry" && !!entry && isNewWork(entry, file);
}
