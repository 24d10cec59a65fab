// The work folder, `.guard`, holds the lock, the journals and the history. It is inside the store, because that is
// the one place that every writer can reach, whatever its sandbox or checkout.

import fs from "node:fs";
import path from "node:path";
import { DRAFT_PREFIX, ignoreInGit, isInside } from "../base/paths.ts";

/**
 * A journal says how to take back the writes of an unfinished call or batch. The two have separate files, so that
 * single calls still work while the journal of a killed batch cannot be rolled back.
 */
export const JOURNAL_NAMES = { batch: "batch-undo.jsonl", call: "call-undo.jsonl" };

export function workFolder(store: string): string {
  return `${store}/.guard`;
}

/**
 * The folder where the hook notes the edits that it has allowed. It exists only while a note is waiting to be
 * confirmed.
 */
export const EDIT_NOTES = "edits";

export function editNotesFolder(store: string): string {
  return `${workFolder(store)}/${EDIT_NOTES}`;
}

/** Whether the store's disk ignores case. Call this only when the work folder exists. */
export function isOnDiskIgnoringCase(store: string): boolean {
  return fs.existsSync(`${store}/.GUARD`);
}

/** Whether a batch is running, or was killed and has not been rolled back yet. */
export function isInBatch(store: string): boolean {
  return fs.existsSync(path.join(workFolder(store), JOURNAL_NAMES.batch));
}

/** Whether a writer is changing files, or was killed while it did. */
export function hasJournal(store: string): boolean {
  return Object.values(JOURNAL_NAMES).some((name) => fs.existsSync(`${workFolder(store)}/${name}`));
}

/**
 * Deletes the drafts that killed writers left, and makes git ignore the folder. `names` is what the folder holds. Only
 * the lock's holder may call this, since a draft could otherwise be one that is in use.
 */
export function tidyWorkFolder(folder: string, names: readonly string[]): void {
  try {
    for (const name of names) if (name.startsWith(DRAFT_PREFIX)) fs.unlinkSync(`${folder}/${name}`);
    if (!names.includes(".gitignore")) ignoreInGit(folder);
  } catch {
    // Tidying must not stop a call, and the next holder of the lock tries again.
  }
}

/**
 * Taking the lock creates the store if there is none. If nothing has been written to it since, this removes it again.
 * `topmostMade` is the highest folder that was created for the lock.
 */
export function removeUnusedStore(store: string, topmostMade: string): void {
  const folder = workFolder(store);
  if (topmostMade === folder || fs.readdirSync(store).length > 1) return;
  fs.rmSync(`${folder}/.gitignore`, { force: true });
  for (let empty = folder; isInside(empty, topmostMade); empty = path.dirname(empty)) fs.rmdirSync(empty);
}
