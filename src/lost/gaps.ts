// Finds the gaps in one file's history. A gap is a stretch of time in which the file changed without an entry. It shows
// when the next entry, or the disk today, has something other than what the last entry left. For example:
//
//   store-cli update-status task T1 status planned    entry 1 finds draft, and leaves planned
//   git restore .                                     no entry
//   store-cli write task '{... "title": "New" ...}'   entry 2 finds draft
//
// There is a gap between the two entries, and in it the value `planned` of the part `status` vanished. A wipe, a
// switch, a pull and a hand edit all leave gaps. This file says only which values vanished. commits.ts and restore.ts
// decide whether they are lost.

import { isSameValue } from "../base/json/value.ts";
import type { GitPosition } from "../git/position.ts";
import type { Origin } from "../history/format.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { addLines, BYTES, changedKeys, EXISTS, isLog, type Parts, partsOf } from "../store/parts.ts";

/** When an entry was made, by which session, and where git's HEAD was at that time. */
export type Occasion = Pick<Origin, "time" | "session" | keyof GitPosition>;

/** One entry's change to the file. A snapshot is a change whose two sides are equal. */
export interface RecordedChange {
  occasion: Occasion;
  change: FileChange;
  /** The entry is an undo. */
  isUndo?: boolean;
  /** A later undo has taken this change back. */
  isUndone?: boolean;
  /** The entry was made by `recover`, or by an undo that also looks for lost work. */
  isRecovery?: boolean;
  /** This is not an entry. It stands for git's version of a tracked file that has vanished. See deleted-files.ts. */
  isGitVersion?: boolean;
}

/**
 * A value that one part of the file had. The values of a part form a chain through `previous`, which always ends in an
 * undefined value, for the time before the history knew the part.
 */
export interface PartValue {
  /** The part's key. */
  key: string;
  /** Undefined where the part was absent. */
  value: unknown;
  /** The entry that set the value, or that first found it in the file. */
  occasion: Occasion;
  /** True if that entry set the value. False if it found the value there, as after a pull or a hand edit. */
  isSetByEntry: boolean;
  /** The value that the part had before this one. */
  previous?: PartValue;
}

/** A value that the file lost in a gap, and that it has not had since. */
export interface VanishedValue extends PartValue {
  /** Whether an entry after the gap set the same part to something else. Undos and undone entries do not count. */
  isSetAgainLater: boolean;
}

export interface Gap {
  /** The file as the last entry before the gap left it. */
  partsBefore: Parts;
  /** The same as bytes. It is undefined for no file, and for a log whose last entry holds only the added lines. */
  contentBefore: Buffer | undefined;
  /** The file as the next entry found it, or as it is today. */
  partsAfter: Parts;
  /** The entry that came after the gap. It is undefined for the gap that lasts until now. */
  end: Occasion | undefined;
  vanished: VanishedValue[];
  /** The value that each part had before the gap, by the part's key. */
  values: ReadonlyMap<string, PartValue>;
  /** The keys of the parts whose values vanished in an earlier gap and came back in this one, as by `git stash pop`. */
  returned: Set<string>;
  /** A file that git tracks vanished in this gap. All of it is lost then, whatever has been committed. */
  isDeletionOfTracked: boolean;
}

/** The value itself, and then each value that the part had before it. */
export function* withEarlierValues(newest: PartValue | undefined): Generator<PartValue> {
  for (let value = newest; value; value = value.previous) yield value;
}

/** How a value came into the file. */
type Arrival = "set-by-entry" | "found";

/** Follows a file through its entries, from the oldest, and collects its gaps. */
class GapFinder {
  readonly gaps: Gap[] = [];
  readonly #file: string;
  readonly #first: Occasion;
  /** The file as of the entry that was followed last. */
  #parts: Parts = new Map();
  #content: Buffer | undefined;
  /** Whether the change that was followed last stands for git's version. */
  #isGitVersion = false;
  /** The latest value of each part. */
  readonly #values = new Map<string, PartValue>();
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

  /** An entry that adds lines does not store what the log held before, so it cannot show a gap. */
  #followAppend({ occasion, change, isUndone }: RecordedChange): void {
    this.#content = undefined;
    for (const key of addLines(this.#parts, change.after ?? Buffer.alloc(0))) {
      this.#noteValue(key, true, occasion, "set-by-entry");
      if (!isUndone) this.#revisitVanished(key, true, { isNewWrite: true });
    }
  }

