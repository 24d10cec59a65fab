// Describes what an undo would do, and what is in its way. plan.ts works that out, with reverse.ts for entries and
// outside.ts for the rest.

import type { JsonPath } from "../base/json.ts";
import type { Undoes } from "../history/format.ts";
import type { HistoryItem } from "../history/items.ts";
import type { FileChange } from "../store/source.ts";
import type { ChangePlan } from "../transaction/apply.ts";

export type LaterEntry = Pick<HistoryItem, "id" | "command">;

export interface Hindrance {
  /**
   * With `changed-again`, taking the change back would overwrite a later one.
   * With `not-held`, the file does not hold the change, as after git stash or on another branch.
   */
  type: "changed-again" | "not-held";
  /** The fields concerned. The list is empty where the whole file is concerned. */
  fields: JsonPath[];
  /** The later entry that explains the obstacle. There is none where the file was changed outside the guard. */
  by?: LaterEntry;
}

export interface UndoConflict extends Hindrance {
  file: string;
  /** The item whose change to the file cannot be taken back. */
  item: HistoryItem;
}

export const NOT_HELD: Hindrance = { type: "not-held", fields: [] };

export interface UndoEffects {
  /** Each change leads from what a file holds now to what it will hold. */
  changes: FileChange[];
  /** The changes that cannot be taken back without overwriting a later one. */
  conflicts: UndoConflict[];
  /** The changes that the files do not hold, as after `git stash`. They are neither taken back nor marked as undone. */
  missing: UndoConflict[];
  /** The items of which at least one file is taken back. The list is empty if the undo only rolled back a killed batch. */
  items: HistoryItem[];
  /** What the undo's own entry records as undone. */
  undoes: Undoes[];
}

export type UndoPlan = ChangePlan &
  UndoEffects & {
    /** Sentences that name the lost work which does not come back. */
    warnings?: string[];
  };
