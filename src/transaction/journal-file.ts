// The journal on disk: its lines, and its hard links to the old files.

import fs from "node:fs";
import { isFolder } from "../base/paths.ts";
import { makeSharedFolder, shareLikeParent } from "../base/sharing.ts";
import type { Origin } from "../history/format.ts";
import type { State } from "./file-state.ts";

export const JOURNAL_FORMAT = "store-guard undo 2";

/** `path` is relative to the store, which another sandbox may see elsewhere. `was` comes with a path's first line. */
export interface JournalLine {
  path: string;
  was?: Omit<State, "content"> & { content?: undefined; base64?: string };
  becomes: string;
  /** In base64. */
  wrote?: string;
  isBehindLink?: boolean;
}

/** The folder of hard links to the old files, each named by the number of its path in the journal. */
export function keptFolder(journalFile: string): string {
  return `${journalFile}.kept`;
}

export function removeKeptFiles(journalFile: string): void {
  const folder = keptFolder(journalFile);
  if (!isFolder(folder)) return;
  // rmSync takes three times as long for each file.
  for (const name of fs.readdirSync(folder)) fs.unlinkSync(`${folder}/${name}`);
  fs.rmdirSync(folder);
}

const REMOVALS_AT_ONCE = 256;

export class JournalFile {
  readonly path: string;
  readonly #origin: Origin;
  readonly #keepsFiles: boolean;
  #descriptor: number | undefined;

  /** With `keepsFiles`, an undo only renames the old files back, and needs no disk space. */
  constructor(file: string, origin: Origin, keepsFiles: boolean) {
    this.path = file;
    this.#origin = origin;
    this.#keepsFiles = keepsFiles;
  }

  append(line: JournalLine): void {
    let opening = "";
    if (this.#descriptor === undefined) {
      this.#descriptor = fs.openSync(this.path, "wx");
      shareLikeParent(this.path);
      if (this.#keepsFiles) makeSharedFolder(keptFolder(this.path));
      opening = `${JSON.stringify(JOURNAL_FORMAT)}\n${JSON.stringify(this.#origin)}\n`;
    }
    fs.writeFileSync(this.#descriptor, `${opening}${JSON.stringify(line)}\n`);
  }

  keep(file: string, index: number): void {
    try {
      if (this.#keepsFiles && this.#descriptor !== undefined) fs.linkSync(file, `${keptFolder(this.path)}/${index}`);
    } catch {
      // Without the link, an undo writes the content from the journal.
    }
  }

  /** Gives up the kept files, and with them the disk space of the old records. */
  freeSpace(): void {
    if (this.#keepsFiles && this.#descriptor !== undefined) removeKeptFiles(this.path);
  }

  /** Starts on the work of `freeSpace`, whose removals each wait for the disk. What fails here is left for it to report. */
  async freeSpaceInParallel(): Promise<void> {
    const folder = keptFolder(this.path);
    const names = this.#descriptor === undefined ? [] : await fs.promises.readdir(folder).catch(() => []);
    while (names.length > 0)
      await Promise.allSettled(names.splice(-REMOVALS_AT_ONCE).map((name) => fs.promises.unlink(`${folder}/${name}`)));
  }

  /** Removes the journal's files, after which the changes stand. */
  discard(): void {
    if (this.#descriptor === undefined) return;
    this.freeSpace();
    fs.closeSync(this.#descriptor);
    this.#descriptor = undefined;
    fs.unlinkSync(this.path);
  }
}
