// Works out what the files must hold for one moment of the history to be taken back.

import path from "node:path";
import type { FieldChange } from "../../base/json/diff.ts";
import { fieldChanges } from "../../base/json/diff.ts";
import { patched } from "../../base/json/patch.ts";
import type { JsonObject, JsonPath } from "../../base/json/value.ts";
import { isSameValue, keepEntries, startsWith, valueAt } from "../../base/json/value.ts";
import { readBytesIfFile } from "../../base/paths.ts";
import { recordText } from "../../forge/defaults.ts";
import { PROGRESS_LOG } from "../../forge/entities.ts";
import type { FileChange } from "../file-changes.ts";
import { isSameContent } from "../file-changes.ts";
import { storedFrom } from "../source.ts";
import type { Reading } from "./read.ts";
import type { Moment } from "./timeline.ts";
import { timeline } from "./timeline.ts";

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

function laterEntries(reading: Reading, moment: Moment, changes: readonly FileChange[]): Map<string, Later> {
  const byFile = new Map(changes.filter(({ file }) => !isLog(file)).map((change) => [change.file, change]));
  const found = new Map<string, Later>();
  for (const later of timeline({ ...reading, wants: (file, entry) => entry > moment.self.entry && byFile.has(file) })) {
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

/** The keys of `old` in their old order, and then the others. */
function inOrderOf(old: JsonObject, record: JsonObject): JsonObject {
  const keys = new Set([...Object.keys(old).filter((key) => Object.hasOwn(record, key)), ...Object.keys(record)]);
  return Object.fromEntries([...keys].map((key) => [key, record[key]]));
}

function reversedRecord(change: FileChange, now: Buffer | undefined): Buffer | Conflict {
  const [fields, old, current] = [fieldsOf(change), storedFrom(change.before).record, storedFrom(now)];
  if (!fields || !old || !current.record || current.flaw) return { file: change.file, fields: [] };
  const isUntouched = ({ path, before, after }: FieldChange): boolean =>
    [after, before].some((side) => isSameValue(valueAt(current.record, path), side));
  const touched = fields.filter((field) => !isUntouched(field));
  if (touched.length > 0) return { file: change.file, fields: touched.map(({ path }) => path) };
  const reverted = patched(
    current.record,
    fields.map(({ path, before }) => ({ path, value: before })),
  );
  // An object goes with its last key, unless it was empty before.
  const isLeftEmpty = (key: string, value: unknown): boolean =>
    !isSameValue(old[key], {}) && isSameValue(value, {}) && fields.some(({ path }) => path[0] === key);
  const record = inOrderOf(
    old,
    keepEntries(reverted, (key, value) => !isLeftEmpty(key, value)),
  );
  return isSameValue(record, old) && change.before ? change.before : Buffer.from(recordText(record));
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
function preferEarlierBytes(reading: Reading, merged: ReadonlyMap<string, FileChange>): void {
  const essence = (bytes: Buffer | undefined): JsonObject =>
    keepEntries(storedFrom(bytes).record ?? {}, (_, value) => !isSameValue(value, {}));
  for (const { changes, undoneBy, undoneFiles } of timeline({ ...reading, wants: (file) => merged.has(file) })) {
    for (const { file, before } of changes.filter(({ file }) => undoneBy || undoneFiles.includes(file))) {
      const change = merged.get(file);
      if (change && before && isSameValue(essence(before), essence(change.after))) change.after = before;
    }
  }
}

export function reverse(reading: Reading, moment: Moment): Reversal {
  const undone = new Set(moment.undoneFiles);
  const changes = moment.changes.filter(({ file }) => !undone.has(file));
  const later = laterEntries(reading, moment, changes);
  const reversal: Reversal = { changes: [], conflicts: [] };
  const merged = new Map<string, FileChange>();
  for (const change of changes) {
    const { file, mode, link } = change;
    const now = readBytesIfFile(`${reading.store}/${file}`);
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
  if (merged.size > 0) preferEarlierBytes(reading, merged);
  return reversal;
}
