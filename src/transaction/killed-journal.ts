// Reads the journal that a killed writer left on the disk. journal-file.ts describes its lines.

import fs from "node:fs";
import path from "node:path";
import { linkStatOf } from "../base/paths.ts";
import { ABSENT_STAMP, type PathNotes, type PathState, stampOf } from "./file-state.ts";
import type { JournalState } from "./journal.ts";
import { JOURNAL_FORMAT, type JournalLine, keptFile } from "./journal-file.ts";

/** Only batches wrote this format. It has no origin line, and its stamps are digests of the files' contents. */
const FIRST_FORMAT = "store-guard undo 1";

export interface KilledJournal extends JournalState {
  file: string;
  /** True for the first format. */
  hasDigests: boolean;
  /** When the journal's last line was written, in milliseconds since 1970. */
  lastLineAt: number;
}

/** A last line with no line end was cut short by the kill. Its change had not begun, so the line is left out. */
function* wholeLines(content: Buffer): Generator<string> {
  let start = 0;
  for (let end = content.indexOf("\n"); end >= 0; end = content.indexOf("\n", start)) {
    yield content.toString("utf8", start, end);
    start = end + 1;
  }
}

function fromBase64(text: string | undefined): Buffer | undefined {
  return text === undefined ? undefined : Buffer.from(text, "base64");
}

function addLineToNotes(notes: PathNotes, { path: name, was, becomes, wrote, isBehindLink }: JournalLine): void {
  const earlierNote = notes.get(name);
  const state = was ? ({ ...was, base64: undefined, content: fromBase64(was.base64) } as PathState) : earlierNote?.was;
  if (!state) return;
  notes.set(name, {
    was: state,
    stamp: becomes,
    previousStamp: earlierNote?.stamp ?? becomes,
    wrote: fromBase64(wrote),
    isBehindLink: isBehindLink ?? earlierNote?.isBehindLink,
  });
}

/** Throws if the file is damaged, or was written by a later version. */
export function readKilledJournal(file: string): KilledJournal {
  const lastLineAt = fs.statSync(file).mtimeMs;
  const defaultOrigin = { time: Math.round(lastLineAt), door: "batch", command: "store-guard batch" };
  const journal: KilledJournal = { notes: new Map(), origin: defaultOrigin, file, hasDigests: false, lastLineAt };
  let isFirstLine = true;
  for (const text of wholeLines(fs.readFileSync(file))) {
    const line = JSON.parse(text);
    if (isFirstLine) {
      if (line !== JOURNAL_FORMAT && line !== FIRST_FORMAT) throw new Error("its format is not known to this version");
      journal.hasDigests = line === FIRST_FORMAT;
      isFirstLine = false;
    } else if (line.path === undefined) journal.origin = line;
    else addLineToNotes(journal.notes, line);
  }
  return journal;
}

/**
 * The latest time at which the killed writer is known to have been at work. Each line is written before its change is
 * made, so the writer's last change came after the journal's last line. The time of a change can be read from a
 * ctime: a write sets that of the file, and a removal sets that of the journal's hard link to the removed file.
 */
export function timeOfLastActivity(store: string, journal: KilledJournal): number {
  let latest = journal.lastLineAt;
  for (const [index, [name, { stamp, previousStamp }]] of [...journal.notes].entries()) {
    const stats = linkStatOf(path.resolve(store, name));
    const wasWritten = stamp !== previousStamp && stampOf(stats) === stamp;
    if (stats?.isFile() && wasWritten) latest = Math.max(latest, stats.ctimeMs);
    const keptStats = linkStatOf(keptFile(journal.file, index));
    if (keptStats && stamp === ABSENT_STAMP) latest = Math.max(latest, keptStats.ctimeMs);
  }
  return latest;
}
