// Writes the journal to the disk, and reads back one that a killed writer has left. Its first line names the format,
// the second says who began the transaction, and each further line is a JournalLine.
//
// The journal of a batch or a script also has "kept files": hard links to the old files, in a folder beside it. A
// rollback renames those back into place, and so works on a full disk.

import fs from "node:fs";
import { isFolder, modeForWriters, OWNER_ONLY, shareLikeParent, wouldExpose } from "../base/paths.ts";
import type { Origin } from "../history/format.ts";
import type { PathNotes, PathState } from "./path-notes.ts";

const JOURNAL_FORMAT = "store-guard undo 2";

/** Only batches wrote this format. It has no origin line, and its stamps are digests of the files' contents. */
const FIRST_FORMAT = "store-guard undo 1";

const REMOVALS_AT_ONCE = 256;

/** One line, which is written just before the change that it describes. */
export interface JournalLine {
  /** Relative to the store, because the next writer may run in a sandbox that has the store at another path. */
  path: string;
  /** What a rollback must put back, with the content in `base64`. Later lines for a path have it only if it changes. */
  was?: Omit<PathState, "content"> & { content?: undefined; base64?: string };
  /** The path's stamp after the change. */
  becomes: string;
  /** The file's content after the change, in base64, where that is known. */
  wrote?: string;
  isBehindLink?: boolean;
}

/** What a rollback needs of a journal, whether that is still in memory or was read from a killed writer's file. */
export interface JournalState {
  notes: PathNotes;
  origin: Origin;
  file: string | undefined;
}

function keptFolder(journalFile: string): string {
  return `${journalFile}.kept`;
}

/** A kept file has its record's mode, but has left the folder that may have hidden it. So only writers may enter this one. */
function makeKeptFolder(journalFile: string): void {
  fs.mkdirSync(keptFolder(journalFile), { recursive: true });
  // Shifting by one turns each permission to write into the matching permission to enter.
  shareLikeParent(keptFolder(journalFile), (mode) => modeForWriters(mode) | ((mode & 0o222) >> 1));
}

/** The hard link to a path's old file. `index` is the position of the path's note in the journal. */
export function keptFile(journalFile: string, index: number): string {
  return `${keptFolder(journalFile)}/${index}`;
}

export function removeKeptFiles(journalFile: string): void {
  const folder = keptFolder(journalFile);
  if (!isFolder(folder)) return;
  // A recursive rmSync would take three times as long for each file.
  for (const name of fs.readdirSync(folder)) fs.unlinkSync(`${folder}/${name}`);
  fs.rmdirSync(folder);
}

export class JournalFile {
  readonly path: string;
  readonly #origin: Origin;
  readonly #keepsFiles: boolean;
  /** The file is created with its first line, so this is undefined until then, and again after `discard`. */
  #descriptor: number | undefined;

  constructor(file: string, origin: Origin, { keepsFiles }: { keepsFiles: boolean }) {
    this.path = file;
    this.#origin = origin;
    this.#keepsFiles = keepsFiles;
  }

  append(line: JournalLine): void {
    let opening = "";
    if (this.#descriptor === undefined) {
      this.#descriptor = fs.openSync(this.path, "wx", OWNER_ONLY);
      shareLikeParent(this.path, modeForWriters);
      if (this.#keepsFiles) makeKeptFolder(this.path);
      opening = `${JSON.stringify(JOURNAL_FORMAT)}\n${JSON.stringify(this.#origin)}\n`;
    }
    if (
      line.was?.base64 &&
      "mode" in line.was &&
      wouldExpose(fs.fstatSync(this.#descriptor).mode, Number(line.was.mode))
    )
      fs.fchmodSync(this.#descriptor, OWNER_ONLY);
    fs.writeFileSync(this.#descriptor, `${opening}${JSON.stringify(line)}\n`);
  }

  /** Makes a hard link to a file that is about to be replaced or removed. */
  keep(file: string, index: number): void {
    try {
      if (this.#keepsFiles && this.#descriptor !== undefined) fs.linkSync(file, keptFile(this.path, index));
    } catch {
      // Without the link, a rollback writes the old content from the journal's line.
    }
  }

  /** Removes the kept files, which frees the disk space of the old records. */
  freeSpace(): void {
    if (this.#keepsFiles && this.#descriptor !== undefined) removeKeptFiles(this.path);
  }

  /**
   * Does most of `freeSpace`'s work ahead of it, and faster: each removal waits for the disk, so many are started at
   * once. Errors are ignored here, because `freeSpace` meets them again and throws.
   */
  async freeSpaceInParallel(): Promise<void> {
    const folder = keptFolder(this.path);
    const names = this.#descriptor === undefined ? [] : await fs.promises.readdir(folder).catch(() => []);
    while (names.length > 0)
      await Promise.allSettled(names.splice(-REMOVALS_AT_ONCE).map((name) => fs.promises.unlink(`${folder}/${name}`)));
  }

  /** Removes the journal and its kept files. After this, the next writer has nothing to roll back. */
  discard(): void {
    if (this.#descriptor === undefined) return;
    this.freeSpace();
    fs.closeSync(this.#descriptor);
    this.#descriptor = undefined;
    fs.unlinkSync(this.path);
  }
}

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
