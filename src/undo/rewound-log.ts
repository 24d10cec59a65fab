// Works out what one progress log holds once some of its changes are taken back. Lines that were added later stay.

import type { FileChange } from "../store/file-change.ts";
import { NOT_HELD, type Obstacle } from "./conflict.ts";
import { RewoundFile } from "./rewound-file.ts";

const NO_TEXT = Buffer.alloc(0);

export class RewoundLog extends RewoundFile {
  /**
   * The lines that were added after the changes taken back so far, and that stay. The last lines of the log come first.
   * They are joined to `content` once, in `result`, because joining them after each change would take quadratic time.
   */
  readonly #laterLines: Buffer[] = [];

  /** Takes out what the change added to the log, and puts back what it cleared. */
  protected override rewind({ before, after = NO_TEXT, isAppend }: FileChange): Obstacle | undefined {
    const text = this.content ?? NO_TEXT;
    const wasCleared = after.length === 0;
    // The lines that the change cleared are in the log again, as after `git restore`. Putting them back would double
    // them.
    if (wasCleared && before?.length && text.includes(before)) return NOT_HELD;
    const start = wasCleared ? 0 : text.lastIndexOf(after);
    if (start < 0) return this.lastWrite ? { type: "changed-again", fields: [], by: this.lastWrite.by } : NOT_HELD;

    const earlierLines = text.subarray(0, start);
    const laterLines = text.subarray(start + after.length);
    if (laterLines.length > 0) this.#laterLines.push(laterLines);
    if (isAppend) this.content = earlierLines;
    else if (before || earlierLines.length > 0) this.content = Buffer.concat([earlierLines, before ?? NO_TEXT]);
    else this.content = undefined;
    return undefined;
  }

  override result(): FileChange {
    const change = super.result();
    if (this.#laterLines.length === 0) return change;
    return { ...change, after: Buffer.concat([change.after ?? NO_TEXT, ...this.#laterLines.toReversed()]) };
  }
}
