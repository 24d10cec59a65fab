// Remembers, while a timeline is being built, which values entries and edits have given to each part of the file. From
// that and from what git has kept, it tells what gave a part its next value.

import { isSameValue } from "../base/json.ts";
import type { ProjectView } from "../check/project-view.ts";
import { holds, type Parts, partsOf, withPartsOf } from "../store/parts.ts";
import { startOfDamage } from "./edits.ts";
import type { FileInGit } from "./git-versions.ts";
import type { Sighting, Step, StepKind, Taken, TakenValue, Write } from "./step.ts";

export class PartWrites {
  readonly #git: FileInGit;
  readonly #lastContent: () => Buffer | undefined;
  /** For each part, the writes since git last gave it a value, oldest first. */
  readonly #current = new Map<string, Write[]>();
  /** For each part, the lists of writes that git has taken away. A popped stash may bring one back. */
  readonly #takenAway = new Map<string, Write[][]>();

  /** `lastContent` gives the version of the file that the writes so far have led to. */
  constructor(git: FileInGit, lastContent: () => Buffer | undefined) {
    this.#git = git;
    this.#lastContent = lastContent;
  }

  #writesOf(key: string): Write[] {
    return this.#current.get(key) ?? [];
  }

  /**
   * The undo of a recovery is no new work, and nor is an edit that takes back the edit before it. Each cancels the
   * earlier write, unless that was committed.
   */
  add(key: string, write: Write): void {
    const writes = this.#writesOf(key);
    const previous = writes.at(-1);
    if (previous && takesBack(write, previous) && this.isNewerThanHead(key, write.seen)) writes.pop();
    else writes.push(write);
    this.#current.set(key, writes);
  }

  takeAway(key: string): void {
    const writes = this.#writesOf(key);
    if (writes.length > 0) this.#takenAway.set(key, [...(this.#takenAway.get(key) ?? []), writes]);
    this.#current.delete(key);
  }

  /** Notes that git has given the part its value in `found`. Returns whether that brought earlier writes back. */
  replaceByGit(key: string, found: Parts): boolean {
    const returning = this.#returning(key, found);
    this.takeAway(key);
    if (returning) this.#current.set(key, [...returning]);
    return returning !== undefined;
  }

  hasEverWritten(key: string, value: unknown): boolean {
    const writes = [this.#writesOf(key), ...(this.#takenAway.get(key) ?? [])].flat();
    return writes.some((write) => isSameValue(write.value, value));
  }

  isUncommitted(key: string, until: Sighting): boolean {
    const write = this.#writesOf(key).at(-1);
    return write !== undefined && !this.#isCommitted(key, write, until);
  }

  isStashed(key: string): boolean {
    const write = this.#writesOf(key).at(-1);
    return write !== undefined && this.#git.isStashed(key, write);
  }

  /** Whether the part has a write, and HEAD had not changed the part since then at that time. */
  isNewerThanHead(key: string, until: Sighting): boolean {
    const write = this.#writesOf(key).at(-1);
    return write !== undefined && this.#git.changesOf(key, write.seen.move, until.move).length === 0;
  }

  /** What gave a part the value that it has in `found`. With `isFromGit`, it is known that git did. */
  causeOf(key: string, found: Parts, seen: Sighting, isFromGit: boolean): StepKind {
    const value = found.get(key);
    const write = this.#writesOf(key).at(-1);
    const isStale = this.#isStale(key, value, seen);
    const isUncommitted = write !== undefined && (isStale || !this.#isCommitted(key, write, seen));
    // A wipe may have gone back to any version that HEAD has had since the write. A file that git does not track can
    // be wiped only by its removal.
    const heads = this.#git.headsBetween(isUncommitted ? write.seen.move : seen.move, seen.move);
    const isInHead = heads.some(({ parts }) => holds(parts, key, value) && isPresent(parts) === isPresent(found));
    if (!isFromGit && !isStale && !isInHead && !this.#git.isBeingMerged(key, value, seen))
      return this.#returning(key, found) ? "commit" : "edit";
    if (!isUncommitted) return "commit";
    return this.isStashed(key) ? "stash" : "wipe";
  }

  /**
   * The uncommitted values that these parts have in `last`, the version that git is taking away. Where one is damage,
   * the last good value beneath it is taken too.
   */
  taken(keys: readonly string[], last: Parts, seen: Sighting, view: ProjectView): Taken {
    const taken: Taken = { values: [], source: new Map(last) };
    for (const key of keys) {
      const writes = this.#writesOf(key);
      const isCommitted = (write: Write): boolean => this.#isCommitted(key, write, seen);
      const damage = startOfDamage(key, writes, this.#lastContent(), view, isCommitted);
      taken.values.push({ ...this.#asTaken(key, writes.length - 1), isDamage: damage !== undefined });
      if (!damage) continue;
      taken.source = withPartsOf(taken.source, partsOf(damage.step.file, damage.step.before), new Set([key]));
      const lastGood = writes.indexOf(damage) - 1;
      if (writes[lastGood] && !isCommitted(writes[lastGood])) taken.values.push(this.#asTaken(key, lastGood));
    }
    return taken;
  }

  #asTaken(key: string, index: number): TakenValue {
    const writes = this.#writesOf(key);
    const { value, seen, step } = writes[index] as Write;
    const earlier = writes.slice(0, index + 1).map(({ replaced }) => replaced);
    return { key, value, seen, writer: step, superseded: [...earlier, this.#git.headAt(seen.move).parts.get(key)] };
  }

  /**
   * Whether git has put back a value that was staged and then written over. For example: set the title to B, `git add`,
   * set it to C, and `git restore .`. A commit of the index in between changes nothing.
   */
  #isStale(key: string, value: unknown, seen: Sighting): boolean {
    const [newest, ...earlier] = this.#writesOf(key).toReversed();
    if (!newest || !earlier.some((write) => isSameValue(write.value, value))) return false;
    const changes = this.#git.changesOf(key, newest.seen.move, seen.move);
    if (changes.some(({ parts }) => holds(parts, key, newest.value))) return false;
    const isInHead = holds(this.#git.headAt(seen.move).parts, key, value);
    return isInHead ? changes.at(-1)?.isCommit === true : this.#git.isStaged(key, value);
  }

  #isCommitted(key: string, write: Write, until: Sighting): boolean {
    return this.#git.isCommitted(key, write, this.#lastContent(), until);
  }

  /** When the whole file is gone, every part is absent. That is not the same as the removal of one field. */
  #returning(key: string, found: Parts): Write[] | undefined {
    const isBack = (write: Write | undefined): boolean =>
      !!write && holds(found, key, write.value) && Boolean(write.step.after) === isPresent(found);
    return this.#takenAway.get(key)?.findLast((writes) => isBack(writes.at(-1)));
  }
}

function isPresent(parts: Parts): boolean {
  return parts.size > 0;
}

function takesBack({ step, value }: Write, previous: Write): boolean {
  const areEdits = step.kind === "edit" && previous.step.kind === "edit";
  return areEdits ? isSameValue(value, previous.replaced) : undoesRecovery(step, previous.step);
}

export function undoesRecovery(step: Step, earlier: Step): boolean {
  const isRecovery = earlier.kind === "entry" && earlier.entry?.settled !== undefined;
  return isRecovery && step.kind === "entry" && !!step.entry?.undoes.some(({ entry }) => entry === earlier.entry?.id);
}