  #followWrite({ occasion, change, isUndo, isUndone }: RecordedChange): void {
    if (occasion === this.#first) this.#moveTo(change.before, occasion, "found");
    else this.checkForGap(change.before, occasion);
    for (const key of this.#moveTo(change.after, occasion, "set-by-entry"))
      if (!isUndone) this.#revisitVanished(key, this.#parts.get(key), { isNewWrite: !isUndo });
  }

  /**
   * Adds a gap if `content` is not what the last entry left. `end` is the entry that found it, or undefined for the
   * disk.
   */
  checkForGap(content: Buffer | undefined, end: Occasion | undefined): void {
    if (content && isSameContent(content, this.#content)) return;
    const found = partsOf(this.#file, content);
    if (this.#isBroken(found)) return;
    const keys = changedKeys(this.#parts, found);
    if (keys.length === 0) return;
    const gap: Gap = {
      partsBefore: this.#parts,
      contentBefore: this.#content,
      partsAfter: found,
      end,
      vanished: [],
      values: new Map(this.#values),
      returned: new Set(),
      isDeletionOfTracked: this.#isGitVersion,
    };
    this.gaps.push(gap);
    for (const key of keys) {
      // When the whole file is gone, every part is absent. That must not count as the return of an earlier removal of a
      // field. Only the record's deletion can return in this way, and not if the file was wiped.
      const mayBeBack = found.size > 0 || (key === EXISTS && !gap.isDeletionOfTracked);
      if (mayBeBack && this.#revisitVanished(key, found.get(key), { isNewWrite: false })) gap.returned.add(key);
      this.#noteVanished(gap, key);
    }
    if (end) this.#moveTo(content, end, "found");
  }

  /**
   * Whether a record has turned into something unreadable, such as a file with conflict markers. That says nothing
   * about its values, so such a version is passed over, and the last readable one goes on counting.
   */
  #isBroken(parts: Parts): boolean {
    return parts.has(BYTES) && this.#parts.has(EXISTS) && !this.#parts.has(BYTES);
  }

  /** Makes `content` the file's latest version, and returns the keys of the parts that changed. */
  #moveTo(content: Buffer | undefined, occasion: Occasion, arrival: Arrival): string[] {
    const parts = partsOf(this.#file, content);
    if (this.#isBroken(parts)) return [];
    const keys = [...new Set([...this.#parts.keys(), ...parts.keys()])].filter(
      (key) => !isSameValue(this.#parts.get(key), parts.get(key)),
    );
    for (const key of keys) this.#noteValue(key, parts.get(key), occasion, arrival);
    this.#parts = parts;
    this.#content = content;
    return keys;
  }

  #valueOf(key: string): PartValue {
    return this.#values.get(key) ?? { key, value: undefined, occasion: this.#first, isSetByEntry: false };
  }

  #noteValue(key: string, value: unknown, occasion: Occasion, arrival: Arrival): void {
    const isSetByEntry = arrival === "set-by-entry";
    this.#values.set(key, { key, value, occasion, isSetByEntry, previous: this.#valueOf(key) });
  }

  #noteVanished(gap: Gap, key: string): void {
    const last = this.#valueOf(key);
    // A line that no entry knows of may have been in the log all along, since entries hold only the lines that they
    // add. Its appearance therefore replaces nothing.
    if (isLog(this.#file) && last.value === undefined && !last.isSetByEntry) return;
    const vanished = { ...last, isSetAgainLater: false };
    gap.vanished.push(vanished);
    this.#vanishedByKey.set(key, [...(this.#vanishedByKey.get(key) ?? []), { gap, vanished }]);
  }

  /**
   * Updates the earlier gaps now that a part has been given `value`. If that value had vanished, it is back, as after
   * `git stash pop` or a repeated write. It is then taken off its gap's list, and this returns true. If the part lost
   * some other value, a new write marks that one as set again.
   */
  #revisitVanished(key: string, value: unknown, { isNewWrite }: { isNewWrite: boolean }): boolean {
    let isBack = false;
    for (const { gap, vanished } of this.#vanishedByKey.get(key) ?? []) {
      if (isSameValue(vanished.value, value) && gap.vanished.includes(vanished)) {
        gap.vanished = gap.vanished.filter((other) => other !== vanished);
        isBack = true;
      } else vanished.isSetAgainLater ||= isNewWrite;
    }
    return isBack;
  }
}

/** Returns the file's gaps, oldest first. `changes` must be oldest first too. `now` is what the file holds today. */
export function gapsOf(file: string, changes: readonly RecordedChange[], now: Buffer | undefined): Gap[] {
  const [first] = changes;
  if (!first) return [];
  const finder = new GapFinder(file, first.occasion);
  for (const change of changes) finder.follow(change);
  finder.checkForGap(now, undefined);
  return finder.gaps;
}
