// Works out what the files must hold for some items of the history to be taken back. It goes through the history once,
// from the newest entry back to the oldest of those items, and writes nothing.
//
// A later change is in the way only where it set the same part of a record. For example, adding T3 to a sprint's
// taskIds is not in the way of taking back the addition of T2.

import { isSameValue, type JsonObject, type JsonPath, keepEntries, startsWith } from "../base/json.ts";
import { readBytesIfFile } from "../base/paths.ts";
import { type HistoryItem, isUndo, isUndoneIn, readItems } from "../history/items.ts";
import type { HistoryQuery } from "../history/read.ts";
import { idsOf, isSameOrder, mergeFiles } from "../store/merge.ts";
import { differingKeys, EXISTS, isLog, isSoundRecord, type Part, type Parts, partOf, partsOf } from "../store/parts.ts";
import { type FileChange, isSameContent, isSameVersion, recordIn } from "../store/source.ts";
import { type Hindrance, type LaterEntry, NOT_HELD, type UndoEffects } from "./effects.ts";

const NO_TEXT = Buffer.alloc(0);

interface SplitLog {
  /** The log up to the change, with whatever the change cleared. It is undefined if the change created the log. */
  earlier: Buffer | undefined;
  later: Buffer;
}

/** Returns "not-found" if the log lacks the change's lines, and "restored" if it has the cleared lines again. */
function splitLogAt(change: FileChange, log: Buffer = NO_TEXT): SplitLog | "not-found" | "restored" {
  const { before, after = NO_TEXT, isAppend } = change;
  const wasCleared = after.length === 0;
  if (wasCleared && before?.length && log.includes(before)) return "restored";
  const start = wasCleared ? 0 : log.lastIndexOf(after);
  if (start < 0) return "not-found";
  const earlier = log.subarray(0, start);
  const later = log.subarray(start + after.length);
  if (isAppend) return { earlier, later };
  return { earlier: before || start > 0 ? Buffer.concat([earlier, before ?? NO_TEXT]) : undefined, later };
}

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
  const changed = differingKeys(old, now).flatMap((key) => {
    const [before, after] = [old.get(key), now.get(key)];
    const part = partOf(key);
    if (!("field" in part) || (part.kind === "order" && isSameOrder(idsOf(before), idsOf(after)))) return [];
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

/**
 * What one file holds once some of its changes are taken back. It is given the file's changes from the newest to the
 * oldest, each by either `takeBack` or `keep`.
 */
class RewoundFile {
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
  takeBack(change: FileChange): Hindrance | undefined {
    const obstacle = isLog(change.file)
      ? this.#takeOutOfLog(change)
      : (this.#conflictWithKept(change) ?? this.#takeOutOfRecord(change));
    if (!obstacle && !change.after) this.#change = { ...this.#change, mode: change.mode, link: change.link };
    return obstacle;
  }

  result(): FileChange {
    if (this.#laterLines.length === 0) return this.#change;
    const pieces = [this.#change.after ?? NO_TEXT, ...this.#laterLines.toReversed()];
    return { ...this.#change, after: Buffer.concat(pieces) };
  }

  #takeOutOfLog(change: FileChange): Hindrance | undefined {
    const split = splitLogAt(change, this.#change.after);
    const by = this.#lastWrite?.by;
    if (split === "not-found" && by) return { type: "changed-again", fields: [], by };
    if (typeof split === "string") return NOT_HELD;
    this.#change.after = split.earlier;
    if (split.later.length > 0) this.#laterLines.push(split.later);
    return undefined;
  }

  #takeOutOfRecord({ before, after }: FileChange): Hindrance | undefined {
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
  #conflictWithKept(change: FileChange): Hindrance | undefined {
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

/** Lets the caller refuse a change that its file seems to hold. Such a change is reported as missing. */
export type MayTakeBack = (change: FileChange, item: HistoryItem) => boolean;

type RewoundFiles = ReadonlyMap<string, RewoundFile>;

function openFiles(store: string, chosen: readonly HistoryItem[]): RewoundFiles {
  const files = new Set(chosen.flatMap(({ changes }) => changes.map(({ file }) => file)));
  return new Map([...files].map((file) => [file, new RewoundFile(file, readBytesIfFile(`${store}/${file}`))]));
}

/**
 * Gives the chosen items together with the other entries that were made after the oldest of them, newest first. Those
 * others are not taken back, but they can be in the way of a chosen item.
 */
function* withLaterEntries(
  query: HistoryQuery,
  chosen: readonly HistoryItem[],
  files: RewoundFiles,
): Generator<{ item: HistoryItem; isChosen: boolean }> {
  const chosenIds = new Set(chosen.map(({ id }) => id));
  const oldestEntry = chosen.at(-1)?.undoMark.entry ?? Infinity;
  const wants: HistoryQuery["wants"] = (file, { entry }) =>
    entry > oldestEntry && !chosenIds.has(entry) && files.has(file);
  const waiting = chosen.toReversed();
  for (const later of readItems({ ...query, wants })) {
    if (later.undoMark.entry <= oldestEntry) break;
    while ((waiting.at(-1)?.undoMark.entry ?? 0) >= later.undoMark.entry)
      yield { item: waiting.pop() as HistoryItem, isChosen: true };
    yield { item: later, isChosen: false };
  }
  for (const item of waiting.toReversed()) yield { item, isChosen: true };
}

/** Takes one item's changes out of the files, and adds the outcome to `effects`. */
function takeBackItem(item: HistoryItem, files: RewoundFiles, mayTakeBack: MayTakeBack, effects: UndoEffects): void {
  const changes = item.changes.filter(({ file }) => !item.undoneFiles.has(file));
  const takenFiles: string[] = [];
  for (const change of changes) {
    const { file } = change;
    const obstacle = mayTakeBack(change, item) ? files.get(file)?.takeBack(change) : NOT_HELD;
    if (!obstacle) takenFiles.push(file);
    else if (obstacle.type === "not-held") effects.missing.push({ ...obstacle, file, item });
    else effects.conflicts.push({ ...obstacle, file, item });
  }
  if (takenFiles.length === changes.length) {
    effects.items.push(item);
    effects.undoes.push(item.undoMark);
  } else if (takenFiles.length > 0) {
    effects.items.push(item);
    for (const file of takenFiles) effects.undoes.push({ ...item.undoMark, file });
  }
}

/** A record's fields, without the empty objects that taking out an object's last key leaves behind. */
function filledFields(content: Buffer | undefined): JsonObject {
  return keepEntries(recordIn(content) ?? {}, (_, value) => !isSameValue(value, {}));
}

/**
 * Taking a change out by a merge rewrites the record in Forge's layout, which may differ from the file's own. If the
 * result equals a version from before an undone entry, the file gets that version's bytes instead. So after all of a
 * record's entries are undone, in any order, git sees no change.
 */
function preferEarlierBytes(query: HistoryQuery, mergedChanges: ReadonlyMap<string, FileChange>): void {
  for (const item of readItems({ ...query, wants: (file) => mergedChanges.has(file) })) {
    for (const { file, before } of item.changes) {
      const merged = mergedChanges.get(file);
      if (!merged || !before || !isUndoneIn(item, file)) continue;
      if (isSameValue(filledFields(before), filledFields(merged.after))) merged.after = before;
    }
  }
}

/** `chosen` must be ordered from the newest item to the oldest. */
export function reverse(query: HistoryQuery, chosen: readonly HistoryItem[], mayTakeBack: MayTakeBack): UndoEffects {
  const effects: UndoEffects = { changes: [], conflicts: [], missing: [], items: [], undoes: [] };
  const files = openFiles(query.store, chosen);
  for (const { item, isChosen } of withLaterEntries(query, chosen, files)) {
    if (isChosen) takeBackItem(item, files, mayTakeBack, effects);
    else for (const change of item.changes) files.get(change.file)?.keep(change, item);
  }

  const mergedChanges = new Map<string, FileChange>();
  for (const rewound of files.values()) {
    const change = rewound.result();
    if (isSameContent(change.before, change.after)) continue;
    effects.changes.push(change);
    if (rewound.isMerged) mergedChanges.set(change.file, change);
  }
  if (mergedChanges.size > 0) preferEarlierBytes(query, mergedChanges);
  return effects;
}
