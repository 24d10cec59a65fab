// Works out what one file holds once some of its changes are taken back. The caller passes in the file's changes from
// the newest to the oldest, each to either `takeBack` or `keep`, and then asks for the `result`. Nothing is written.
//
// A later change is in the way only where it set the same part of a record. For example, adding T3 to a sprint's
// taskIds is not in the way of taking back the addition of T2.

import { isSameValue, type JsonPath, startsWith } from "../base/json/value.ts";
import { type HistoryItem, isUndo, isUndoneIn } from "../history/items.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { idsOf, isSameOrder } from "../store/id-lists.ts";
import { mergeFiles } from "../store/merge.ts";
import { EXISTS, isLog, isSoundRecord, type Part, type Parts, partOf, partsOf } from "../store/parts.ts";
import { isSameVersion } from "../store/source.ts";
import { type LaterEntry, NOT_HELD, type Obstacle } from "./conflict.ts";
import { splitLogAt } from "./rewound-log.ts";

interface ChangedPart {
  key: string;
  kind: Part["kind"];
  /** The field that the part belongs to. An empty path stands for the whole file. */
  path: JsonPath;
  before?: unknown;
  after?: unknown;
}

type LaterPart = ChangedPart & { by: LaterEntry };

const WHOLE_FILE: ChangedPart = { key: EXISTS, kind: "exists", path: [] };

/** A container counts only where nothing in it changed, so that two changes can each add a key to a new object. */
function changedParts(change: FileChange): ChangedPart[] {
  const old = partsOf(change.file, change.before);
  const now = partsOf(change.file, change.after);
  if (!isSoundRecord(old) || !isSoundRecord(now)) return [WHOLE_FILE];
  const changed = [...new Set([...old.keys(), ...now.keys()])].flatMap((key) => {
    const [before, after] = [old.get(key), now.get(key)];
    const part = isSameValue(before, after) ? undefined : partOf(key);
    if (!part || !("field" in part) || (part.kind === "order" && isSameOrder(idsOf(before), idsOf(after)))) return [];
    return { key, kind: part.kind, path: part.kind === "key" ? [part.field, part.name] : [part.field], before, after };
  });
  const isAlone = (part: ChangedPart): boolean => changed.every((one) => one === part || one.path[0] !== part.path[0]);
  return changed.filter((part) => part.kind !== "container" || isAlone(part));
}

/** A list that has lost the ids that were moved fits both the old and the new order, and does not hold the change. */
function holds(parts: Parts, { key, kind, before, after }: ChangedPart): boolean {
  if (!isSoundRecord(parts)) return false;
  if (kind !== "order") return isSameValue(parts.get(key), after);
  const ids = idsOf(parts.get(key));
  return isSameOrder(ids, idsOf(after)) && !isSameOrder(ids, idsOf(before));
}

function isSameField(one: JsonPath, other: JsonPath): boolean {
  return startsWith(one, other) || startsWith(other, one);
}

function isInList({ kind }: ChangedPart): boolean {
  return kind === "id" || kind === "order";
}

export class RewoundFile {
  /** Whether a change had to be merged out, so that the result may be laid out differently from any earlier version. */
  isMerged = false;
  /** From what is on the disk to what the file holds without the changes that have been taken back so far. */
  #change: FileChange;
  /** A log's lines that stay, last first. Joining them to the log after each change would take quadratic time. */
  readonly #laterLines: Buffer[] = [];
  /** The parts that later changes set and that the file still holds, each from its newest change. */
  readonly #kept = new Map<string, LaterPart>();
  /** A recovery mostly repeats what earlier entries set, so its parts are in nobody's way. They only explain a conflict. */
  readonly #recovered: LaterPart[] = [];
  /** The newest later write of the whole file. It has `by` only if the file still is as that write left it. */
  #lastWrite: { change: FileChange; by?: LaterEntry } | undefined;

  constructor(file: string, onDisk: Buffer | undefined) {
    this.#change = { file, before: onDisk, after: onDisk };
  }

