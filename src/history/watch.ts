// The watch file says where git stood when the guard was first set up or used in a clone. What was already wrong in that
// commit is for `scan` to report, and `status` leaves it out.

import fs from "node:fs";
import { objectFrom } from "../base/json.ts";
import { debugFault } from "../base/output.ts";
import { modeForWriters, readTextIfFile, shareLikeParent } from "../base/paths.ts";
import { commonFolderOf, diskPathOf, findCheckout } from "../git/checkout.ts";
import { type DatedPosition, gitPositionOf } from "../git/reflog.ts";

/** The file is in git's own folder, which no wipe reaches and all worktrees share. */
export function watchFile(store: string): string | undefined {
  const checkout = findCheckout(store);
  return checkout && `${commonFolderOf(checkout)}/store-guard-watch-${encodeURIComponent(diskPathOf(checkout, store))}`;
}

/** A failure is ignored, as under a read-only `.git`, because the oldest entry can stand in for the file. */
export function beginWatch(store: string): void {
  const file = watchFile(store);
  // The trials of setup and doctor are no use of the guard, and must leave the project as it is.
  if (!file || fs.existsSync(file) || process.env.STORE_GUARD_TRIAL === "1") return;
  try {
    fs.writeFileSync(file, JSON.stringify(gitPositionOf(store)), { flag: "wx" });
    shareLikeParent(file, modeForWriters);
  } catch (error) {
    debugFault(error);
  }
}

/** `oldestEntries` has the oldest entry of each worktree. One of them may be from before the file was written. */
export function startOfWatch(store: string, oldestEntries: readonly DatedPosition[]): DatedPosition {
  const noted = objectFrom(readTextIfFile(watchFile(store) ?? "")) as Partial<DatedPosition> | undefined;
  const isSound = typeof noted?.time === "number" && /^[\da-f]*$/.test(noted.commit ?? "");
  const first = isSound ? (noted as DatedPosition) : gitPositionOf(store);
  return oldestEntries.reduce((earliest, entry) => (entry.time < earliest.time ? entry : earliest), first);
}
