// Writes what an undo has worked out. The transaction that is open journals these writes.

import fs from "node:fs";
import path from "node:path";
import { linkStatOf, readBytesIfFile } from "../../base/paths.ts";
import { makeSharedFolder, shareLikeParent } from "../../base/sharing.ts";
import type { Project } from "../../forge/project.ts";
import type { FileChange } from "../../store/file-changes.ts";
import type { Journal } from "../../store/journal.ts";
import type { UndoPlan } from "./plan.ts";

/** A writable file that comes back may be written by whoever may both read it and write to its folder. */
function sharedMode(mode: number): (folderMode: number) => number {
  return (folderMode) => (mode & 0o200 ? mode | (folderMode & (mode >> 1) & 0o022) : mode);
}

function restore(store: string, journal: Journal, { file: name, before, after, mode, link }: FileChange): void {
  const file = path.resolve(store, name);
  if (!after) {
    fs.unlinkSync(file);
    return;
  }
  makeSharedFolder(path.dirname(file));
  // The symlink comes back only while its target is as it was, so that an undo writes nothing outside the store.
  if (
    !before &&
    link !== undefined &&
    (readBytesIfFile(path.resolve(path.dirname(file), link)) ?? Buffer.alloc(0)).equals(after)
  ) {
    journal.willWriteUnwatched(file);
    fs.symlinkSync(link, file);
    return;
  }
  fs.writeFileSync(file, after);
  if (!before) shareLikeParent(file, sharedMode(mode ?? fs.statSync(file).mode));
}

export function applyUndo({ store }: Project, journal: Journal, { changes, moment }: UndoPlan): void {
  for (const change of changes) restore(store, journal, change);
  for (const name of moment?.folders?.toReversed() ?? []) {
    const folder = path.resolve(store, name);
    if (linkStatOf(folder)?.isDirectory() && fs.readdirSync(folder).length === 0) fs.rmdirSync(folder);
  }
  journal.settle();
}