  /** Notes a change that is not being taken back. */
  keep(change: FileChange, item: HistoryItem): void {
    const { file, after: content } = this.#change;
    const by = { id: item.id, command: item.command };
    const isAsLeft = isSameContent(content, change.after);
    if (!change.isAppend) this.#lastWrite ??= { change, by: isAsLeft ? by : undefined };
    // An undo and the change that it took back cancel out, so neither is in the way of an older change.
    if (isLog(file) || isUndo(item) || isUndoneIn(item, file)) return;
    const parts = partsOf(file, content);
    const holdsWholeFile = isAsLeft || (!change.before && content !== undefined);
    for (const part of changedParts(change)) {
      if (!(part === WHOLE_FILE ? holdsWholeFile : holds(parts, part))) continue;
      if (item.door === "recover") this.#recovered.push({ ...part, by });
      else if (!this.#kept.has(part.key)) this.#kept.set(part.key, { ...part, by });
    }
  }

  /** Takes a change back, or else returns what prevents that. */
  takeBack(change: FileChange): Obstacle | undefined {
    const obstacle = isLog(change.file)
      ? this.#takeOutOfLog(change)
      : (this.#conflictWithKept(change) ?? this.#takeOutOfRecord(change));
    if (!obstacle && !change.after) this.#change = { ...this.#change, mode: change.mode, link: change.link };
    return obstacle;
  }

  result(): FileChange {
    if (this.#laterLines.length === 0) return this.#change;
    const pieces = [this.#change.after ?? Buffer.alloc(0), ...this.#laterLines.toReversed()];
    return { ...this.#change, after: Buffer.concat(pieces) };
  }

  #takeOutOfLog(change: FileChange): Obstacle | undefined {
    const split = splitLogAt(change, this.#change.after);
    const by = this.#lastWrite?.by;
    if (split === "not-found" && by) return { type: "changed-again", fields: [], by };
    if (typeof split === "string") return NOT_HELD;
    this.#change.after = split.earlier;
    if (split.later.length > 0) this.#laterLines.push(split.later);
    return undefined;
  }

  #takeOutOfRecord({ before, after }: FileChange): Obstacle | undefined {
    const current = this.#change.after;
    if (isSameContent(current, after)) {
      this.#change.after = before;
      return undefined;
    }
    const notHeld = { ...NOT_HELD, by: this.#lastWrite?.by };
    if (!current || isSameContent(current, before)) return notHeld;
    const merged = mergeFiles(after, current, before);
    const fields = merged?.conflicts ?? [];
    // The contents are compared as records and not as bytes, since git may have changed the line ends on checkout.
    const isChangedAgain = merged ? fields.length > 0 : !isSameVersion(after, current);
    if (isChangedAgain) return { type: "changed-again", fields, by: this.#writerOf(fields) };
    if (merged?.content === current) return notHeld;
    this.#change.after = merged?.content ?? before;
    this.isMerged = true;
    return undefined;
  }

  /**
   * The recovery or last write that set one of these fields, or any if there are none. A write that only carried over
   * a value from outside the guard is not named, because taking it back would not help.
   */
  #writerOf(fields: readonly JsonPath[]): LaterEntry | undefined {
    const isConcerned = ({ path }: ChangedPart): boolean => fields.some((field) => isSameField(field, path));
    const recovered = this.#recovered.find((part) => fields.length === 0 || isConcerned(part));
    if (recovered || !this.#lastWrite) return recovered?.by;
    const { change, by } = this.#lastWrite;
    return fields.length === 0 || changedParts(change).some(isConcerned) ? by : undefined;
  }

  /** Finds the newest kept change that would be lost or altered if this change were taken back. */
  #conflictWithKept(change: FileChange): Obstacle | undefined {
    if (this.#kept.size === 0) return undefined;
    const changed = changedParts(change);
    const parts = partsOf(change.file, this.#change.after);
    for (const kept of this.#kept.values()) {
      if (kept.key === EXISTS || changed.includes(WHOLE_FILE))
        return { type: "changed-again", fields: [], by: kept.by };
      const overwritten = changed.filter((part) => {
        if (!isSameField(part.path, kept.path)) return false;
        if (!isInList(part) || !isInList(kept) || part.key === kept.key) return true;
        // Adding and removing ids can disturb a list's order, and then the earlier order cannot be put back.
        return part.kind === "order" && !holds(parts, part);
      });
      const fields = new Map(overwritten.map(({ path }) => [JSON.stringify(path), path]));
      if (fields.size > 0) return { type: "changed-again", fields: [...fields.values()], by: kept.by };
    }
    return undefined;
  }
}
