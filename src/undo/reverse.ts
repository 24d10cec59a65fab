// Works out what the files must hold for some items of the history to be taken back. It goes through the history once,
// from the newest entry back to the oldest of those items, and writes nothing.

import { isSameValue, type JsonObject, keepEntries } from "../base/json/value.ts";
import { readBytesIfFile } from "../base/paths.ts";
import { type HistoryItem, isUndoneIn, readItems } from "../history/items.ts";
import type { HistoryQuery } from "../history/read.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { storedFrom } from "../store/source.ts";
import { NOT_HELD } from "./conflict.ts";
import type { UndoEffects } from "./effects.ts";
import { RewoundFile } from "./rewound-file.ts";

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
  return keepEntries(storedFrom(content).record ?? {}, (_, value) => !isSameValue(value, {}));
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
