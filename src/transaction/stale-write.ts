// Keeps what another writer changed between a program's read of a record and its write.

import { printWarnings } from "../base/output.ts";
import { readBytesIfFile } from "../base/paths.ts";
import { listed } from "../base/text/phrases.ts";
import { fieldName } from "../schema/explain.ts";
import { isSameContent } from "../store/file-change.ts";
import { mergeFiles } from "../store/merge.ts";

/** What a program has seen of the store's files, by their paths. */
export interface Reads {
  contents: Map<string, Buffer>;
  /** Where both changed one field, the other writer's value stays. */
  yields: boolean;
}

/** What to write in place of `content`, which was made from `seen`. Undefined where the file must stay as it is. */
export function withOthersChanges(file: string, seen: Buffer, content: Buffer, yields: boolean): Buffer | undefined {
  const now = readBytesIfFile(file);
  if (isSameContent(now, seen)) return content;
  if (!yields) return mergeFiles(seen, content, now)?.content ?? content;
  const merged = mergeFiles(seen, now, content);
  const kept = merged ? listed(merged.conflicts.map(fieldName)) : "version";
  if (kept)
    printWarnings([
      `another writer changed ${file} after this tool had read it, so that writer's ${kept} stays. Run the tool again if its value should win.`,
    ]);
  return merged?.content;
}
