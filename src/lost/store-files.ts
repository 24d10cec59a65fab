// The store's files as they are on the disk today. A record's file that is empty counts as gone, since a crash or a
// stray redirect leaves it so.

import path from "node:path";
import { linkStatOf, readBytesIfFile, statOf } from "../base/paths.ts";
import { isLog } from "./parts.ts";

/** A file system may round a file's time down, by up to two seconds. */
const CLOCK_SLACK_MS = 2000;

export function isPresent(store: string, file: string): boolean {
  const stats = linkStatOf(`${store}/${file}`);
  return stats !== undefined && (stats.size > 0 || !stats.isFile() || isLog(file));
}

export function readPresent(store: string, file: string): Buffer | undefined {
  const content = readBytesIfFile(`${store}/${file}`);
  return content?.length === 0 && !isLog(file) ? undefined : content;
}

/**
 * The latest time at which the file can have changed or vanished, which is known to be after `lastSeen`.
 * For a file that is gone, that is when the nearest folder above it last changed.
 */
export function timeOfLastChange(store: string, file: string, lastSeen: number = 0): number {
  for (let place = `${store}/${file}`; ; place = path.dirname(place)) {
    const stats = statOf(place);
    // A copy from a backup may keep a modification time from before the change.
    if (stats) return stats.mtimeMs >= lastSeen - CLOCK_SLACK_MS ? stats.mtimeMs : stats.ctimeMs;
  }
}
