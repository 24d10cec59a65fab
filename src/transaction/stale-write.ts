// Keeps what another writer changed between a program's read of a record and its write. For example, a script reads a
// task, an editor changes the task's title, and the script then writes the whole task back with a new status. Written
// as it is, that would put the old title back, so the two changes are merged instead.

import fs from "node:fs";
import { printWarnings, sleep } from "../base/output.ts";
import { readBytesIfFile } from "../base/paths.ts";
import { replaceFile } from "../base/replace-file.ts";
import { listed } from "../base/text/message.ts";
import { fieldName } from "../schema/explain.ts";
import { isSameContent } from "../store/file-change.ts";
import { mergeFiles } from "../store/merge.ts";

/** An editor that saves in place first empties the file. It is given this long to fill it again. */
const LONGEST_SAVE_MS = 200;

export interface Reads {
  /** What the program last read from each file of the store, or wrote to it, by the file's full path. */
  contents: Map<string, Buffer>;
  /** If true, the other writer's value stays where both changed the same field. If false, this program's value wins. */
  otherWriterWins: boolean;
}

/**
 * Returns what to write in place of `requested`, which the program made from `lastRead`.
 * Returns undefined where the other writer wins and the versions cannot be merged, so that the file must stay as it is.
 */
export function withOthersChanges(
  file: string,
  lastRead: Buffer,
  requested: Buffer,
  conflictWinner: "this-writer" | "other-writer",
): Buffer | undefined {
  const now = readBytesIfFile(file);
  if (isSameContent(now, lastRead)) return requested;
  if (conflictWinner === "this-writer") return mergeFiles(lastRead, requested, now)?.content ?? requested;
  const merged = mergeFiles(lastRead, now, requested);
  if (!merged || merged.conflicts.length > 0) {
    const kept = merged ? listed(merged.conflicts.map(fieldName)) : "version";
    printWarnings([
      `another writer changed ${file} after this tool had read it, so that writer's ${kept} stays. Run the tool again if its value should win.`,
    ]);
  }
  return merged?.content;
}

/**
 * Keeps an edit that was saved in place just as the file was being replaced. `replaced` is a descriptor of the old file,
 * which held `base` before the edit. The result is what the edit would have given just after the write.
 */
export function keepLateEdit(file: string, replaced: number, base: Buffer | undefined): void {
  const deadline = Date.now() + LONGEST_SAVE_MS;
  while (fs.fstatSync(replaced).size === 0 && Date.now() < deadline) sleep(1);
  const edited = fs.readFileSync(replaced);
  if (edited.length === 0 || isSameContent(edited, base)) return;
  const merged = mergeFiles(base, edited, readBytesIfFile(file));
  if (merged?.conflicts.length !== 0)
    printWarnings([`another writer saved ${file} during this write, and its values stay. Check the record.`]);
  replaceFile(file, merged?.content ?? edited);
}
