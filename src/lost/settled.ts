// Keeps track of the lost values that are settled, which means that `recover` must not offer them again. A value is
// settled if the user dismissed it, if it gave way to a newer value, or if it was brought over from another worktree.
// The entry of a recovery or a dismissal has a mark for each file, which lists digests of those values.

import crypto from "node:crypto";
import type { Settled } from "../history/format.ts";
import type { PartValue } from "./gaps.ts";

function digestOf(key: string, value: unknown): string {
  return crypto.createHash("sha256").update(JSON.stringify({ key, value })).digest("base64url").slice(0, 12);
}

/** The mark that settles these values. `worktree` is the one that lost them, or undefined for this one. */
export function markOf(worktree: string | undefined, file: string, values: readonly PartValue[]): Settled {
  return { file, worktree, values: values.map(({ key, value }) => digestOf(key, value)) };
}

export class SettledValues {
  /** When each value was last settled, by its worktree, file and digest. */
  readonly #times = new Map<string, number>();

  add(worktree: string, { file, values }: Settled, time: number): void {
    for (const digest of values) {
      const name = JSON.stringify([worktree, file, digest]);
      this.#times.set(name, Math.max(time, this.#times.get(name) ?? 0));
    }
  }

  /** Undefined for a value that was never settled. */
  timeOf(worktree: string, file: string, key: string, value: unknown): number | undefined {
    if (this.#times.size === 0) return undefined;
    return this.#times.get(JSON.stringify([worktree, file, digestOf(key, value)]));
  }

  /** A mark covers only the writes before it. A value that is dismissed, written anew and wiped again is lost again. */
  has(worktree: string, file: string, { key, value, occasion }: PartValue): boolean {
    return occasion.time <= (this.timeOf(worktree, file, key, value) ?? -Infinity);
  }
}
