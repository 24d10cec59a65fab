// The guard's folder in the store, which every writer can reach whatever its sandbox or checkout.
import fs from "node:fs";
import path from "node:path";
import { DRAFT_PREFIX, isInside } from "../base/paths.ts";
import { ignoreInGit } from "../base/sharing.ts";

/** A single call has a journal of its own, so that a batch's that cannot be undone does not stop it. */
export const JOURNAL_NAMES = { batch: "batch-undo.jsonl", call: "call-undo.jsonl" };

export function workFolder(store: string): string {
  return `${store}/.guard`;
}

/** The folder of the hook's notes on edits. It is there only while one of them is still to be confirmed. */
export const EDIT_NOTES = "edits";

export function editNotesFolder(store: string): string {
  return `${workFolder(store)}/${EDIT_NOTES}`;
}

/** Whether the store's disk ignores case. The answer needs the work folder to be there. */
export function ignoresCase(store: string): boolean {
  return fs.existsSync(`${store}/.GUARD`);
}

/** A batch is running, or was killed and has not been undone yet. */
export function isInBatch(store: string): boolean {
  return fs.existsSync(path.join(workFolder(store), JOURNAL_NAMES.batch));
}

/** `names` is what the folder holds. Only the lock's holder may call this. */
export function tidyWorkFolder(folder: string, names: readonly string[]): void {
  try {
    for (const name of names) if (name.startsWith(DRAFT_PREFIX)) fs.unlinkSync(`${folder}/${name}`);
    if (!names.includes(".gitignore")) ignoreInGit(folder);
  } catch {
    // The next holder tries again.
  }
}

/** Takes back a store that was made only to hold the lock, up to the folder `made`. */
export function removeUnusedStore(store: string, made: string): void {
  const folder = workFolder(store);
  if (made === folder || fs.readdirSync(store).length > 1) return;
  fs.rmSync(`${folder}/.gitignore`, { force: true });
  for (let empty = folder; isInside(empty, made); empty = path.dirname(empty)) fs.rmdirSync(empty);
}
