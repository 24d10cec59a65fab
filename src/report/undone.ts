// Says what a rollback did.
import { counted, listed } from "../base/text/phrases.ts";

export interface Undone {
  restored: number;
  /** Files that someone else has changed since. */
  spared: string[];
  /** The entry in the history that holds what those files were. */
  entry?: number;
  /** The other writer changed no field that the entry did. */
  isUndoable?: boolean;
}

export function describeUndone({ restored, spared }: Undone): string {
  const left = spared.length > 0 ? `; left as someone else changed them since: ${listed(spared, 10)}` : "";
  return `${counted(restored, "file")} restored${left}`;
}

/** A sentence to follow another, or nothing where there is no entry. */
export function undoAdvice({ entry, isUndoable }: Pick<Undone, "entry" | "isUndoable">): string {
  if (!entry) return "";
  return isUndoable
    ? ` To take back its own changes and keep the others, run: store-guard undo ${entry}`
    : ` What was there before it is in entry ${entry} of store-guard history.`;
}
