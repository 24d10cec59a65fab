// Works out what the files must hold for some moments of the history to be taken back, in one pass from the newest.

import { isSameValue, type JsonObject, type JsonPath, keepEntries } from "../base/json/value.ts";
import { readBytesIfFile } from "../base/paths.ts";
import type { Undoes } from "../history/format.ts";
import type { HistoryQuery } from "../history/read.ts";
import { type Moment, timeline } from "../history/timeline.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { storedFrom } from "../store/source.ts";
import { NOT_HELD, RewoundFile } from "./rewound-file.ts";

export type Later = Pick<Moment, "id" | "command">;

export interface Conflict {
  file: string;
  /** Without any, the whole file is at stake. */
  fields: JsonPath[];
  /** The later change, unless that was made outside. */
  by?: Later;
  /** The change that cannot be taken back. */
  moment: Moment;
  /** The file does not hold that change, as after git stash or on another branch. */
  isMissing?: boolean;
}

export interface Reversal {
  /** From what each file holds now to what it will hold. */
  changes: FileChange[];
  conflicts: Conflict[];
  /** The changes that the files do not hold. They are neither taken back nor marked as undone. */
  missing: Conflict[];
  /** The moments of which something is taken back, and the marks that say so. */
  moments: Moment[];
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
  chosen: readonly Moment[],
  counts: (change: FileChange, moment: Moment) => boolean,
): Reversal {
  const reversal: Reversal = { changes: [], conflicts: [], missing: [], moments: [], undoes: [] };
  const files = new Map<string, RewoundFile>();
  for (const { file } of chosen.flatMap(({ changes }) => changes))
    if (!files.has(file)) files.set(file, new RewoundFile(file, readBytesIfFile(`${query.store}/${file}`)));

  function takeBack(moment: Moment): void {
    const changes = moment.changes.filter(({ file }) => !moment.undoneFiles.has(file));
    const taken = changes.filter((change) => {
      const obstacle = counts(change, moment) ? files.get(change.file)?.takeBack(change) : NOT_HELD;
      if (obstacle)
        (obstacle.isMissing ? reversal.missing : reversal.conflicts).push({ file: change.file, moment, ...obstacle });
      return !obstacle;
    });
    if (taken.length === 0 && changes.length > 0) return;
    reversal.moments.push(moment);
    for (const undoes of taken.length < changes.length
      ? taken.map(({ file }) => ({ ...moment.self, file }))
      : [moment.self])
      reversal.undoes.push(undoes);
  }

  const [ids, oldest] = [new Set(chosen.map(({ id }) => id)), chosen.at(-1)?.self.entry ?? Infinity];
  const laters = timeline({
    ...query,
    wants: (file, { entry }) => entry > oldest && !ids.has(entry) && files.has(file),
  });
  let next = 0;
  for (const later of laters) {
    if (later.self.entry <= oldest) break;
    while ((chosen[next]?.self.entry ?? 0) >= later.self.entry) takeBack(chosen[next++] as Moment);
    for (const change of later.changes) files.get(change.file)?.passOver(change, later);
  }
  chosen.slice(next).forEach(takeBack);

  const merged = new Map<string, FileChange>();
  for (const rewound of files.values()) {
    const change = rewound.result();
    if (isSameContent(change.before, change.after)) continue;
    reversal.changes.push(change);
    if (rewound.isMerged) merged.set(change.file, change);
  }
  if (merged.size > 0) preferEarlierBytes(query, merged);
  return reversal;
}
