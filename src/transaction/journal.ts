// Makes a transaction's changes, each after a line that says how to take it back. So a kill at any point can be undone.

import fs from "node:fs";
import path from "node:path";
import { isInside, linkStatOf, readBytesIfFile, statOf, withContents } from "../base/paths.ts";
import { linkTarget, replaceFile } from "../base/replace-file.ts";
import { messageOf } from "../base/text/phrases.ts";
import type { Origin } from "../history/format.ts";
import { folded } from "../store/listing.ts";
import { mergeFiles } from "../store/merge.ts";
import { ignoresCase } from "../store/work-folder.ts";
import { ABSENT_STAMP, ANY_STAMP, contentOf, type Notes, type State, stampOf, stateOf } from "./file-state.ts";
import type { JournalFile, JournalLine } from "./journal-file.ts";
import { type Reads, withOthersChanges } from "./stale-write.ts";

export interface JournalState {
  notes: Notes;
  origin: Origin;
  file: string | undefined;
}

export interface JournalOptions {
  /** Without a file, only this process can undo the changes. */
  file?: JournalFile;
  draftFolder?: string;
  /** A change that cannot be journalled fails. Otherwise it goes on, and `problem` says why. */
  isStrict?: boolean;
  /** For a script. A call is taken to read each file that it is expected to change as it starts. */
  reads?: Reads;
}

interface Noting {
  onlyAppends?: boolean;
  isBehindLink?: boolean;
  wrote?: Buffer;
}

export class Journal {
  readonly notes: Notes = new Map();
  problem: string | undefined;
  /** False once the transaction has ended, which a script's open descriptor may outlast. */
  isOpen = true;
  writesUnderWay = 0;
  readonly #store: string;
  readonly origin: Origin;
  readonly #options: JournalOptions;
  /** The paths whose last change has not been seen to end, by the names of their notes. */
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
      if (linkStatOf(file)?.isFile()) this.#note(file, stamp, { onlyAppends });
      else {
        this.willMakeFolder(path.dirname(file));
        for (const inner of withContents(file)) this.#noteWrite(inner, linkTarget(inner), stamp, { onlyAppends });
      }
    }
  }

  /** Notes what has really become of the files that were being written. `expected` adds those that no write was seen for. */
  noteResults(expected: boolean = true): void {
    for (const [name, file] of this.#unconfirmed) {
      const note = this.notes.get(name);
      if (!note || (!expected && note.stamps[1] !== ANY_STAMP)) continue;
      const stamp = stampOf(linkStatOf(file));
      if (stamp !== note.stamps[1])
        this.#unlessStrict(() => this.#stamp(name, stamp, note.was.type === "log" ? undefined : readBytesIfFile(file)));
      this.#unconfirmed.delete(name);
    }
  }

  get file(): JournalFile | undefined {
    return this.#options.file;
  }

  /** What a rollback needs. It writes no line, since the disk may be full. */
  lastState(): JournalState {
    for (const name of this.#unconfirmed.keys()) this.notes.get(name)?.stamps.splice(1, 1, ANY_STAMP);
    return { notes: this.notes, origin: this.origin, file: this.file?.path };
  }

  write(file: string, meant: Buffer): void {
    const { reads, draftFolder } = this.#options;
    const note = this.notes.get(this.#nameOf(file));
    const expected =
      note?.was.type === "file" && this.#unconfirmed.has(this.#nameOf(file))
        ? (note.wrote ?? note.was.content)
        : undefined;
    const seen = reads ? reads.contents.get(file) : expected;
    if (seen) reads?.contents.set(file, meant);
    // An editor takes no lock, so the write starts again if the file changes while its draft is made.
    for (let isWritten = false; !isWritten; ) {
      const stamp = stampOf(statOf(file));
      const content = seen ? withOthersChanges(file, seen, meant, reads?.yields ?? false) : meant;
      if (!content) return;
      const mayProceed = (target: string, draft?: fs.Stats): boolean => {
        this.#noteWrite(file, target, draft ? stampOf(draft) : ANY_STAMP, { wrote: draft && content });
        return stampOf(statOf(file)) === stamp;
      };
      isWritten = replaceFile(file, content, { draftFolder, mayProceed });
    }
  }

  willWriteUnwatched(file: string, onlyAppends: boolean = false): void {
    this.#noteWrite(file, linkTarget(file), ANY_STAMP, { onlyAppends });
  }

  willRemove(file: string): void {
    for (const inner of withContents(file)) this.#note(inner, ABSENT_STAMP);
  }

  willMakeFolder(folder: string): void {
    if (fs.existsSync(folder)) return;
    this.willMakeFolder(path.dirname(folder));
    this.#note(folder, "folder");
  }

  #noteWrite(file: string, target: string, stamp: string | undefined, how: Noting = {}): void {
    if (target !== file) this.#note(file, undefined);
    this.#note(target, stamp, { ...how, isBehindLink: target !== file });
  }

  /** Without a stamp, the path is noted as it is. */
  #note(file: string, stamp: string | undefined, how: Noting = {}): void {
    this.#unlessStrict(() => {
      const name = this.#nameOf(file);
      this.#noteOldState(name, file, how);
      if (stamp === undefined || stamp === ANY_STAMP) this.#unconfirmed.set(name, file);
      else this.#unconfirmed.delete(name);
      if (stamp !== undefined) this.#stamp(name, stamp, how.wrote);
    });
  }

  /** Goes on without the journal's file where that cannot be written. */
  #unlessStrict(note: () => void): void {
    try {
      note();
    } catch (error) {
      if (this.#options.isStrict) throw error;
      if (this.problem) return;
      this.problem = messageOf(error);
      // Half a journal would undo half the changes, and it holds space that they may need.
      this.file?.discard();
      // The note is still wanted in memory, for the history.
      this.#unlessStrict(note);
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

  #noteOldState(name: string, file: string, { onlyAppends, isBehindLink }: Noting): void {
    const [known, stats] = [this.notes.get(name), linkStatOf(file)];
    const becomes = stampOf(stats);
    const isOwn =
      known &&
      (known.stamps[1] === ANY_STAMP || known.stamps.includes(becomes) || known.was.type === "log" || !stats?.isFile());
    if (isOwn && (known.was.type !== "log" || onlyAppends)) return;
    const was: State = onlyAppends && stats?.isFile() ? { type: "log", size: stats.size } : stateOf(file, stats);
    const now = contentOf(was);
    if (known && was.type === "file") {
      // A log that was added to began as the start of what it holds. A record keeps what another writer has changed.
      was.content =
        known.was.type === "log"
          ? was.content.subarray(0, known.was.size)
          : (mergeFiles(known.wrote, now, contentOf(known.was))?.content ?? was.content);
    }
    const [base64, wrote] = [contentOf(was)?.toString("base64"), known && now];
    const old = { ...was, content: undefined, base64 };
    this.#append({
      path: name,
      was: old,
      becomes,
      wrote: wrote?.toString("base64"),
      isBehindLink: isBehindLink || undefined,
    });
    if (was.type === "file" && !known) this.file?.keep(file, this.notes.size);
    this.notes.set(name, { was, stamps: [becomes, becomes], wrote, isBehindLink });
  }

  #stamp(name: string, stamp: string, wrote?: Buffer): void {
    const note = this.notes.get(name);
    if (!note || note.stamps[1] === stamp) return;
    this.#append({ path: name, becomes: stamp, wrote: wrote?.toString("base64") });
    [note.stamps, note.wrote] = [[note.stamps[1], stamp], wrote];
  }

  #append(line: JournalLine): void {
    if (!this.problem) this.file?.append(line);
  }
}
