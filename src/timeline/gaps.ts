// Compares each entry with what came next. A gap is a change to a file that has no entry. It shows when the file's next
// entry, or the disk today, has something other than what an entry left:
//
//   store-cli update-status task T1 status planned    entry 1 finds draft, and leaves planned
//   git restore .                                     no entry
//   store-cli write task '{... "title": "New" ...}'   entry 2 finds draft
//
// Few files have a gap, and decoding a year's history takes long, so the lines are compared as undecoded text.

import { readBytesIfFile, statOf } from "../base/paths.ts";
import { changeOfLine, encodedSideOf, encodedSides, SNAPSHOT_DOOR, textOfLine } from "../history/format.ts";
import { type HistoryItem, itemsOf, outsideItem } from "../history/items.ts";
import { decodedEntry, type EncodedEntry, encodedEntries, type HistoryQuery } from "../history/read.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";

/** What a file held at some time: either its content, or the undecoded `before` of a line, together with that line. */
type Found = { content: string | Buffer | undefined } | { line: string; before: string };

/** One entry's change to one file, compared with what came next. */
export interface Comparison {
  entry: EncodedEntry;
  file: string;
  /** No later entry has the file, so it was compared with what the file holds now. */
  isNewest: boolean;
  /** From what the entry left to what came next, if the two differ. */
  gap?: FileChange;
  /** Where the entry added lines to a log that still ends with them, what came before those lines. */
  beforeAppend?: Buffer;
}

/** What was found, written as one side of a line. Undefined for bytes, which are compared only with decoded lines. */
function asEncodedSide(found: Found): string | undefined {
  if ("line" in found) return found.before;
  return typeof found.content === "string" ? encodedSideOf(found.content) : undefined;
}

export function bytesOf(found: Found): Buffer | undefined {
  if ("line" in found) return changeOfLine(textOfLine(found.line)).before;
  return typeof found.content === "string" ? Buffer.from(found.content) : found.content;
}

/** Also returns what the file held before the entry, as `found`. */
function compare(file: string, line: string, next: Found): Pick<Comparison, "gap" | "beforeAppend"> & { found: Found } {
  const sides = encodedSides(line);
  if (sides && sides.after === asEncodedSide(next)) return { found: { line, before: sides.before } };
  try {
    const content = bytesOf(next);
    const { before, after, isAppend } = changeOfLine(textOfLine(line));
    const gap = { file, before: after, after: content };
    if (!isAppend) return { found: { content: before }, gap: isSameContent(after, content) ? undefined : gap };
    const start = (content?.length ?? 0) - (after?.length ?? 0);
    if (start < 0 || !isSameContent(content?.subarray(start), after)) return { found: next, gap };
    const beforeAppend = content?.subarray(0, start);
    return { found: { content: beforeAppend }, beforeAppend };
  } catch {
    // A damaged line is passed over, so its change shows as a gap after the entry before it.
    return { found: next };
  }
}

/** `entries` must come newest first, and the comparisons do too. */
export function* compareWithNext(
  entries: Iterable<EncodedEntry>,
  contentNow: (file: string) => string | Buffer | undefined,
): Generator<Comparison> {
  const foundByNextEntry = new Map<string, Found>();
  for (const entry of entries) {
    for (const { file, line } of entry.changes) {
      const next = foundByNextEntry.get(file);
      const { found, gap, beforeAppend } = compare(file, line, next ?? { content: contentNow(file) });
      foundByNextEntry.set(file, found);
      yield { entry, file, isNewest: !next, gap, beforeAppend };
    }
  }
}

/**
 * The history of the files that the query wants, newest first, with an item for each gap. A removed worktree has no
 * files left to compare its newest entries with.
 */
export function itemsWithGaps(query: HistoryQuery, { isRemoved }: { isRemoved?: boolean } = {}): HistoryItem[] {
  const isRelevant = ({ changes, closing }: EncodedEntry): boolean =>
    closing.door !== SNAPSHOT_DOOR && (changes.length > 0 || closing.undoes !== undefined);
  const entries: EncodedEntry[] = [];
  for (const entry of encodedEntries(query)) if (isRelevant(entry)) entries.push(entry);
  const gapsAfter = new Map<number, HistoryItem[]>();
  const comparisons = compareWithNext(entries, (file) => readBytesIfFile(`${query.store}/${file}`));
  for (const { entry, file, isNewest, gap } of comparisons) {
    if (!gap || (isNewest && isRemoved)) continue;
    const { entry: id } = entry.closing;
    const time = isNewest ? statOf(`${query.store}/${file}`)?.mtimeMs : undefined;
    const item = outsideItem({ entry: id, file, outside: true }, [gap], time || null);
    gapsAfter.set(id, [...(gapsAfter.get(id) ?? []), item]);
  }
  const items = itemsOf(entries.map(decodedEntry), (id) => gapsAfter.get(id) ?? []);
  return [...items].filter(({ changes }) => changes.length > 0);
}
