// Compares each entry with what came next. A gap is a change to a file that has no entry. It shows when the file's next
// entry, or the disk today, has something other than what an entry left:
//
//   store-cli update-status task T1 status planned    entry 1 finds draft, and leaves planned
//   git restore .                                     no entry
//   store-cli write task '{... "title": "New" ...}'   entry 2 finds draft
//
// Few files have a gap, and decoding a year's history takes long, so the lines are compared as undecoded text.

import fs from "node:fs";
import path from "node:path";
import { readBytesIfFile, statOf } from "../base/paths.ts";
import { findCheckout, prefixOf } from "../git/checkout.ts";
import { indexOfMoveBefore, readHeadMoves } from "../git/reflog.ts";
import { blobId, readObjectsIfThere } from "../git/tree.ts";
import type { EncodedChange } from "../history/format.ts";
import { type ClosingLine, decodedChange, encodedSideOf, SNAPSHOT_DOOR, sideBefore } from "../history/format.ts";
import type { WorktreeHistory } from "../history/git-links.ts";
import { type HistoryItem, itemsOf, outsideItem } from "../history/items.ts";
import { decodedEntry, type EncodedEntry, encodedEntries, type HistoryQuery } from "../history/read.ts";
import { isLog } from "../store/parts.ts";
import { type FileChange, isSameContent } from "../store/source.ts";

/** A file system may round a file's time down, by up to two seconds. */
const CLOCK_SLACK_MS = 2000;

/**
 * An empty file counts as gone, because a crash or a stray `>` in the shell leaves a record so. A progress log is the
 * exception, since it may rightly be empty.
 */
export function presentContent(file: string, content: Buffer | undefined): Buffer | undefined {
  return content?.length === 0 && !isLog(file) ? undefined : content;
}

export function readPresent(store: string, file: string): Buffer | undefined {
  return presentContent(file, readBytesIfFile(`${store}/${file}`));
}

/** With these flags a named pipe reads as empty and a symlink fails, so no stat is needed to rule out either. */
const WITHOUT_WAITING = fs.constants.O_RDONLY | fs.constants.O_NONBLOCK | fs.constants.O_NOFOLLOW;

/** Reads many of the store's files, each once. */
export class StoreFiles {
  readonly #store: string;
  readonly #texts = new Map<string, string>();

  constructor(store: string) {
    this.#store = store;
  }

  /** Gives text where it can, since Node reads that in one native call, and it is quicker to compare than bytes. */
  read(file: string): string | Buffer | undefined {
    const text = this.#texts.get(file) ?? this.#readText(file);
    this.#texts.set(file, text);
    // A replacement character may stand for bytes that are not UTF-8, so such a file is read again as bytes.
    return text && !text.includes("\ufffd") ? text : readPresent(this.#store, file);
  }

  bytes(file: string): Buffer | undefined {
    return bytesOf({ content: this.read(file) });
  }

  #readText(file: string): string {
    try {
      // Node takes numeric flags here too, though its types allow only letters:
      // https://nodejs.org/api/fs.html#file-system-flags
      return fs.readFileSync(`${this.#store}/${file}`, { encoding: "utf8", flag: WITHOUT_WAITING as never });
    } catch {
      return "";
    }
  }
}

/**
 * When a file last changed, which is taken as the time of its loss. For a file that is gone, this is when the nearest
 * folder above it last changed. `lastSeen` is the time of the file's newest entry, which came before the change.
 */
export function timeOfLastChange(store: string, file: string, lastSeen: number = 0): number {
  for (let place = `${store}/${file}`; ; place = path.dirname(place)) {
    const stats = statOf(place);
    // A copy from a backup may keep a modification time from before that entry. The ctime cannot be set back.
    if (stats) return stats.mtimeMs >= lastSeen - CLOCK_SLACK_MS ? stats.mtimeMs : stats.ctimeMs;
  }
}

/** What a file held at some time: either its content, or the undecoded `before` of a line, together with that line. */
type Found = { content: string | Buffer | undefined } | { line: string; before: string };

/** One entry's change to one file, compared with what came next. */
interface EntryWithNext {
  closing: ClosingLine;
  file: string;
  /** No later entry has the file, so it was compared with what the file holds now. */
  isNewest: boolean;
  /** From what the entry left to what came next, if the two differ. */
  gap?: FileChange;
  /** Where the entry added lines to a log that still ends with them, what came before those lines. */
  beforeAppend?: Buffer;
}

