// Works out what the files must hold for some items of the history to be taken back, in one pass from the newest.

import { isSameValue, type JsonObject, keepEntries } from "../base/json/value.ts";
import { readBytesIfFile } from "../base/paths.ts";
import type { Undoes } from "../history/format.ts";
import type { HistoryQuery } from "../history/read.ts";
import { type TimelineItem, timeline } from "../history/timeline.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { storedFrom } from "../store/source.ts";
import type { Conflict } from "./conflict.ts";
import { NOT_HELD, RewoundFile } from "./rewound-file.ts";

export interface UndoEffects {
  /** From what each file holds now to what it will hold. */
  changes: FileChange[];
  conflicts: Conflict[];
  /** The changes that the files do not hold. They are neither taken back nor marked as undone. */
  missing: Conflict[];
  /** The items of which something is taken back, and the marks that say so. */
  items: TimelineItem[];
  undoes: Undoes[];
}

/** Undos out of order merge their way back to an earlier version, which then gets its own bytes again. */
function preferEarlierBytes(query: HistoryQuery, merged: ReadonlyMap<string, FileChange>): void {
  const essence = (bytes: Buffer | undefined): JsonObject =>
    keepEntries(storedFrom(bytes).record ?? {}, (_, value) => !isSameValue(value, {}));
  for (const { changes, undoneBy, undoneFiles } of timeline({ ...query, wants: (file) => merged.has(file) })) {
    for (const { file, before } of changes.filter(({ file }) => undoneBy || undoneFiles.has(file))) {
      const change = merged.get(file);
      if (change && before && isSameValue(essence(before), essence(change.after))) change.after = before;
    }
  }
}

/** `chosen` is newest first. `counts` may rule out a change that the files seem to hold. */
export function reverse(
  query: HistoryQuery,
  chosen: readonly TimelineItem[],
  counts: (change: FileChange, item: TimelineItem) => boolean,
): UndoEffects {
  const effects: UndoEffects = { changes: [], conflicts: [], missing: [], items: [], undoes: [] };
  const files = new Map<string, RewoundFile>();
  for (const { file } of chosen.flatMap(({ changes }) => changes))
    if (!files.has(file)) files.set(file, new RewoundFile(file, readBytesIfFile(`${query.store}/${file}`)));

  function takeBack(item: TimelineItem): void {
    const changes = item.changes.filter(({ file }) => !item.undoneFiles.has(file));
    const taken = changes.filter((change) => {
      const obstacle = counts(change, item) ? files.get(change.file)?.takeBack(change) : NOT_HELD;
      if (obstacle)
        (obstacle.isMissing ? effects.missing : effects.conflicts).push({ file: change.file, item, ...obstacle });
      return !obstacle;
    });
    if (taken.length === 0 && changes.length > 0) return;
    effects.items.push(item);
    for (const undoes of taken.length < changes.length
      ? taken.map(({ file }) => ({ ...item.undoMark, file }))
      : [item.undoMark])
      effects.undoes.push(undoes);
  }

  const [ids, oldest] = [new Set(chosen.map(({ id }) => id)), chosen.at(-1)?.undoMark.entry ?? Infinity];
  const laters = timeline({
    ...query,
    wants: (file, { entry }) => entry > oldest && !ids.has(entry) && files.has(file),
  });
  let next = 0;
  for (const later of laters) {
    if (later.undoMark.entry <= oldest) break;
    while ((chosen[next]?.undoMark.entry ?? 0) >= later.undoMark.entry) takeBack(chosen[next++] as TimelineItem);
    for (const change of later.changes) files.get(change.file)?.passOver(change, later);
  }
  chosen.slice(next).forEach(takeBack);

  const merged = new Map<string, FileChange>();
  for (const rewound of files.values()) {
    const change = rewound.result();
    if (isSameContent(change.before, change.after)) continue;
    effects.changes.push(change);
    if (rewound.isMerged) merged.set(change.file, change);
  }
  if (merged.size > 0) preferEarlierBytes(query, merged);
  return effects;
}
