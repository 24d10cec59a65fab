// Reads from a history the changes of those files that may have lost something.
//
// Few files have a gap, and decoding a year's history takes long. So there are two passes. `filesWithGaps` compares
// each entry's `after` with the next entry's `before` as undecoded text, to find those files. `readChanges` then
// decodes only their changes.

import { changeOfLine, type EncodedChange, encodedSideOf, encodedSides, textOfLine } from "../history/format.ts";
import { isUndo, isUndoneIn, itemsOf } from "../history/items.ts";
import { decodedEntry, type EncodedEntry, type Entry } from "../history/read.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import type { RecordedChange } from "./gaps.ts";
import type { SettledValues } from "./settled.ts";

/** Each file's changes, oldest first. */
export type ChangesByFile = Map<string, RecordedChange[]>;

export interface GapSearch {
  wants(file: string): boolean;
  /** What a file's newest entry is compared with. */
  contentNow(file: string): string | Buffer | undefined;
  /**
   * Asked for an entry that created a file while HEAD was at `commit`. If that commit had the file, it must have been
   * wiped before the entry, and that counts as a gap.
   */
  isCreatedOverTracked(file: string, commit: string | undefined): boolean;
}

/** What a file held at some time: either its content, or the undecoded `before` of a line, together with that line. */
type Found = { content: string | Buffer | undefined } | { line: string; before: string };

const GAP = "gap";

function decoded(line: string): FileChange {
  return changeOfLine(textOfLine(line));
}

/** What was found, written as one side of a line. Undefined for bytes, which are compared only with decoded lines. */
function asEncodedSide(found: Found): string | undefined {
  if ("line" in found) return found.before;
  return typeof found.content === "string" ? encodedSideOf(found.content) : undefined;
}

function asBytes(found: Found): Buffer | undefined {
  if ("line" in found) return decoded(found.line).before;
  return typeof found.content === "string" ? Buffer.from(found.content) : found.content;
}

/**
 * Steps back over one change. `next` is what the file was next found to hold. If the change left exactly that, this
 * returns what the file held before the change. Otherwise it returns GAP.
 */
function foundBefore({ line }: EncodedChange, next: Found): Found | typeof GAP {
  const sides = encodedSides(line);
  if (sides && sides.after === asEncodedSide(next)) return { line, before: sides.before };
  try {
    const content = asBytes(next);
    const { before, after, isAppend } = decoded(line);
    if (isAppend) {
      const withoutAddedLines = content?.subarray(0, -(after?.length ?? 0));
      return endsWith(content, after) ? { content: withoutAddedLines } : GAP;
    }
    if (!isSameContent(after, content)) return GAP;
    return before && sides ? { line, before: sides.before } : { content: before };
  } catch {
    // A damaged line may hide a gap. readChanges warns of the line.
    return GAP;
  }
}

function isAbsent(found: Found): boolean {
  return "line" in found ? found.before === "null" : found.content === undefined;
}

/** The files that may have a gap. One whose layout alone has changed is included. `entries` must come newest first. */
export function filesWithGaps(entries: Iterable<EncodedEntry>, search: GapSearch): Set<string> {
  const withGaps = new Set<string>();
  const foundByNextEntry = new Map<string, Found>();
  for (const { changes, closing } of entries) {
    for (const change of changes) {
      const { file } = change;
      if (withGaps.has(file) || !search.wants(file)) continue;
      const found = foundBefore(change, foundByNextEntry.get(file) ?? { content: search.contentNow(file) });
      if (found === GAP || (isAbsent(found) && search.isCreatedOverTracked(file, closing.commit))) withGaps.add(file);
      else foundByNextEntry.set(file, found);
    }
  }
  return withGaps;
}

function endsWith(content: Buffer | undefined, end: Buffer | undefined): boolean {
  return content !== undefined && end !== undefined && content.subarray(-end.length).equals(end);
}

/** The entries that changed one of the files, and those that mark something as undone or settled. */
function* entriesAbout(entries: Iterable<EncodedEntry>, files: ReadonlySet<string>): Generator<Entry> {
  const isWanted = ({ file }: EncodedChange): boolean => files.has(file);
  for (const entry of entries) {
    const { undoes, settled } = entry.closing;
    if (undoes || settled || entry.changes.some(isWanted))
      yield decodedEntry({ ...entry, changes: entry.changes.filter(isWanted) });
  }
}

/**
 * Decodes the changes of the given files. The marks of recoveries and dismissals that it passes are added to `settled`.
 * `worktree` is the path of the worktree that the history belongs to.
 */
export function readChanges(
  entries: Iterable<EncodedEntry>,
  files: ReadonlySet<string>,
  { worktree, settled }: { worktree: string; settled: SettledValues },
): ChangesByFile {
  const changesByFile: ChangesByFile = new Map([...files].map((file) => [file, []]));
  for (const item of itemsOf(entriesAbout(entries, files))) {
    const time = item.time ?? 0;
    for (const mark of item.settled ?? [])
      if (!isUndoneIn(item, mark.file)) settled.add(mark.worktree ?? worktree, mark, time);
    if (item.changes.length === 0) continue;
    const { commit, commitsJustBefore, branch, session } = item;
    const occasion = { time, commit, commitsJustBefore, branch, session };
    for (const change of item.changes)
      changesByFile.get(change.file)?.push({
        occasion,
        change,
        isUndo: isUndo(item),
        isUndone: isUndoneIn(item, change.file),
        isRecovery: item.settled !== undefined,
      });
  }
  for (const changes of changesByFile.values()) changes.reverse();
  return changesByFile;
}