export type Gap = EntryWithNext & { gap: FileChange };

/** What was found, written as one side of a line. Undefined for bytes, which are compared only with decoded lines. */
function asEncodedSide(found: Found): string | undefined {
  if ("line" in found) return found.before;
  return typeof found.content === "string" ? encodedSideOf(found.content) : undefined;
}

function bytesOf(found: Found): Buffer | undefined {
  if ("line" in found) return decodedChange(found).before;
  return typeof found.content === "string" ? Buffer.from(found.content) : found.content;
}

/** git's ids for what an entry found and left. A damaged line has neither. `otherId` is any id of the repository. */
export function blobIdsOf(change: EncodedChange, otherId: string): { before?: string; after?: string } {
  try {
    const { before, after } = decodedChange(change);
    return { before: before && blobId(before, otherId), after: after && blobId(after, otherId) };
  } catch {
    return {};
  }
}

/** Also returns what the file held before the entry, as `found`. */
function compare(
  file: string,
  line: string,
  next: Found,
): Pick<EntryWithNext, "gap" | "beforeAppend"> & { found: Found } {
  const nextSide = asEncodedSide(next);
  const side = nextSide && sideBefore(line, nextSide);
  if (side) return { found: { line, before: side } };
  try {
    const content = bytesOf(next);
    const { before, after, isAppend } = decodedChange({ line });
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
): Generator<EntryWithNext> {
  const foundByNextEntry = new Map<string, Found>();
  for (const { changes } of entries) {
    for (const { file, line, closing } of changes) {
      const next = foundByNextEntry.get(file);
      const { found, gap, beforeAppend } = compare(file, line, next ?? { content: contentNow(file) });
      foundByNextEntry.set(file, found);
      yield { closing, file, isNewest: !next, gap, beforeAppend };
    }
  }
}

/** Like compareWithNext, but gives only the comparisons that found a gap. */
export function gapsIn(...sources: Parameters<typeof compareWithNext>): Gap[] {
  const gaps: Gap[] = [];
  for (const comparison of compareWithNext(...sources)) if (comparison.gap) gaps.push(comparison as Gap);
  return gaps;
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
  const gaps = gapsIn(entries, (file) => readBytesIfFile(`${query.store}/${file}`));
  for (const { closing, file, isNewest, gap } of gaps) {
    if (isNewest && isRemoved) continue;
    const { entry: id } = closing;
    const time = isNewest ? statOf(`${query.store}/${file}`)?.mtimeMs : undefined;
    const item = outsideItem({ entry: id, file, outside: true }, [gap], time || null);
    gapsAfter.set(id, [...(gapsAfter.get(id) ?? []), item]);
  }
  const items = itemsOf(entries.map(decodedEntry), (id) => gapsAfter.get(id) ?? []);
  return [...items].filter(({ changes }) => changes.length > 0);
}

/**
 * Sets most gaps aside without building a timeline, and returns the files of the others. Nearly always, the worktree's
 * next commit after an entry has the file byte for byte as that entry left it, and so the gap cannot have lost anything.
 * `store` is one that exists, in any worktree.
 */
export function filesWithDoubtfulGaps(gaps: readonly Gap[], history: WorktreeHistory, store: string): string[] {
  const checkout = findCheckout(store);
  if (!checkout || gaps.length === 0) return gaps.map(({ file }) => file);
  const prefix = prefixOf(checkout, store);
  const moves = readHeadMoves(history.reflog, undefined);
  const names = gaps.map(({ closing, file }) => {
    const moveBefore = indexOfMoveBefore(moves, closing);
    const next = moveBefore < 0 ? undefined : moves.find(({ isCommit }, index) => index > moveBefore && isCommit);
    return next && `${next.commit}:${prefix}${file}`;
  });
  const committed = readObjectsIfThere(checkout.top, names);
  const isCommittedWhole = ({ gap }: Gap, index: number): boolean =>
    gap.before !== undefined && isSameContent(gap.before, committed.get(names[index]));
  return gaps.filter((gap, index) => !isCommittedWhole(gap, index)).map(({ file }) => file);
}
