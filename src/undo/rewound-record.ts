// Works out what one record holds once some of its changes are taken back. Later changes to other fields stay.

import type { JsonPath } from "../base/json/value.ts";
import { type HistoryItem, isUndo, isUndoneIn } from "../history/items.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { mergeFiles } from "../store/merge.ts";
import { isSameVersion, soundRecord } from "../store/source.ts";
import { type ChangePart, holdsPart, isSameField, keyOfPart, overlaps, partsOfChange } from "./change-parts.ts";
import { type LaterEntry, NOT_HELD, type Obstacle } from "./conflict.ts";
import { RewoundFile } from "./rewound-file.ts";

const WHOLE_FILE = "whole file";

interface KeptChange {
  part: ChangePart | typeof WHOLE_FILE;
  by: LaterEntry;
}

export class RewoundRecord extends RewoundFile {
  /**
   * The parts of later changes that the file holds and that must stay, newest first, by keyOfPart. Where several
   * changes set the same part, only the newest is here.
   */
  readonly #keptChanges = new Map<string, KeptChange>();
  /**
   * The parts that later recoveries set. A recovery mostly repeats what earlier entries set, so it is not in the way of
   * undoing those. These parts only serve to name the recovery in a conflict, as when it brought another worktree's
   * value.
   */
  readonly #recoveredChanges = new Map<string, KeptChange>();

  override keep(change: FileChange, item: HistoryItem): void {
    super.keep(change, item);
    // An undo and the change that it took back cancel out, so neither is in the way of an older change.
    if (isUndo(item) || isUndoneIn(item, change.file)) return;
    const kept = item.door === "recover" ? this.#recoveredChanges : this.#keptChanges;
    const by = { id: item.id, command: item.command };
    for (const part of this.#heldParts(change)) {
      const key = part === WHOLE_FILE ? WHOLE_FILE : keyOfPart(part);
      if (!kept.has(key)) kept.set(key, { part, by });
    }
  }

  protected override rewind(change: FileChange): Obstacle | undefined {
    const conflict = this.#conflictWithKept(change);
    if (conflict) return conflict;

    const { before, after } = change;
    const current = this.content;
    if (isSameContent(current, after)) {
      this.content = before;
      return undefined;
    }
    const by = this.lastWrite?.by;
    if (!current || isSameContent(current, before)) return { ...NOT_HELD, by };

    const changedAgain = (fields: JsonPath[]): Obstacle => ({
      type: "changed-again",
      fields,
      by: this.#recoveryOf(fields) ?? this.#lastWriterOf(fields),
    });
    const merged = mergeFiles(after, current, before);
    if (merged) {
      if (merged.conflicts.length > 0) return changedAgain(merged.conflicts);
      if (merged.content === current) return { ...NOT_HELD, by };
    } else if (!isSameVersion(after, current)) {
      // The contents are compared as records and not as bytes, since git may have changed the line ends on checkout.
      return changedAgain([]);
    }
    this.content = merged?.content ?? before;
    this.isMerged = true;
    return undefined;
  }

  /** The parts of a change that the file holds. git or an editor may have removed the others. */
  #heldParts(change: FileChange): KeptChange["part"][] {
    const parts = partsOfChange(change);
    if (parts) {
      const record = soundRecord(this.content);
      return parts.filter((part) => holdsPart(record, part));
    }
    const isCreationOfThisFile = !change.before && this.content !== undefined;
    return isCreationOfThisFile || isSameContent(this.content, change.after) ? [WHOLE_FILE] : [];
  }

  /** The newest recovery that set one of these fields. An empty list stands for the whole file. */
  #recoveryOf(fields: readonly JsonPath[]): LaterEntry | undefined {
    for (const { part, by } of this.#recoveredChanges.values()) {
      if (part === WHOLE_FILE || fields.length === 0) return by;
      if (fields.some((path) => isSameField(part, { path }))) return by;
    }
    return undefined;
  }

  /**
   * The entry that last wrote the file, if it changed one of these fields. Otherwise it only carried over a value that
   * was set outside the guard, and taking it back would not help. An empty list stands for the whole file.
   */
  #lastWriterOf(fields: readonly JsonPath[]): LaterEntry | undefined {
    if (!this.lastWrite) return undefined;
    const { by, change } = this.lastWrite;
    const parts = partsOfChange(change);
    if (!parts || fields.length === 0) return by;
    return parts.some((part) => fields.some((path) => isSameField(part, { path }))) ? by : undefined;
  }

  /** Finds the newest kept change that would be lost or altered if this change were taken back. */
  #conflictWithKept(change: FileChange): Obstacle | undefined {
    if (this.#keptChanges.size === 0) return undefined;
    const parts = partsOfChange(change);
    const record = soundRecord(this.content);
    for (const { part: kept, by } of this.#keptChanges.values()) {
      if (!parts || kept === WHOLE_FILE) return { type: "changed-again", fields: [], by };
      // Adding and removing ids can also disturb a list's order, and then the earlier order cannot be put back.
      const isDisturbedOrder = (part: ChangePart): boolean =>
        part.type === "order" && isSameField(part, kept) && !holdsPart(record, part);
      const overwritten = parts.filter((part) => overlaps(part, kept) || isDisturbedOrder(part));
      // The parts of one list share their path, so the set names each field once.
      const fields = [...new Set(overwritten.map(({ path }) => path))];
      if (fields.length > 0) return { type: "changed-again", fields, by };
    }
    return undefined;
  }
}
