// Makes a transaction's changes, each after a line that says how to take it back. So a kill at any point can be undone.

import fs from "node:fs";
import path from "node:path";
import { isFolder, isInside, linkStatOf } from "../base/paths.ts";
import { linkTarget, replaceFile } from "../base/replace-file.ts";
import { makeSharedFolder, shareLikeParent } from "../base/sharing.ts";
import { messageOf } from "../base/text/phrases.ts";
import type { Origin } from "../history/format.ts";
import { folded } from "../store/listing.ts";
import { ignoresCase } from "../store/work-folder.ts";
import { ABSENT_STAMP, ANY_STAMP, type Notes, type State, stampOf, stateOf, withContents } from "./file-state.ts";

export const JOURNAL_FORMAT = "store-guard undo 2";

/** `path` is relative to the store, which another sandbox may see elsewhere. `was` comes with a path's first line. */
export interface JournalLine {
  path: string;
  was?: Omit<State, "content"> & { content?: undefined; base64?: string };
  becomes: string;
  isBehindLink?: boolean;
}

export interface JournalState {
  notes: Notes;
  origin: Origin;
  file: string | undefined;
}

export interface JournalOptions {
  /** Without a file, only this process can undo the changes. */
  file?: string;
  draftFolder?: string;
  /** Keeps a hard link to each old file, so that an undo only renames, and needs no disk space. */
  keepsFiles?: boolean;
  /** A change that cannot be journalled fails. Otherwise it goes on, and `problem` says why. */
  isStrict?: boolean;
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

export class Journal {
  readonly notes: Notes = new Map();
  problem: string | undefined;
  readonly #store: string;
  readonly origin: Origin;
  readonly #options: JournalOptions;
  #descriptor: number | undefined;
  readonly #unconfirmed = new Map<string, string>();
  /** The names of the notes, by their folded form. */
  readonly #spellings = new Map<string, string>();

  constructor(store: string, origin: Origin, options: JournalOptions) {
    this.#store = store;
    this.origin = origin;
    this.#options = options;
  }

  /** Notes what a call is expected to change, whether or not its writes are then seen. `noteResults` follows the call. */
  expect(
    files: readonly string[],
    { onlyAppends, isInOtherProcess }: { onlyAppends: boolean; isInOtherProcess: boolean },
  ): void {
    const stamp = isInOtherProcess ? ANY_STAMP : undefined;
    for (const file of files) {
      // Nearly always it is a plain file, which needs none of the other lookups.
      if (linkStatOf(file)?.isFile()) this.#note(file, stamp, onlyAppends);
      else {
        this.willMakeFolder(path.dirname(file));
        for (const inner of withContents(file)) this.#noteWrite(inner, linkTarget(inner), stamp, onlyAppends);
      }
    }
  }

