// Keeps track of the lost values that are settled, which means that `recover` must not offer them again. A value is
// settled if the user dismissed it, if it gave way to a newer value, or if it was brought over from another worktree.
// The entry of a recovery or a dismissal has a mark for each file, which lists digests of those values.

import crypto from "node:crypto";
import type { Settled } from "../history/format.ts";
import { isUndoneIn, itemsOf } from "../history/items.ts";
import type { EncodedEntry } from "../history/read.ts";
import type { TakenValue } from "../timeline/step.ts";

export function digestOf(value: unknown): string {
  return crypto.hash("sha256", JSON.stringify(value), "base64url").slice(0, 12);
}

/** The mark that settles these values. `worktree` is the one that lost them, or undefined for this one. */
export function markOf(worktree: string | undefined, file: string, values: readonly TakenValue[]): Settled {
  return { file, worktree, values: values.map(({ key, value }) => digestOf({ key, value })) };
}

export class SettledValues {
  /** When each value was last settled, by its worktree, file and digest. */
  readonly #times = new Map<string, number>();

  /** Collects the marks of one worktree's entries, which must come newest first. */
  addMarks(worktree: string, entries: Iterable<EncodedEntry>): void {
    const marking = [...entries].filter(({ closing }) => closing.settled || closing.undoes);
    const withoutContents = marking.map(({ closing, changes }) => ({
      ...closing,
      changes: changes.map(({ file }) => ({ file, before: undefined, after: undefined })),
    }));
    for (const item of itemsOf(withoutContents))
      for (const mark of item.settled ?? [])
        for (const digest of isUndoneIn(item, mark.file) ? [] : mark.values) {
          const name = JSON.stringify([mark.worktree ?? worktree, mark.file, digest]);
          this.#times.set(name, Math.max(item.time ?? 0, this.#times.get(name) ?? 0));
        }
  }

  /** Whether a mark from after `time` has the digest of this value. */
  covers(worktree: string, file: string, value: unknown, time: number = 0): boolean {
    return this.#times.size > 0 && time < (this.#times.get(JSON.stringify([worktree, file, digestOf(value)])) ?? 0);
  }

  /** A mark covers only the writes before it. A value that is dismissed, written anew and wiped again is lost again. */
  has(worktree: string, file: string, { key, value, seen }: TakenValue): boolean {
    return this.covers(worktree, file, { key, value }, seen.time);
  }
}
