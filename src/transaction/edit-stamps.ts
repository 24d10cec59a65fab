// The note of a declined edit stays for hours, because the edit may still be waiting for approval. This quick test
// spares each write and each call of the hook the cost of loading confirm-edits.ts during that time.

import fs from "node:fs";
import { statOf } from "../base/paths.ts";
import { editNotesFolder } from "../store/work-folder.ts";

/** How long an edit may wait for the user's approval. The foreseen content is good evidence of who wrote it. */
export const LONGEST_WAIT_FOR_EDIT_MS = 12 * 60 * 60_000;

/** For each file of a note, its stamp at a moment when the noted change had surely not happened, or null. */
export type Stamps = Record<string, string | null>;

/** A text that changes whenever the file is written. Null where the disk keeps only whole seconds. */
export function stampOf(file: string): string | null {
  const stats = statOf(file);
  if (!stats) return "missing";
  const { ino, size, ctimeMs } = stats;
  return ctimeMs % 1000 === 0 ? null : `${ino} ${size} ${ctimeMs}`;
}

function isStillWaiting(store: string, notePath: string): boolean {
  const [heading = ""] = fs.readFileSync(notePath, "utf8").split("\n", 1);
  const { origin, stamps } = JSON.parse(heading);
  const isInTime = Date.now() - origin.time <= LONGEST_WAIT_FOR_EDIT_MS;
  return isInTime && Object.entries(stamps).every(([file, stamp]) => stamp && stamp === stampOf(`${store}/${file}`));
}

/** False where there is no note, or where no noted file has been touched. */
export function mayHaveEditsToConfirm(store: string): boolean {
  const folder = editNotesFolder(store);
  if (!fs.existsSync(folder)) return false;
  try {
    return !fs.readdirSync(folder).every((name) => isStillWaiting(store, `${folder}/${name}`));
  } catch {
    // A note is damaged, or another process has just removed it. The full comparison deals with both.
    return true;
  }
}
