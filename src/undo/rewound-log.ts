// Takes one change out of a progress log. Lines that were added after it stay.

import type { FileChange } from "../store/file-change.ts";

const NO_TEXT = Buffer.alloc(0);

interface SplitLog {
  /** The log up to the change, with whatever the change cleared. It is undefined if the change created the log. */
  earlier: Buffer | undefined;
  later: Buffer;
}

/** Returns "not-found" if the log lacks the change's lines, and "restored" if it has the cleared lines again. */
export function splitLogAt(change: FileChange, log: Buffer = NO_TEXT): SplitLog | "not-found" | "restored" {
  const { before, after = NO_TEXT, isAppend } = change;
  const wasCleared = after.length === 0;
  if (wasCleared && before?.length && log.includes(before)) return "restored";
  const start = wasCleared ? 0 : log.lastIndexOf(after);
  if (start < 0) return "not-found";
  const earlier = log.subarray(0, start);
  const later = log.subarray(start + after.length);
  if (isAppend) return { earlier, later };
  return { earlier: before || start > 0 ? Buffer.concat([earlier, before ?? NO_TEXT]) : undefined, later };
}
