// Decides who may read the guard's copies of records, so that a copy is never open to someone whom the record is not.

import fs from "node:fs";
import path from "node:path";
import { objectFrom } from "../base/json/value.ts";
import { statOf } from "../base/paths.ts";
import { modeForWriters, OWNER_ONLY, wouldExpose } from "../base/sharing.ts";
import type { FileChange } from "../store/file-change.ts";

type CopiedFile = Pick<FileChange, "file" | "mode">;

/** Those who write to the store share the copies, unless one of the files, or its folder, is closed to some of them. */
export function modeForCopies(store: string, changes: readonly CopiedFile[]): number {
  const shared = modeForWriters(fs.statSync(store).mode);
  const isPrivate = ({ file, mode }: CopiedFile): boolean =>
    [mode ?? statOf(`${store}/${file}`)?.mode, statOf(path.dirname(`${store}/${file}`))?.mode].some((one) =>
      wouldExpose(shared, one ?? shared),
    );
  return shared !== OWNER_ONLY && changes.some(isPrivate) ? OWNER_ONLY : shared;
}

/** Whether giving a history's file the mode for its store would open a private record to others. */
export function holdsPrivateRecord(store: string, history: string, sharedMode: number): boolean {
  const mode = statOf(history)?.mode;
  if (mode === undefined || !wouldExpose(sharedMode, mode)) return false;
  const lines = fs.readFileSync(history, "utf8").split("\n").map(objectFrom);
  return modeForCopies(store, lines.filter((line) => line?.file) as CopiedFile[]) !== sharedMode;
}
