// Lost values that recover must not offer again: those that the user dismissed, those that yielded to a newer value,
// and those that were brought here from another worktree. The entry of each recovery lists them.

import crypto from "node:crypto";
import type { Settled } from "../history/format.ts";
import type { Value } from "./gaps.ts";

function digestOf(key: string, value: unknown): string {
  return crypto.createHash("sha256").update(JSON.stringify({ key, value })).digest("base64url").slice(0, 12);
}

/** `worktree` is undefined for values that this worktree lost. */
export function markOf(worktree: string | undefined, file: string, values: readonly Value[]): Settled {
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

  /** The same value, written again after it was settled, can be lost again. */
  has(worktree: string, file: string, { key, value, occasion }: Value): boolean {
    return occasion.time <= (this.timeOf(worktree, file, key, value) ?? -Infinity);
  }
}
