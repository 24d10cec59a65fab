// A quick test of whether any of the hook's notes on edits needs attention. When the user declines an edit, its note
// stays for hours, because the guard cannot tell that from an edit that is still waiting for approval. During that
// time, this test spares each write and each call of the hook the cost of loading confirm-edits.ts.

import fs from "node:fs";
import { statOf } from "../base/paths.ts";
import { editNotesFolder } from "../store/work-folder.ts";

/**
 * How long an edit may wait for the user's approval. This can be long, because a file that comes to hold exactly the
 * foreseen content was very likely written by that edit.
 */
export const LONGEST_WAIT_FOR_EDIT_MS = 12 * 60 * 60_000;

/**
 * For each file of a note, its stamp at a time when the noted change had not happened yet. While a file keeps that
 * stamp, it need not be read. Null means that the file must be read each time.
 */
export type EditStamps = Record<string, string | null>;

/**
 * A text that changes whenever the file is written. It is null where the disk keeps times in whole seconds, since a
 * second write could then go unnoticed.
 */
export function editStampOf(file: string): string | null {
  const stats = statOf(file);
  if (!stats) return "missing";
  const { ino, size, ctimeMs } = stats;
  return ctimeMs % 1000 === 0 ? null : `${ino} ${size} ${ctimeMs}`;
}

function isStillWaiting(store: string, notePath: string): boolean {
  const [heading = ""] = fs.readFileSync(notePath, "utf8").split("\n", 1);
  const { origin, stamps } = JSON.parse(heading);
  const isInTime = Date.now() - origin.time <= LONGEST_WAIT_FOR_EDIT_MS;
  return (
    isInTime && Object.entries(stamps).every(([file, stamp]) => stamp && stamp === editStampOf(`${store}/${file}`))
  );
}

/** Returns false if there are no notes, or if no note has expired and no noted file has been touched. */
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
