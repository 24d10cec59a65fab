// Writes the journal to the disk. Its first line names the format, the second says who began the transaction, and each
// further line is a JournalLine. killed-journal.ts reads them back.
//
// The journal of a batch or a script also has "kept files": hard links to the old files, in a folder beside it. A
// rollback renames those back into place, and so works on a full disk.

import fs from "node:fs";
import { isFolder } from "../base/paths.ts";
import { modeForWriters, OWNER_ONLY, shareLikeParent, wouldExpose } from "../base/sharing.ts";
import type { Origin } from "../history/format.ts";
import type { PathState } from "./file-state.ts";

export const JOURNAL_FORMAT = "store-guard undo 2";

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

const REMOVALS_AT_ONCE = 256;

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