  /** Notes what has really become of the files that were noted since the last time. */
  noteResults(): void {
    for (const [name, file] of this.#unconfirmed) this.#stamp(name, stampOf(linkStatOf(file)));
    this.#unconfirmed.clear();
  }

  get file(): string | undefined {
    return this.#options.file;
  }

  /** What a rollback needs. It writes no line, since the disk may be full. */
  lastState(): JournalState {
    for (const name of this.#unconfirmed.keys()) this.notes.get(name)?.stamps.splice(1, 1, ANY_STAMP);
    return { notes: this.notes, origin: this.origin, file: this.file };
  }

  write(file: string, content: Uint8Array): void {
    const announce = (target: string, draft?: fs.Stats): void =>
      this.#noteWrite(file, target, draft ? stampOf(draft) : ANY_STAMP);
    replaceFile(file, content, { draftFolder: this.#options.draftFolder, announce });
  }

  willWriteUnwatched(file: string, onlyAppends: boolean = false): void {
    this.#noteWrite(file, linkTarget(file), ANY_STAMP, onlyAppends);
  }

  willRemove(file: string): void {
    for (const inner of withContents(file)) this.#note(inner, ABSENT_STAMP);
  }

  willMakeFolder(folder: string): void {
    if (fs.existsSync(folder)) return;
    this.willMakeFolder(path.dirname(folder));
    this.#note(folder, "folder");
  }

  /** Gives up the kept files, and with them the disk space of the old records. */
  freeSpace(): void {
    const { file, keepsFiles } = this.#options;
    if (file && keepsFiles && this.#descriptor !== undefined) removeKeptFiles(file);
  }

  /** Starts on the work of `freeSpace`, whose removals each wait for the disk. What fails here is left for it to report. */
  async freeSpaceInParallel(): Promise<void> {
    const { file } = this.#options;
    if (!file || this.#descriptor === undefined) return;
    const folder = keptFolder(file);
    const names = await fs.promises.readdir(folder).catch(() => []);
    while (names.length > 0)
      await Promise.allSettled(names.splice(-REMOVALS_AT_ONCE).map((name) => fs.promises.unlink(`${folder}/${name}`)));
  }

  /** Removes the journal's files, after which the changes stand. */
  discard(): void {
    const { file } = this.#options;
    if (!file || this.#descriptor === undefined) return;
    this.freeSpace();
    fs.closeSync(this.#descriptor);
    this.#descriptor = undefined;
    fs.unlinkSync(file);
  }

  #noteWrite(file: string, target: string, stamp: string | undefined, onlyAppends: boolean = false): void {
    if (target !== file) this.#note(file, undefined);
    this.#note(target, stamp, onlyAppends, target !== file);
  }

  /** Without a stamp, the path is noted as it is. */
  #note(file: string, stamp: string | undefined, onlyAppends: boolean = false, isBehindLink: boolean = false): void {
    try {
      this.#noteOrThrow(file, stamp, onlyAppends, isBehindLink);
    } catch (error) {
      if (this.#options.isStrict) throw error;
      if (this.problem) return;
      this.problem = messageOf(error);
      // Half a journal would undo half the changes, and it holds space that they may need.
      this.discard();
      // The note is still wanted in memory, for the history.
      this.#note(file, stamp, onlyAppends, isBehindLink);
    }
  }

  /** On a disk that ignores case, two spellings are one file. With a note for each, undoing one would remove the other. */
  #nameOf(file: string): string {
    const name = isInside(file, this.#store) ? file.slice(this.#store.length + 1) : path.relative(this.#store, file);
    const key = folded(name);
    const first = this.#spellings.get(key) ?? name;
    this.#spellings.set(key, first);
    return first !== name && ignoresCase(this.#store) ? first : name;
  }

  #noteOrThrow(file: string, stamp: string | undefined, onlyAppends: boolean, isBehindLink: boolean): void {
    const name = this.#nameOf(file);
    const known = this.notes.get(name);
    if (!known || (known.was.type === "log" && !onlyAppends)) {
      const stats = linkStatOf(file);
      const was: State = onlyAppends && stats?.isFile() ? { type: "log", size: stats.size } : stateOf(file, stats);
      // A log that was added to, and is now to be replaced, began as the start of what it holds.
      if (known?.was.type === "log" && was.type === "file") was.content = was.content.subarray(0, known.was.size);
      const base64 = "content" in was ? was.content?.toString("base64") : undefined;
      const becomes = stampOf(stats);
      this.#append({
        path: name,
        was: { ...was, content: undefined, base64 },
        becomes,
        isBehindLink: isBehindLink || undefined,
      });
      if (was.type === "file" && !known) this.#keep(file);
      this.notes.set(name, { was, stamps: [becomes, becomes], isBehindLink });
    }
    this.#unconfirmed.set(name, file);
    if (stamp !== undefined) this.#stamp(name, stamp);
  }

  #stamp(name: string, stamp: string): void {
    const note = this.notes.get(name);
    if (!note || note.stamps[1] === stamp) return;
    this.#append({ path: name, becomes: stamp });
    note.stamps = [note.stamps[1], stamp];
  }

  #keep(file: string): void {
    const { file: journalFile, keepsFiles } = this.#options;
    try {
      if (keepsFiles && journalFile) fs.linkSync(file, `${keptFolder(journalFile)}/${this.notes.size}`);
    } catch {
      // Without the link, an undo writes the content from the journal.
    }
  }

  #append(line: JournalLine): void {
    const { file, keepsFiles } = this.#options;
    if (!file || this.problem) return;
    let opening = "";
    if (this.#descriptor === undefined) {
      this.#descriptor = fs.openSync(file, "wx");
      shareLikeParent(file);
      if (keepsFiles) makeSharedFolder(keptFolder(file));
      opening = `${JSON.stringify(JOURNAL_FORMAT)}\n${JSON.stringify(this.origin)}\n`;
    }
    fs.writeFileSync(this.#descriptor, `${opening}${JSON.stringify(line)}\n`);
  }
}
