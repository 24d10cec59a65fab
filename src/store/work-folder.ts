// The guard's folder in the store, which every writer can reach whatever its sandbox or checkout.
import fs from "node:fs";
import path from "node:path";
import { isInside } from "../base/paths.ts";

export const JOURNAL_NAME = "batch-undo.jsonl";
export const DRAFT_PREFIX = "draft.";

export function workFolder(store: string): string {
  return path.join(store, ".guard");
}

/** A batch is running, or was killed and has not been undone yet. */
export function isInBatch(store: string): boolean {
  return fs.existsSync(path.join(workFolder(store), JOURNAL_NAME));
}

/** Returns the topmost folder that had to be made for it. */
export function makeWorkFolder(store: string): string | undefined {
  const folder = workFolder(store);
  const made = fs.mkdirSync(folder, { recursive: true });
  if (made === folder) {
    // Whoever may write to the store must be able to take the lock, also after one call as root.
    const { mode, uid, gid } = fs.statSync(store);
    if (process.getuid?.() === 0 && uid !== 0) fs.chownSync(folder, uid, gid);
    if (fs.statSync(folder).mode !== mode) fs.chmodSync(folder, mode);
  }
  return made;
}

/** `names` is what the folder holds. Only the lock's holder may call this. */
export function tidyWorkFolder(folder: string, names: readonly string[]): void {
  try {
    for (const name of names) if (name.startsWith(DRAFT_PREFIX)) fs.unlinkSync(`${folder}/${name}`);
    if (names.includes(".gitignore")) return;
    // By way of a draft, since a full disk would leave an empty one for good.
    fs.writeFileSync(`${folder}/${DRAFT_PREFIX}gitignore`, "*\n");
    fs.renameSync(`${folder}/${DRAFT_PREFIX}gitignore`, `${folder}/.gitignore`);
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
