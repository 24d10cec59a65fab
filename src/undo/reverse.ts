// Works out what the files must hold for one moment of the history to be taken back.

import path from "node:path";
import { type FieldChange, fieldChanges } from "../base/json/diff.ts";
import { isSameValue, type JsonObject, type JsonPath, keepEntries, startsWith } from "../base/json/value.ts";
import { readBytesIfFile } from "../base/paths.ts";
import { recordText } from "../forge/defaults.ts";
import { PROGRESS_LOG } from "../forge/entities.ts";
import type { HistoryQuery } from "../history/read.ts";
import { type Moment, timeline } from "../history/timeline.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { mergeRecords } from "../store/merge.ts";
import { soundRecord, storedFrom } from "../store/source.ts";

/** `by` is the later change, unless that was made outside. Without fields, the whole file is at stake. */
export interface Conflict {
  file: string;
  fields: JsonPath[];
  by?: Pick<Moment, "id" | "command">;
}

export interface Reversal {
  /** From what each file holds now to what it will hold. */
  changes: FileChange[];
  conflicts: Conflict[];
}

function isLog(file: string): boolean {
  return path.basename(file) === PROGRESS_LOG;
}

/** Undefined where a side is no record, so that the file changed as a whole. */
function fieldsOf({ before, after }: FileChange): FieldChange[] | undefined {
  const [old, next] = [storedFrom(before), storedFrom(after)];
  return old.record && next.record && !old.flaw && !next.flaw ? fieldChanges(old.record, next.record) : undefined;
}

/** The fields that both changes touch; none where either is a change of the whole file; undefined where they do not meet. */
function overlap(change: FileChange, later: FileChange): JsonPath[] | undefined {
  const [ours, theirs] = [fieldsOf(change), fieldsOf(later)];
  if (!ours || !theirs) return [];
  const shared = ours.filter(({ path }) =>
    theirs.some((other) => startsWith(path, other.path) || startsWith(other.path, path)),
  );
  return shared.length > 0 ? shared.map(({ path }) => path) : undefined;
}

interface Later {
  /** The newest later entry that touched the same fields and still stands. */
  conflict?: Conflict;
  /** The newest later entry of any kind, and what it left in the file. */
  newest?: { by: Conflict["by"]; left: Buffer | undefined };
}

function laterEntries(query: HistoryQuery, moment: Moment, changes: readonly FileChange[]): Map<string, Later> {
  const byFile = new Map(changes.filter(({ file }) => !isLog(file)).map((change) => [change.file, change]));
  const found = new Map<string, Later>();
  for (const later of timeline({ ...query, wants: (file, entry) => entry > moment.self.entry && byFile.has(file) })) {
    if (later.self.entry <= moment.self.entry) break;
    const by = { id: later.id, command: later.command };
    for (const change of later.changes) {
      const { file } = change;
      const { conflict, newest = { by, left: change.after } } = found.get(file) ?? {};
      const stands = !later.undoes && !later.undoneBy && !later.undoneFiles.includes(file);
      const fields = stands && !conflict ? overlap(byFile.get(file) as FileChange, change) : undefined;
      found.set(file, { newest, conflict: fields ? { file, fields, by } : conflict });
    }
  }
  return found;
}

/** Takes out what was added to a log and puts back what was cleared. Later lines stay. Null where the added lines are gone. */
function reversedLog({ before, after }: FileChange, now: Buffer | undefined): Buffer | undefined | null {
  const none = Buffer.alloc(0);
  const [text, added] = [now ?? none, after ?? none];
  const at = added.length > 0 ? text.lastIndexOf(added) : 0;
  if (at < 0) return null;
  const result = Buffer.concat([text.subarray(0, at), before ?? none, text.subarray(at + added.length)]);
  return result.length === 0 && !before ? undefined : result;
}

function reversedRecord({ file, before, after }: FileChange, now: Buffer | undefined): Buffer | Conflict {
  const [left, current, found] = [after, now, before].map(soundRecord);
  if (!left || !current || !found || !before) return { file, fields: [] };
  const { record, conflicts } = mergeRecords(left, current, found);
  if (conflicts.length > 0) return { file, fields: conflicts };
  return isSameValue(record, found) ? before : Buffer.from(recordText(record));
}

function reversed(change: FileChange, now: Buffer | undefined): Buffer | undefined | Conflict {
  if (isLog(change.file)) {
    const log = reversedLog(change, now);
    return log === null ? { file: change.file, fields: [] } : log;
  }
  return isSameContent(now, change.after) || isSameContent(now, change.before)
    ? change.before
    : reversedRecord(change, now);
}

/** Undos out of order merge their way back to an earlier version, which then gets its own bytes again. */
function preferEarlierBytes(query: HistoryQuery, merged: ReadonlyMap<string, FileChange>): void {
  const essence = (bytes: Buffer | undefined): JsonObject =>
    keepEntries(storedFrom(bytes).record ?? {}, (_, value) => !isSameValue(value, {}));
  for (const { changes, undoneBy, undoneFiles } of timeline({ ...query, wants: (file) => merged.has(file) })) {
    for (const { file, before } of changes.filter(({ file }) => undoneBy || undoneFiles.includes(file))) {
      const change = merged.get(file);
      if (change && before && isSameValue(essence(before), essence(change.after))) change.after = before;
    }
  }
}

export function reverse(query: HistoryQuery, moment: Moment): Reversal {
  const undone = new Set(moment.undoneFiles);
  const changes = moment.changes.filter(({ file }) => !undone.has(file));
  const later = laterEntries(query, moment, changes);
  const reversal: Reversal = { changes: [], conflicts: [] };
  const merged = new Map<string, FileChange>();
  for (const change of changes) {
    const { file, mode, link } = change;
    const now = readBytesIfFile(`${query.store}/${file}`);
    const { conflict, newest } = later.get(file) ?? {};
    const result = conflict ?? reversed(change, now);
    if (result && !Buffer.isBuffer(result))
      reversal.conflicts.push({ by: newest && isSameContent(now, newest.left) ? newest.by : undefined, ...result });
    else if (!isSameContent(now, result)) {
      const restored = { file, before: now, after: result, mode, link };
      reversal.changes.push(restored);
      if (!isLog(file) && !isSameContent(now, change.after)) merged.set(file, restored);
    }
  }
  if (merged.size > 0) preferEarlierBytes(query, merged);
  return reversal;
}
