// Finds the gaps in one file's history. A gap is a time in which the file changed without an entry, so that the next
// entry, or the disk today, has something other than what the last entry left. A wipe, a git switch, a pull and a hand
// edit all leave gaps. This file only says which values vanished in each, and leaves open whether they are lost.

import { isSameValue } from "../base/json/value.ts";
import type { GitPosition } from "../git/position.ts";
import type { Origin } from "../history/format.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { addLines, BYTES, changedKeys, EXISTS, isLog, type Parts, partsOf } from "./parts.ts";

/** When and where the guard had a file before it. */
export type Occasion = Pick<Origin, "time" | "session" | keyof GitPosition>;

/** One entry's change to the file. A snapshot is a change whose two sides are equal. */
export interface RecordedChange {
  occasion: Occasion;
  change: FileChange;
  isUndo?: boolean;
  isUndone?: boolean;
  isRecovery?: boolean;
  /** It is no entry, and stands for the version that git had of a tracked file when the file vanished. */
  isGitVersion?: boolean;
}

/** A value that one part of the file had, from some occasion on. */
export interface Value {
  key: string;
  /** Undefined where the part was absent. */
  value: unknown;
  occasion: Occasion;
  /** True where the entry set the value, and false where it found the value there. */
  isWritten: boolean;
  /** The value that the part had before this one. */
  previous?: Value;
}

/** A value that the file lost in a gap, and that it has not had since. */
export interface VanishedValue extends Value {
  /** Whether an entry after the gap set the same part to something else. */
  isSetAgain: boolean;
}

export interface Gap {
  /** What the last entry before the gap left. A log's content is unknown, since its entries hold only added lines. */
  left: Parts;
  leftContent: Buffer | undefined;
  found: Parts;
  /** The entry that came after the gap. Undefined for the gap that lasts until now. */
  end: Occasion | undefined;
  vanished: VanishedValue[];
  /** The value that each part had before the gap, with the values before that. */
  values: ReadonlyMap<string, Value>;
  /** The keys of the parts whose values had vanished in an earlier gap, and came back in this one. */
  returned: Set<string>;
  /** A file that git tracks vanished in this gap. All of it is lost then, whatever has been committed. */
  isDeletionOfTracked: boolean;
}

/** The value itself, and then each value that the part had before it. */
export function* withEarlierValues(newest: Value | undefined): Generator<Value> {
  for (let value = newest; value; value = value.previous) yield value;
}

/** Follows a file through its entries, from the oldest. */
class GapFinder {
  readonly gaps: Gap[] = [];
  readonly #file: string;
  readonly #first: Occasion;
  #parts: Parts = new Map();
  #content: Buffer | undefined;
  #isGitVersion = false;
  readonly #values = new Map<string, Value>();
  readonly #vanishedByKey = new Map<string, { gap: Gap; vanished: VanishedValue }[]>();

  constructor(file: string, first: Occasion) {
    this.#file = file;
    this.#first = first;
  }

  follow(recorded: RecordedChange): void {
    if (recorded.change.isAppend) this.#followAppend(recorded);
    else this.#followWrite(recorded);
    this.#isGitVersion = recorded.isGitVersion ?? false;
  }

  #followAppend({ occasion, change, isUndone }: RecordedChange): void {
    this.#content = undefined;
    for (const key of addLines(this.#parts, change.after ?? Buffer.alloc(0))) {
      this.#noteValue(key, true, occasion, true);
      if (!isUndone) this.#revisitVanished(key, true, true);
    }
  }

  #followWrite({ occasion, change, isUndo, isUndone }: RecordedChange): void {
    if (occasion === this.#first) this.#moveTo(change.before, occasion, false);
    else this.find(change.before, occasion);
    for (const key of this.#moveTo(change.after, occasion, true))
      if (!isUndone) this.#revisitVanished(key, this.#parts.get(key), !isUndo);
  }

  /** Takes note of what the file holds at a later entry or, without `end`, today. */
  find(content: Buffer | undefined, end: Occasion | undefined): void {
    if (content && isSameContent(content, this.#content)) return;
    const found = partsOf(this.#file, content);
    if (this.#isBroken(found)) return;
    const keys = changedKeys(this.#parts, found);
    if (keys.length === 0) return;
    const gap: Gap = {
      left: this.#parts,
      leftContent: this.#content,
      found,
      end,
      vanished: [],
      values: new Map(this.#values),
      returned: new Set(),
      isDeletionOfTracked: this.#isGitVersion,
    };
    this.gaps.push(gap);
    for (const key of keys) {
      // A field that an entry removed is not "back" to being absent just because the whole file has vanished.
      const mayBeBack = found.size > 0 || (key === EXISTS && !gap.isDeletionOfTracked);
      if (mayBeBack && this.#revisitVanished(key, found.get(key), false)) gap.returned.add(key);
      this.#noteVanished(gap, key);
    }
    if (end) this.#moveTo(content, end, false);
  }

  /** A record that cannot be read has not returned to anything, so the last readable version goes on counting. */
  #isBroken(parts: Parts): boolean {
    return parts.has(BYTES) && this.#parts.has(EXISTS) && !this.#parts.has(BYTES);
  }

  /** Returns the keys of the parts that changed. */
  #moveTo(content: Buffer | undefined, occasion: Occasion, isWritten: boolean): string[] {
    const parts = partsOf(this.#file, content);
    if (this.#isBroken(parts)) return [];
    const keys = [...new Set([...this.#parts.keys(), ...parts.keys()])].filter(
      (key) => !isSameValue(this.#parts.get(key), parts.get(key)),
    );
    for (const key of keys) this.#noteValue(key, parts.get(key), occasion, isWritten);
    this.#parts = parts;
    this.#content = content;
    return keys;
  }

  #valueOf(key: string): Value {
    return this.#values.get(key) ?? { key, value: undefined, occasion: this.#first, isWritten: false };
  }

  #noteValue(key: string, value: unknown, occasion: Occasion, isWritten: boolean): void {
    this.#values.set(key, { key, value, occasion, isWritten, previous: this.#valueOf(key) });
  }

  #noteVanished(gap: Gap, key: string): void {
    const last = this.#valueOf(key);
    // An entry that adds to a log does not read it, so a line that no entry has may have been there all along.
    if (isLog(this.#file) && last.value === undefined && !last.isWritten) return;
    const vanished = { ...last, isSetAgain: false };
    gap.vanished.push(vanished);
    this.#vanishedByKey.set(key, [...(this.#vanishedByKey.get(key) ?? []), { gap, vanished }]);
  }

  /**
   * A value that is back has not vanished after all, as when a stash is popped or a write is made again.
   * Returns whether this value is such a one.
   */
  #revisitVanished(key: string, value: unknown, isLaterWrite: boolean): boolean {
    let isBack = false;
    for (const { gap, vanished } of this.#vanishedByKey.get(key) ?? []) {
      if (isSameValue(vanished.value, value) && gap.vanished.includes(vanished)) {
        gap.vanished = gap.vanished.filter((other) => other !== vanished);
        isBack = true;
      } else vanished.isSetAgain ||= isLaterWrite;
    }
    return isBack;
  }
}

/** `changes` and the result are oldest first. `now` is what the file holds today. */
export function gapsOf(file: string, changes: readonly RecordedChange[], now: Buffer | undefined): Gap[] {
  const [first] = changes;
  if (!first) return [];
  const finder = new GapFinder(file, first.occasion);
  for (const change of changes) finder.follow(change);
  finder.find(now, undefined);
  return finder.gaps;
}
