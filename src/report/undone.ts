// Says what happened when the guard rolled back the writes of a batch or a tool that failed or was blocked.

import { counted, listed } from "../base/text/message.ts";

export interface Undone {
  /** How many files were put back as they had been. */
  restored: number;
  /** The files that were not put back, because someone else had changed them in the meantime. */
  spared: string[];
  /** The entry in the history that keeps the spared files' earlier content. */
  entry?: number;
  /** Whether that entry can be undone, which it can if the other writer changed none of the same fields. */
  isUndoable?: boolean;
}

const FILES_NAMED = 10;

export function describeUndone({ restored, spared }: Undone): string {
  const left = spared.length > 0 ? `; left as someone else changed them since: ${listed(spared, FILES_NAMED)}` : "";
  return `${counted(restored, "file")} restored${left}`;
}

/** Advice on the spared files. It starts with a space, so that it can follow a sentence. It is empty without an entry. */
export function undoAdvice({ entry, isUndoable }: Pick<Undone, "entry" | "isUndoable">): string {
  if (!entry) return "";
  return isUndoable
    ? ` To take back its own changes and keep the others, run: store-guard undo ${entry}`
    : ` What was there before it is in entry ${entry} of store-guard history.`;
}
