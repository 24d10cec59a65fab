// Describes what an undo would do. plan.ts works that out, with reverse.ts for entries and outside.ts for the rest.

import type { Undoes } from "../history/format.ts";
import type { HistoryItem } from "../history/items.ts";
import type { FileChange } from "../store/file-change.ts";
import type { ChangePlan } from "../transaction/apply-changes.ts";
import type { Conflict } from "./conflict.ts";

export interface UndoEffects {
  /** Each change leads from what a file holds now to what it will hold. */
  changes: FileChange[];
  /** The changes that cannot be taken back without overwriting a later one. */
  conflicts: Conflict[];
  /** The changes that the files do not hold, as after `git stash`. They are neither taken back nor marked as undone. */
  missing: Conflict[];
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
