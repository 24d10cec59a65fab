// One file, as its changes are taken back or passed over from the newest to the oldest.

import path from "node:path";
import { type FieldChange, fieldChanges } from "../base/json/diff.ts";
import { isSameValue, type JsonPath, startsWith, valueAt } from "../base/json/value.ts";
import { PROGRESS_LOG } from "../forge/entities.ts";
import type { TimelineItem } from "../history/timeline.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { isIdList, mergeFiles } from "../store/merge.ts";
import { isSameRecord, soundRecord } from "../store/source.ts";
import type { Conflict, LaterEntry } from "./conflict.ts";

export type Obstacle = Pick<Conflict, "fields" | "by" | "isMissing">;

export const NOT_HELD: Obstacle = { fields: [], isMissing: true };

const NOTHING = Buffer.alloc(0);

/** Undefined where a side is no record, so that the file changed as a whole. */
function fieldsOf({ before, after }: FileChange): FieldChange[] | undefined {
  const [old, next] = [soundRecord(before), soundRecord(after)];
  return old && next && fieldChanges(old, next);
}

export class RewoundFile {
  isMerged = false;
  readonly #file: string;
  readonly #onDisk: Buffer | undefined;
  #content: Buffer | undefined;
  /** The later lines of a log that stay, last ones first. Joining them at each step would take quadratic time. */
  readonly #laterLines: Buffer[] = [];
  #deleted: Pick<FileChange, "mode" | "link"> = {};
  /** For each field, the newest later change that stands and that the file holds. An empty path is the whole file. */
  readonly #laterChanges = new Map<string, { path: JsonPath; by: LaterEntry; isIdList?: boolean }>();
  /** The newest later entry of any kind, if the file is as that left it. Null once it is known that it is not. */
  #newest: LaterEntry | null | undefined;

  constructor(file: string, content: Buffer | undefined) {
    this.#file = file;
    this.#onDisk = content;
    this.#content = content;
  }

  get #isLog(): boolean {
    return path.basename(this.#file) === PROGRESS_LOG;
  }

  /** Notes a later change that is to stay. */
  passOver(change: FileChange, { id, command, undoes, undoneBy, undoneFiles }: TimelineItem): void {
    const by = { id, command };
    const isAsLeft = isSameContent(this.#content, change.after);
    if (this.#newest === undefined && !change.isAppend) this.#newest = isAsLeft ? by : null;
    if (this.#isLog || undoes.length > 0 || undoneBy || undoneFiles.has(this.#file)) return;
    const [fields, record] = [fieldsOf(change), soundRecord(this.#content)];
    const held = fields
      ?.filter(({ path, after }) => record && isSameValue(valueAt(record, path), after))
      .map(({ path, before, after }) => ({ path, isIdList: isIdList(path, before, after) }));
    for (const field of held ?? (isAsLeft || (!change.before && this.#content) ? [{ path: [] }] : [])) {
      const key = field.path.join("\0");
      if (!this.#laterChanges.has(key)) this.#laterChanges.set(key, { ...field, by });
    }
  }

  /** Returns what stands in the way, if anything does. */
  takeBack(change: FileChange): Obstacle | undefined {
    const obstacle = this.#isLog
      ? this.#takeBackLines(change)
      : (this.#laterConflict(change) ?? this.#takeBackRecord(change));
    if (!obstacle && !change.after) this.#deleted = { mode: change.mode, link: change.link };
    return obstacle;
  }

  result(): FileChange {
    const lines = this.#laterLines.toReversed();
    const after = lines.length > 0 ? Buffer.concat([this.#content ?? NOTHING, ...lines]) : this.#content;
    return { file: this.#file, before: this.#onDisk, after, ...this.#deleted };
  }

  #laterConflict(change: FileChange): Obstacle | undefined {
    const fields = this.#laterChanges.size > 0 ? fieldsOf(change) : undefined;
    for (const { path, by, isIdList } of this.#laterChanges.values()) {
      if (!fields || path.length === 0) return { fields: [], by };
      const shared = fields.filter(
        (field) => !isIdList && (startsWith(field.path, path) || startsWith(path, field.path)),
      );
      if (shared.length > 0) return { fields: shared.map((field) => field.path), by };
    }
    return undefined;
  }

  #takeBackRecord({ before, after }: FileChange): Obstacle | undefined {
    const now = this.#content;
    if (isSameContent(now, after)) {
      this.#content = before;
      return undefined;
    }
    const merged = mergeFiles(after, now, before);
    if (!now || isSameContent(now, before) || (merged?.content === now && merged.conflicts.length === 0))
      return { ...NOT_HELD, by: this.#newest ?? undefined };
    // git may have checked the record out with other line ends.
    if (merged ? merged.conflicts.length > 0 : !isSameRecord(after, now))
      return { fields: merged?.conflicts ?? [], by: this.#newest ?? undefined };
    this.#content = merged?.content ?? before;
    this.isMerged = true;
    return undefined;
  }

  /** Takes out what was added to a log, and puts back what was cleared. Later lines stay. */
  #takeBackLines({ before, after = NOTHING, isAppend }: FileChange): Obstacle | undefined {
    const text = this.#content ?? NOTHING;
    const at = after.length > 0 ? text.lastIndexOf(after) : 0;
    if (at < 0) return this.#newest ? { fields: [], by: this.#newest } : NOT_HELD;
    if (after.length === 0 && before?.length && text.includes(before)) return NOT_HELD;
    if (at + after.length < text.length) this.#laterLines.push(text.subarray(at + after.length));
    if (isAppend) this.#content = text.subarray(0, at);
    else this.#content = at > 0 || before ? Buffer.concat([text.subarray(0, at), before ?? NOTHING]) : undefined;
    return undefined;
  }
}
