// Builds one file's timeline from its entries, and says what each gap between them was.
//
// One gap may hide several events, such as a wipe, a pull and then a hand edit. So each part of the file that changed
// is explained by itself, from where its new value came from and whether git has kept its old one:
//
//   the new value is not git's                               an edit
//   it is git's, and the old one was never committed here    a wipe, or a stash if one holds the old value
//   it is git's otherwise                                    a commit that arrived

import { isSameValue } from "../base/json.ts";
import type { Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { isRecordFile } from "../forge/entities.ts";
import { SNAPSHOT_DOOR } from "../history/format.ts";
import { type HistoryItem, isUndoneIn } from "../history/items.ts";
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
import { type FileChange, isSameContent } from "../store/source.ts";
import { rulesBrokenBy } from "./edits.ts";
import { presentContent } from "./gaps.ts";
import type { FileInGit } from "./git-versions.ts";
import type { Sighting, Step, StepKind, Taken } from "./step.ts";
import { PartWrites, undoesRecovery } from "./writes.ts";

export class TimelineBuilder {
  readonly steps: Step[] = [];
  readonly #file: string;
  readonly #git: FileInGit;
  readonly #view: ProjectView;
  readonly #writes: PartWrites;
  /** The newest version that could be read. An unreadable one says nothing of the values, so it is passed over. */
  #content: Buffer | undefined;
  #parts: Parts = new Map();
  /** What the file holds while it is unreadable, and the edit that made it so, if one did. */
  #unreadable: { content: Buffer; edit?: Step } | undefined;
  /** What the wipes and stashes so far have taken. */
  readonly #taken: Taken[] = [];
  #move = 0;
  #entry: HistoryItem | undefined;

  constructor(file: string, git: FileInGit, view: ProjectView) {
    this.#file = file;
    this.#git = git;
    this.#view = view;
    this.#writes = new PartWrites(git, () => this.#content);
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
    this.#noteWrites(step, keys, this.#parts, seen);
  }

  /** Adds the steps that lead to `found`, if that is not what the file last held. */
  addGap(found: Buffer | undefined, seen: Sighting): void {
    this.#addCommittedEdits(seen);
    const tracked = seen.isToday ? this.#git.staged : this.#git.headAt(seen.move).content;
    const isTrackedAndGone = !found && tracked?.length && !this.#wasDeleted(seen);
    // Such a file first went back to git's version, and then that vanished too.
    const next = isTrackedAndGone ? tracked : found;
    this.#removeIfOtherRecord(next, seen);
    if (isTrackedAndGone) this.#addChangeByGit(next, seen);
    else this.#explain(next, seen);
    if (isTrackedAndGone) this.#addRemovalOfTracked(tracked, seen);
    this.#move = Math.max(this.#move, seen.move);
  }

  /** Ends the timeline as the removal of its worktree does, with a wipe of all that is not committed. */
  addRemoval(seen: Sighting): void {
    this.#addCommittedEdits(seen);
    const count = this.steps.length;
    const { content } = this.#git.headAt(seen.move);
    this.#removeIfOtherRecord(content, seen);
    this.#addChangeByGit(content, seen);
    for (const step of this.steps.slice(count)) step.isRemoval = true;
  }

  /** A record that was never committed may have been wiped before git brought another with its id. */
  #removeIfOtherRecord(found: Buffer | undefined, seen: Sighting): void {
    const head = this.#git.headAt(seen.move).content;
    if (!head || !found || isSameContent(found, this.#content) || !this.#writes.isUncommitted(EXISTS, seen)) return;
    if (!areAlike(this.#file, head, found) || areAlike(this.#file, head, this.#content)) return;
    this.#addChangeByGit(undefined, seen);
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
      const uncommitted = differingKeys(parts, this.#parts).filter(
        (key) => !edited.includes(key) && this.#writes.isUncommitted(key, seen),
      );
      const isWhole = !content || parts.has(BYTES) || this.#parts.size === 0;
      const found = isWhole ? parts : withPartsOf(parts, this.#parts, new Set(uncommitted));
      this.#explain(contentOf(this.#file, found, [content]), seen);
      this.#move = move;
    }
  }

  #hasSeen(key: string, value: unknown): boolean {
    return holds(this.#parts, key, value) || this.#writes.hasEverWritten(key, value);
  }

  #wasDeleted(seen: Sighting): boolean {
    // A stash of the deletion brings the file back, and the removal of its folder may then have taken it again.
    const isBackFromStash = seen.isFolderGone && this.#writes.isStashed(EXISTS);
    return this.#parts.size === 0 && this.#writes.isNewerThanHead(EXISTS, seen) && !isBackFromStash;
  }

  #explain(found: Buffer | undefined, seen: Sighting): void {
    if (found && isSameContent(found, this.#unreadable?.content ?? this.#content)) return;
    const parts = partsOf(this.#file, found);
    const isEdited = (key: string): boolean => this.#writes.causeOf(key, parts, seen, false) === "edit";
    const edited = changedKeys(this.#parts, parts).filter(isEdited);
    const isAsInHead = this.#isUnreadable(parts) && isSameContent(found, this.#git.headAt(seen.move).content);
    if (edited.length === 0 || isAsInHead || this.#git.isFromOtherCommit(found, seen))
      this.#addChangeByGit(found, seen);
    else this.#addEdit(found, edited, seen);
  }

  /** git's share of the gap is taken to have come first, so that the edit can be judged and undone by itself. */
  #addEdit(found: Buffer | undefined, edited: readonly string[], seen: Sighting): void {
    const parts = partsOf(this.#file, found);
    const unedited = this.#withArrivals(seen);
    const isWhole = this.#isUnreadable(parts) || edited.includes(EXISTS) || this.#wasDeleted(seen);
    const base = isWhole ? unedited : withPartsOf(parts, unedited, withListOrders(edited));
    const before = contentOf(this.#file, base, [this.#content, this.#git.headAt(seen.move).content, found]);
    if (changedKeys(this.#parts, base).length > 0) this.#addChangeByGit(before, seen);
    this.#addWrite("edit", { file: this.#file, before, after: found }, seen);
  }

  /** The last version, with the values that commits from elsewhere have brought since. */
  #withArrivals(seen: Sighting): Parts {
    const head = this.#git.headAt(seen.move).parts;
    const arrived = differingKeys(this.#parts, head).filter(
      (key) => this.#git.changesOf(key, this.#move, seen.move).at(-1)?.isCommit === false,
    );
    return this.#isUnreadable(head) ? this.#parts : withPartsOf(this.#parts, head, new Set(arrived));
  }

  #isUnreadable(parts: Parts): boolean {
    return parts.has(BYTES) && isRecordFile(this.#file);
  }

  /** Adds a step for each way in which git has changed the parts: by a wipe, by a stash and by a commit. */
  #addChangeByGit(after: Buffer | undefined, seen: Sighting): void {
    const change = { file: this.#file, before: this.#unreadable?.content ?? this.#content, after };
    const parts = partsOf(this.#file, after);
    if (this.#isUnreadable(parts)) {
      if (!isSameContent(change.before, after)) this.#addWrite("commit", change, seen);
      return;
    }
    const changed = changedKeys(this.#parts, parts);
    const causes = changed.map((key) => this.#writes.causeOf(key, parts, seen, true));
    for (const kind of ["wipe", "stash", "commit"] as const) {
      const keys = changed.filter((_, index) => causes[index] === kind);
      const breaking = kind === "wipe" ? this.#unreadable?.edit : undefined;
      if (keys.length === 0 && !breaking) continue;
      const step = this.#addStep(kind, change, keys, seen);
      if (kind !== "commit") step.taken = this.#writes.taken(keys, this.#parts, seen, this.#view);
      if (step.taken) this.#taken.push(step.taken);
      const value = breaking?.after?.toString();
      if (breaking)
        step.taken?.values.push({
          key: BYTES,
          value,
          seen: breaking,
          writer: breaking,
          isDamage: true,
          superseded: [],
        });
    }
    this.#moveTo(after, parts);
    for (const key of changed) if (this.#writes.replaceByGit(key, parts)) this.#noteReturn(key, parts.get(key));
  }

  /** All of a tracked file is lost when it vanishes, whatever has been committed. */
  #addRemovalOfTracked(tracked: Buffer, seen: Sighting): void {
    const source = partsOf(this.#file, tracked);
    const keys = [...source.keys()];
    // A dismissal covers only the values from before it, so git's values must not be dated today.
    const written = { time: this.#entry?.time ?? 0 };
    const step = this.#addStep("wipe", { file: this.#file, before: tracked, after: undefined }, keys, seen);
    step.taken = {
      source,
      values: keys.map((key) => ({ key, value: source.get(key), seen: written, superseded: [] })),
    };
    this.#taken.push(step.taken);
    this.#moveTo(undefined);
    for (const key of keys) this.#writes.takeAway(key);
  }

  #addWrite(kind: StepKind, change: FileChange, seen: Sighting): void {
    const content = presentContent(this.#file, change.after);
    const parts = partsOf(this.#file, content);
    const isUnreadable = this.#isUnreadable(parts);
    const step = this.#addStep(kind, change, isUnreadable ? [BYTES] : changedKeys(this.#parts, parts), seen);
    if (!isUnreadable) this.#noteWrites(step, differingKeys(this.#parts, parts), parts, seen);
    this.#moveTo(content, parts);
    if (this.#unreadable && kind === "edit") this.#unreadable.edit = step;
  }

  #noteWrites(step: Step, keys: readonly string[], parts: Parts, seen: Sighting): void {
    const isUndone = step.kind === "entry" && step.entry !== undefined && isUndoneIn(step.entry, this.#file);
    const stands =
      !isUndone && !(step.entry?.undoes.length && this.steps.some((earlier) => undoesRecovery(step, earlier)));
    for (const key of keys) {
      this.#writes.add(key, { value: parts.get(key), replaced: this.#parts.get(key), step, seen });
      if (stands && (step.after || key === EXISTS)) this.#noteReturn(key, parts.get(key));
    }
  }

  /** A value that is in the file again is no longer taken. */
  #noteReturn(key: string, value: unknown): void {
    for (const taken of this.#taken)
      taken.values = taken.values.filter((one) => one.key !== key || !isSameValue(one.value, value));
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
    this.#unreadable = content && this.#isUnreadable(parts) ? { content } : undefined;
    if (this.#unreadable) return;
    this.#content = content;
    this.#parts = parts;
  }
}
