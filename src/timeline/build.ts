// Builds one file's timeline from its entries, and says what each gap between them was.
//
// One gap may hide several events, such as a wipe, a pull and then a hand edit. So each part of the file that changed
// is explained by itself, from where its new value came from and whether git has kept its old one:
//
//   the new value is not git's                               an edit
//   it is git's, and the old one was never committed here    a wipe, or a stash if one holds the old value
//   it is git's otherwise                                    a commit that arrived

import { isSameValue } from "../base/json/value.ts";
import type { Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { isRecordFile } from "../forge/entities.ts";
import { SNAPSHOT_DOOR } from "../history/format.ts";
import { type HistoryItem, isUndoneIn } from "../history/items.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { areAlike } from "../store/identity.ts";
import {
  addLines,
  BYTES,
  changedKeys,
  contentOf,
  differingKeys,
  EXISTS,
  holds,
  type Parts,
  partsOf,
  withListOrders,
  withPartsOf,
} from "../store/parts.ts";
import { faultsLeftIn, rulesBrokenBy, startOfDamage } from "./damage.ts";
import type { FileInGit } from "./file-in-git.ts";
import type { Sighting, Step, StepKind, TakenValue, Write } from "./step.ts";
import { presentContent } from "./store-files.ts";

export class TimelineBuilder {
  readonly steps: Step[] = [];
  readonly #file: string;
  readonly #git: FileInGit;
  readonly #view: ProjectView;
  /** The newest version that could be read. An unreadable one says nothing of the values, so it is passed over. */
  #content: Buffer | undefined;
  #parts: Parts = new Map();
  /** The step that made the file unreadable, while it is. */
  #breakage: Step | undefined;
  #move = 0;
  #entry: HistoryItem | undefined;
  /** For each part, the writes since git last gave it a value, oldest first. */
  readonly #writes = new Map<string, Write[]>();
  /** For each part, the lists of writes that git has taken away. A popped stash may bring one back. */
  readonly #takenAway = new Map<string, Write[][]>();

  constructor(file: string, git: FileInGit, view: ProjectView) {
    this.#file = file;
    this.#git = git;
    this.#view = view;
  }

  startFromHead(): void {
    this.#moveTo(presentContent(this.#file, this.#git.headAt(0).content));
  }

  startFrom(content: Buffer | undefined, seen: Sighting): void {
    this.#move = seen.move;
    if (content) this.#addWrite("found", { file: this.#file, before: undefined, after: content }, seen);
  }

  /** Adds the gap before an entry, and then the entry. A snapshot changes nothing, so it only ends a gap. */
  addEntry(entry: HistoryItem, change: FileChange, seen: Sighting): void {
    const isSnapshot = entry.door === SNAPSHOT_DOOR;
    const found = presentContent(this.#file, change.before);
    // An entry that adds lines does not store what the log held before. A snapshot of a missing file is passed over,
    // because only the index can tell a wipe from `git rm`, and the index of that time is not known.
    if (!change.isAppend && (found || !isSnapshot)) this.addGap(found, seen);
    if (isSnapshot) return;
    this.#entry = entry;
    if (!change.isAppend) {
      this.#addWrite("entry", change, seen);
      return;
    }
    this.#content = undefined;
    const keys = addLines(this.#parts, change.after ?? Buffer.alloc(0));
    const step = this.#addStep("entry", change, keys, seen);
    for (const key of keys) this.#noteWrite(key, { value: true, step, seen });
  }

  /** Adds the steps that lead to `found`, if that is not what the file last held. */
  addGap(found: Buffer | undefined, seen: Sighting): void {
    this.#addCommittedEdits(seen);
    const tracked = seen.isToday ? this.#git.staged : this.#git.headAt(seen.move).content;
    const wasDeleted = this.#parts.size === 0 && this.#isUncommitted(EXISTS, seen);
    const isTrackedAndGone = !found && tracked?.length && !wasDeleted;
    // Such a file first went back to git's version, and then that vanished too.
    const next = isTrackedAndGone ? tracked : found;
    this.#removeIfOtherRecord(next, seen);
    this.#explain(next, seen, { isFromGit: Boolean(isTrackedAndGone) });
    if (isTrackedAndGone) this.#addRemovalOfTracked(tracked, seen);
    this.#move = Math.max(this.#move, seen.move);
  }

  /** Ends the timeline as the removal of its worktree does, with a wipe of all that is not committed. */
  addRemoval(seen: Sighting): void {
    this.#addCommittedEdits(seen);
    const count = this.steps.length;
    const { content } = this.#git.headAt(seen.move);
    this.#removeIfOtherRecord(content, seen);
    this.#explain(content, seen, { isFromGit: true });
    for (const step of this.steps.slice(count)) step.isRemoval = true;
  }

  /** A record that was never committed may have been wiped before git brought another with its id. */
  #removeIfOtherRecord(found: Buffer | undefined, seen: Sighting): void {
    const head = this.#git.headAt(seen.move).content;
    if (!head || !found || isSameContent(found, this.#content) || !this.#isUncommitted(EXISTS, seen)) return;
    if (!areAlike(this.#file, head, found) || areAlike(this.#file, head, this.#content)) return;
    this.#explain(undefined, seen, { isFromGit: true });
  }

  /** A plain commit stores what the file held. A value in it that the guard has never seen was therefore an edit. */
  #addCommittedEdits(until: Sighting): void {
    const heads = this.#git.headsBetween(this.#move, until.move);
    for (const [at, { isCommit, content, parts, move, time }] of heads.entries()) {
      const previous = heads[at - 1]?.parts;
      if (!previous || !isCommit) continue;
      const edited = changedKeys(previous, parts).filter((key) => !this.#hasSeen(key, parts.get(key)));
      const seen = { time, move: move - 1 };
      if (edited.length === 0 || this.#git.isFromOtherCommit(content, seen)) continue;
      // The commit may have left out other work, which then stayed in the file.
      const uncommitted = [...this.#writes.keys()].filter(
        (key) => !edited.includes(key) && this.#isUncommitted(key, seen),
      );
      const isWhole = !content || parts.has(BYTES) || this.#parts.size === 0;
      const found = isWhole ? parts : withPartsOf(parts, this.#parts, new Set(uncommitted));
      this.#explain(contentOf(this.#file, found, [content]), seen);
      this.#move = move;
    }
  }

  #hasSeen(key: string, value: unknown): boolean {
    const writes = [this.#writes.get(key) ?? [], ...(this.#takenAway.get(key) ?? [])].flat();
    return holds(this.#parts, key, value) || writes.some((write) => isSameValue(write.value, value));
  }

  #explain(found: Buffer | undefined, seen: Sighting, { isFromGit = false }: { isFromGit?: boolean } = {}): void {
    const held = this.#breakage ? this.#breakage.after : this.#content;
    if (found && isSameContent(found, held)) return;
    const parts = partsOf(this.#file, found);
    const causes = (isGits: boolean): Map<string, StepKind> =>
      new Map(changedKeys(this.#parts, parts).map((key) => [key, this.#causeOf(key, parts, seen, isGits)]));
    const editedIn = (all: Map<string, StepKind>): string[] => [...all.keys()].filter((key) => all.get(key) === "edit");
    const isUnreadable = this.#isUnreadable(parts);
    const isHeads = isUnreadable && isSameContent(found, this.#git.headAt(seen.move).content);
    let edited = editedIn(causes(isFromGit || isHeads));
    const isGits = isFromGit || isHeads || (edited.length > 0 && this.#git.isFromOtherCommit(found, seen));
    if (isGits) edited = [];

    if (isUnreadable && isGits) this.#addWrite("commit", { file: this.#file, before: held, after: found }, seen);
    else if (edited.length === 0) this.#addChangeByGit(found, seen, causes(isGits));
    else {
      // git's part of the gap is taken to have come first, so that the edit can be judged and undone by itself.
      const isWrittenBack = this.#parts.size === 0 && this.#isUncommitted(EXISTS, seen);
      const isWhole = isUnreadable || isWrittenBack || edited.includes(EXISTS);
      const keys = isWhole
        ? [...this.#parts.keys(), ...parts.keys(), ...this.#git.headAt(seen.move).parts.keys()]
        : edited;
      const base = withPartsOf(parts, this.#withArrivals(seen), withListOrders(keys));
      const known = [this.#content, this.#git.headAt(seen.move).content, found];
      const baseCauses = changedKeys(this.#parts, base).map(
        (key) => [key, this.#causeOf(key, base, seen, true)] as const,
      );
      if (baseCauses.length > 0) this.#addChangeByGit(contentOf(this.#file, base, known), seen, new Map(baseCauses));
      const before = contentOf(this.#file, this.#parts, [this.#content]);
      this.#addWrite("edit", { file: this.#file, before, after: found }, seen);
    }
  }

  /** The last version, with the values that commits from elsewhere have brought since. */
  #withArrivals(seen: Sighting): Parts {
    const head = this.#git.headAt(seen.move).parts;
    const arrived = differingKeys(this.#parts, head).filter(
      (key) => this.#git.changesOf(key, this.#move, seen.move).at(-1)?.isCommit === false,
    );
    return this.#isUnreadable(head) ? this.#parts : withPartsOf(this.#parts, head, new Set(arrived));
  }

  /** What gave a part the value that it has in `found`. With `isGits`, it is known that git did. */
  #causeOf(key: string, found: Parts, seen: Sighting, isGits: boolean): StepKind {
    const value = found.get(key);
    const write = this.#writes.get(key)?.at(-1);
    const isStale = this.#isStale(key, value, seen);
    const isUncommitted = write !== undefined && (isStale || !this.#isCommitted(key, write, seen));
    // A wipe may have gone back to any version that HEAD has had since the write. A file that git does not track can
    // be wiped only by its removal.
    const heads = this.#git.headsBetween(isUncommitted ? write.seen.move : seen.move, seen.move);
    const isInHead = heads.some(({ parts }) => holds(parts, key, value) && parts.size > 0 === found.size > 0);
    if (!isGits && !isStale && !isInHead && !this.#git.isBeingMerged(key, value, seen))
      return this.#returning(key, found) ? "commit" : "edit";
    if (!isUncommitted) return "commit";
    return this.#git.isStashed(key, write) ? "stash" : "wipe";
  }

  /**
   * Whether git has put back a value that was staged and then written over. For example: set the title to B, `git add`,
   * set it to C, and `git restore .`. A commit of the index in between changes nothing.
   */
  #isStale(key: string, value: unknown, seen: Sighting): boolean {
    const [newest, ...earlier] = this.#writes.get(key)?.toReversed() ?? [];
    if (!newest || !earlier.some((write) => isSameValue(write.value, value))) return false;
    const changes = this.#git.changesOf(key, newest.seen.move, seen.move);
    if (changes.some(({ parts }) => holds(parts, key, newest.value))) return false;
    const isInHead = holds(this.#git.headAt(seen.move).parts, key, value);
    return isInHead ? changes.at(-1)?.isCommit === true : this.#git.isStaged(key, value);
  }

  #isCommitted(key: string, write: Write, until: Sighting): boolean {
    return this.#git.isCommitted(key, write, this.#content, until);
  }

  #isUncommitted(key: string, until: Sighting): boolean {
    const write = this.#writes.get(key)?.at(-1);
    return write !== undefined && !this.#isCommitted(key, write, until);
  }

  /** When the whole file is gone, every part is absent. That is not the same as the removal of one field. */
  #returning(key: string, found: Parts): Write[] | undefined {
    const isBack = (write: Write | undefined): boolean =>
      !!write && holds(found, key, write.value) && Boolean(write.step.after) === found.size > 0;
    return this.#takenAway.get(key)?.findLast((writes) => isBack(writes.at(-1)));
  }

  #isUnreadable(parts: Parts): boolean {
    return parts.has(BYTES) && isRecordFile(this.#file);
  }

  #addChangeByGit(after: Buffer | undefined, seen: Sighting, causes: ReadonlyMap<string, StepKind>): void {
    const change = { file: this.#file, before: this.#breakage?.after ?? this.#content, after };
    for (const kind of ["wipe", "stash", "commit"] as const) {
      const keys = [...causes.keys()].filter((key) => causes.get(key) === kind);
      const broken = kind === "wipe" && this.#breakage?.kind === "edit" ? this.#breakage : undefined;
      if (keys.length === 0 && !broken) continue;
      const step = this.#addStep(kind, change, keys, seen);
      if (kind !== "commit") step.taken = this.#takenFrom(keys, seen);
      if (broken) {
        const value = broken.after?.toString();
        step.taken?.values.push({ key: BYTES, value, seen: broken, writer: broken, isDamage: true, superseded: [] });
      }
    }
    this.#moveTo(after);
    for (const key of causes.keys()) {
      const returning = this.#returning(key, this.#parts);
      this.#takeAway(key);
      if (!returning) continue;
      this.#writes.set(key, [...returning]);
      this.#noteReturn(key, this.#parts.get(key));
    }
  }

  #takeAway(key: string): void {
    const writes = this.#writes.get(key);
    if (writes?.length) this.#takenAway.set(key, [...(this.#takenAway.get(key) ?? []), writes]);
    this.#writes.delete(key);
  }

  /** The uncommitted values of these parts. Where one is damage, the last good value beneath it is taken too. */
  #takenFrom(keys: readonly string[], seen: Sighting): Step["taken"] {
    const values: TakenValue[] = [];
    let source = new Map(this.#parts);
    const faults = new Map<Step, Problem[]>();
    const faultsOf = (step: Step): Problem[] =>
      faults.get(step) ?? (faults.set(step, faultsLeftIn(this.#content, step, this.#view)).get(step) as Problem[]);
    for (const key of keys) {
      const writes = this.#writes.get(key) ?? [];
      const isCommitted = (write: Write): boolean => this.#isCommitted(key, write, seen);
      const asTaken = (write: Write): TakenValue => {
        const earlier = writes.slice(0, writes.indexOf(write)).map(({ value }) => value);
        const superseded = [...earlier, this.#git.headAt(write.seen.move).parts.get(key)];
        return { key, value: write.value, seen: write.seen, writer: write.step, superseded };
      };
      const damage = startOfDamage(key, writes, { isCommitted, faultsOf });
      values.push({ ...asTaken(writes.at(-1) as Write), isDamage: damage !== undefined });
      if (!damage) continue;
      source = withPartsOf(source, partsOf(this.#file, damage.step.before), new Set([key]));
      const lastGood = writes[writes.indexOf(damage) - 1];
      if (lastGood && !isCommitted(lastGood)) values.push(asTaken(lastGood));
    }
    return { values, source };
  }

  /** All of a tracked file is lost when it vanishes, whatever has been committed. */
  #addRemovalOfTracked(tracked: Buffer, seen: Sighting): void {
    const source = partsOf(this.#file, tracked);
    // A dismissal covers only the values from before it, so git's values must not be dated today.
    const written = { time: this.#entry?.time ?? 0 };
    const step = this.#addStep(
      "wipe",
      { file: this.#file, before: tracked, after: undefined },
      [...source.keys()],
      seen,
    );
    step.taken = { source, values: [...source].map(([key, value]) => ({ key, value, seen: written, superseded: [] })) };
    for (const key of source.keys()) this.#takeAway(key);
    this.#moveTo(undefined);
  }

  #addWrite(kind: StepKind, change: FileChange, seen: Sighting): void {
    const content = presentContent(this.#file, change.after);
    const parts = partsOf(this.#file, content);
    if (this.#isUnreadable(parts)) {
      this.#breakage = this.#addStep(kind, change, [BYTES], seen);
      return;
    }
    const step = this.#addStep(kind, change, changedKeys(this.#parts, parts), seen);
    for (const key of differingKeys(this.#parts, parts)) this.#noteWrite(key, { value: parts.get(key), step, seen });
    this.#moveTo(content, parts);
  }

  #noteWrite(key: string, write: Write): void {
    const writes = this.#writes.get(key) ?? [];
    this.#writes.set(key, writes);
    const { kind, entry } = write.step;
    const previous = writes.at(-1);
    const recovery = previous?.step.kind === "entry" && previous.step.entry?.settled ? previous.step.entry : undefined;
    const undoesRecovery = kind === "entry" && entry?.undoes.some((mark) => mark.entry === recovery?.id);
    // The undo of a recovery is no new work, unless the recovery was committed. It leaves the part as the wipe did.
    const isHeadAsThen = previous && this.#git.changesOf(key, previous.seen.move, write.seen.move).length === 0;
    if (undoesRecovery && isHeadAsThen) writes.pop();
    else writes.push(write);
    const isUndone = kind === "entry" && entry !== undefined && isUndoneIn(entry, this.#file);
    if (!isUndone && !undoesRecovery && (write.step.after || key === EXISTS)) this.#noteReturn(key, write.value);
  }

  /** A value that is in the file again is no longer taken. */
  #noteReturn(key: string, value: unknown): void {
    for (const { taken } of this.steps)
      if (taken) taken.values = taken.values.filter((one) => one.key !== key || !isSameValue(one.value, value));
  }

  #addStep(kind: StepKind, change: FileChange, keys: readonly string[], { time }: Sighting): Step {
    const step: Step = { ...change, kind, keys, time, entry: this.#entry };
    let faults: Problem[] | undefined;
    if (kind === "edit")
      step.faults = (): Problem[] => {
        faults ??= rulesBrokenBy(step, this.#view);
        return faults;
      };
    this.steps.push(step);
    return step;
  }

  #moveTo(content: Buffer | undefined, parts: Parts = partsOf(this.#file, content)): void {
    if (this.#isUnreadable(parts)) {
      this.#breakage = {
        file: this.#file,
        before: undefined,
        after: content,
        kind: "commit",
        keys: [BYTES],
        time: 0,
        entry: undefined,
      };
      return;
    }
    this.#content = content;
    this.#parts = parts;
    this.#breakage = undefined;
  }
}
