// The journal of one transaction. Before a path in the store changes, the journal notes what the path holds, both in
// memory and as a line in its file. A failed transaction is rolled back from the notes in memory. If the process is
// killed, at whatever point, the next writer rolls it back from the file. path-notes.ts explains notes and stamps.

import fs from "node:fs";
import path from "node:path";
import { printWarnings, sleep } from "../base/output.ts";
import {
  isInside,
  linkStatOf,
  linkTarget,
  mayAccess,
  readBytesIfFile,
  replaceFile,
  statOf,
  uniqueWord,
  withContents,
} from "../base/paths.ts";
import { listed, messageOf } from "../base/text.ts";
import type { Origin } from "../history/format.ts";
import { fieldName } from "../schema/explain.ts";
import { folded } from "../store/listing.ts";
import { mergeFiles } from "../store/merge.ts";
import { isSameContent } from "../store/source.ts";
import { isOnDiskIgnoringCase } from "../store/work-folder.ts";
import type { JournalFile, JournalLine, JournalState } from "./journal-file.ts";
import {
  ABSENT_STAMP,
  contentOf,
  FOLDER_STAMP,
  isNotedStamp,
  type PathNote,
  type PathNotes,
  type PathState,
  stampOf,
  stateOf,
  UNKNOWN_STAMP,
} from "./path-notes.ts";

/** An editor that saves in place first empties the file. It is given this long to fill it again. */
const LONGEST_SAVE_MS = 200;

export interface Reads {
  /** What the program last read from each file of the store, or wrote to it, by the file's full path. */
  contents: Map<string, Buffer>;
  /** If true, the other writer's value stays where both changed the same field. If false, this program's value wins. */
  otherWriterWins: boolean;
}

interface JournalOptions {
  /** Without a file the notes are only in memory, so the changes cannot be rolled back after a kill. */
  file?: JournalFile;
  /** Where a file's new content is written, before it is renamed into place. */
  draftFolder?: string;
  /** If true, a change that cannot be journalled throws. If false, the change is made, and `problem` is set. */
  isStrict?: boolean;
  /** What a script has read of the store. Calls and batches have none, and use `expect` instead. */
  reads?: Reads;
}

/** What is known of a change that is about to be made to a path. */
interface ComingChange {
  /** The stamp that the path will have. It is absent where the path is only expected to change, and may stay as it is. */
  stamp?: string;
  /** What the file will hold. */
  wrote?: Buffer;
  onlyAppends?: boolean;
  isBehindLink?: boolean;
}

/** Whether the note that a path already has will still restore it correctly after one more change. */
function isStillValid(note: PathNote, stats: fs.Stats | undefined, { onlyAppends = false }: ComingChange): boolean {
  // A log's note holds only the old size, which cannot restore a log that is overwritten or removed.
  if (note.was.type === "log") return onlyAppends;
  // A file with a stamp that this transaction did not give it has been written by another program since it was noted.
  return note.stamp === UNKNOWN_STAMP || isNotedStamp(note, stampOf(stats)) || !stats?.isFile();
}

/** What a file that holds `now` would hold without the transaction's earlier changes. A rollback must restore that. */
function withoutOwnChanges(now: Buffer, { was, wrote }: PathNote): Buffer {
  // The transaction has only added lines to this log, so the old content is still there, at the start of the file.
  if (was.type === "log") return now.subarray(0, was.size);
  // Suppose that a batch set a task's status, and an editor then changed its title. This gives the old status with
  // the new title, so that rolling the batch back keeps the editor's change.
  return mergeFiles(wrote, now, contentOf(was))?.content ?? now;
}

/** Whether a file that has been renamed over was changed after its last check, or had been emptied by an editor by then. */
function mayHoldLateEdit(
  file: string,
  replaced: fs.Stats,
  checkedStamp: string,
  lastRead: Buffer | undefined,
): boolean {
  const wasEmptied = replaced.size === 0 && !!lastRead?.length;
  return (wasEmptied || stampOf(replaced) !== checkedStamp) && replaced.ino !== statOf(file)?.ino;
}

/**
 * Returns what to write in place of `requested`, which the program made from `lastRead`. Suppose that a script reads a
 * task, an editor changes its title, and the script then writes the whole task back with a new status. That would put
 * the old title back, so the two changes are merged instead.
 *
 * Returns undefined where the other writer wins and the versions cannot be merged, so that the file must stay as it is.
 */
function withOthersChanges(
  file: string,
  lastRead: Buffer,
  requested: Buffer,
  conflictWinner: "this-writer" | "other-writer",
): Buffer | undefined {
  const now = readBytesIfFile(file);
  if (isSameContent(now, lastRead)) return requested;
  if (conflictWinner === "this-writer") return mergeFiles(lastRead, requested, now)?.content ?? requested;
  const merged = mergeFiles(lastRead, now, requested);
  if (!merged || merged.conflicts.length > 0) {
    const kept = merged ? listed(merged.conflicts.map(fieldName)) : "version";
    printWarnings([
      `another writer changed ${file} after this tool had read it, so that writer's ${kept} stays. Run the tool again if its value should win.`,
    ]);
  }
  return merged?.content;
}

/**
 * Keeps an edit that was saved in place just as the file was being replaced. `replaced` is a descriptor of the old file,
 * which held `base` before the edit. The result is what the edit would have given just after the write.
 */
function keepLateEdit(file: string, replaced: number, base: Buffer | undefined): void {
  const deadline = Date.now() + LONGEST_SAVE_MS;
  while (fs.fstatSync(replaced).size === 0 && Date.now() < deadline) sleep(1);
  const edited = fs.readFileSync(replaced);
  if (edited.length === 0 || isSameContent(edited, base)) return;
  const merged = mergeFiles(base, edited, readBytesIfFile(file));
  if (merged?.conflicts.length !== 0)
    printWarnings([`another writer saved ${file} during this write, and its values stay. Check the record.`]);
  replaceFile(file, merged?.content ?? edited);
}

/**
 * An editor's rename can be held up in the system for milliseconds, and would land between the last check of a file and
 * its replacement. Renaming a file that does not exist queues behind such a rename, and changes nothing.
 * See https://docs.kernel.org/filesystems/directory-locking.html
 */
function waitForRenames(draftFolder: string, target: string): void {
  try {
    fs.renameSync(`${draftFolder}/${uniqueWord()}`, `${target}.${uniqueWord()}`);
  } catch {
    // The rename is meant to fail.
  }
}

export class Journal {
  readonly notes: PathNotes = new Map();
  readonly origin: Origin;
  /** Why the journal's file could not be written. Once this is set, the notes are kept in memory only. */
  problem: string | undefined;
  /** False once the transaction has ended. A script may close a file only after that. */
  isOpen = true;
  /** How many intercepted writes have begun and not ended. intercept-writes.ts keeps the count. */
  writesUnderWay = 0;
  readonly #store: string;
  readonly #options: JournalOptions;
  /** The paths that are changing, or are expected to, and whose new stamp is not known yet. Maps a name to its full path. */
  readonly #awaitingResult = new Map<string, string>();
  /** The first spelling that was seen of each name, by its case-folded form. */
  readonly #spellings = new Map<string, string>();

  constructor(store: string, origin: Origin, options: JournalOptions) {
    this.#store = store;
    this.origin = origin;
    this.#options = options;
  }

  get file(): JournalFile | undefined {
    return this.#options.file;
  }

  /**
   * Notes the files that a call is expected to change, before it runs. They can then be recorded and rolled back even
   * if the call's writes are not intercepted, as when the real tool runs in another process.
   */
  expect(
    files: readonly string[],
    { onlyAppends, isInOtherProcess }: { onlyAppends: boolean; isInOtherProcess: boolean },
  ): void {
    const change = { stamp: isInOtherProcess ? UNKNOWN_STAMP : undefined, onlyAppends };
    for (const file of files) {
      // Nearly always the path is a plain file, which needs no search for missing folders, contents or symlinks.
      if (linkStatOf(file)?.isFile()) this.#note(file, change);
      else {
        this.willMakeFolder(path.dirname(file));
        for (const inner of withContents(file)) this.#noteWrite(inner, linkTarget(inner), change);
      }
    }
  }

  /** Notes the stamp and content that each expected or written path has ended up with. Call this once a call has run. */
  noteResults(): void {
    for (const [name, file] of this.#awaitingResult) this.#noteResult(name, file);
  }

  /** As `noteResults`, but leaves the paths that are only expected to change, since the call may still be running. */
  noteResultsOfWrites(): void {
    for (const [name, file] of this.#awaitingResult)
      if (this.notes.get(name)?.stamp === UNKNOWN_STAMP) this.#noteResult(name, file);
  }

  /**
   * Returns what a rollback needs. If a write failed halfway, its path has no new stamp yet. Such a path gets
   * UNKNOWN_STAMP, so that the rollback takes whatever it holds for this transaction's work, and restores it. That is
   * noted only in memory, since a full disk may be the reason for the rollback.
   */
  stateForRollBack(): JournalState {
    for (const name of this.#awaitingResult.keys()) {
      const note = this.notes.get(name);
      if (note) note.stamp = UNKNOWN_STAMP;
    }
    return { notes: this.notes, origin: this.origin, file: this.file?.path };
  }

  /** Replaces a file in one step. Fields that another program has changed since the writer read the file are kept. */
  write(file: string, requested: Buffer): void {
    const { reads, draftFolder } = this.#options;
    const lastRead = reads ? reads.contents.get(file) : this.#contentAtStartOfCall(file);
    if (lastRead) reads?.contents.set(file, requested);
    const conflictWinner = reads?.otherWriterWins ? "other-writer" : "this-writer";
    // An editor takes no lock, so it may change the file while the draft is being written. The write then starts again.
    let isWritten = false;
    while (!isWritten) {
      const old = statOf(file);
      const stampAtStart = stampOf(old);
      const content = lastRead ? withOthersChanges(file, lastRead, requested, conflictWinner) : requested;
      if (!content) return;
      const mayProceed = (target: string, draft?: fs.Stats): boolean => {
        // A renamed draft keeps its stamp. Without a draft the file is written in place, and its stamp cannot be foreseen.
        this.#noteWrite(file, target, draft ? { stamp: stampOf(draft), wrote: content } : { stamp: UNKNOWN_STAMP });
        if (draftFolder) waitForRenames(draftFolder, target);
        return stampOf(statOf(file)) === stampAtStart;
      };
      const replaced = old?.isFile() && mayAccess(file, fs.constants.R_OK) ? fs.openSync(file, "r") : undefined;
      try {
        isWritten = replaceFile(file, content, { draftFolder, mayProceed });
        if (
          isWritten &&
          replaced !== undefined &&
          mayHoldLateEdit(file, fs.fstatSync(replaced), stampAtStart, lastRead)
        )
          keepLateEdit(file, replaced, lastRead);
      } finally {
        if (replaced !== undefined) fs.closeSync(replaced);
      }
    }
  }

  /** Notes a file that the caller is about to write by itself, and not through `write`. */
  willWrite(file: string): void {
    this.#noteWrite(file, linkTarget(file), { stamp: UNKNOWN_STAMP });
  }

  willAppend(file: string): void {
    this.#noteWrite(file, linkTarget(file), { stamp: UNKNOWN_STAMP, onlyAppends: true });
  }

  willRemove(file: string): void {
    for (const inner of withContents(file)) this.#note(inner, { stamp: ABSENT_STAMP });
  }

  willMakeFolder(folder: string): void {
    if (fs.existsSync(folder)) return;
    this.willMakeFolder(path.dirname(folder));
    this.#note(folder, { stamp: FOLDER_STAMP });
  }

  /** A call's reads are not watched, so it is taken to have read each expected file as it was when `expect` noted it. */
  #contentAtStartOfCall(file: string): Buffer | undefined {
    const name = this.#nameOf(file);
    const note = this.notes.get(name);
    if (note?.was.type !== "file" || !this.#awaitingResult.has(name)) return undefined;
    return note.wrote ?? note.was.content;
  }

  /** `target` differs from `file` where that is a symlink. Both are noted then. */
  #noteWrite(file: string, target: string, change: ComingChange): void {
    const isBehindLink = target !== file;
    if (isBehindLink) this.#note(file, {});
    this.#note(target, { ...change, isBehindLink });
  }

  #note(file: string, change: ComingChange): void {
    const { stamp, wrote } = change;
    this.#tryToNote(() => {
      const name = this.#nameOf(file);
      this.#noteOldState(name, file, change);
      if (stamp === undefined || stamp === UNKNOWN_STAMP) this.#awaitingResult.set(name, file);
      else this.#awaitingResult.delete(name);
      if (stamp !== undefined) this.#noteStamp(name, stamp, wrote);
    });
  }

  #noteResult(name: string, file: string): void {
    const note = this.notes.get(name);
    if (!note) return;
    const stamp = stampOf(linkStatOf(file));
    if (stamp !== note.stamp)
      this.#tryToNote(() => this.#noteStamp(name, stamp, note.was.type === "log" ? undefined : readBytesIfFile(file)));
    this.#awaitingResult.delete(name);
  }

  /** If noting fails, as on a full disk, a strict journal throws. Any other gives up its file and goes on in memory. */
  #tryToNote(makeNote: () => void): void {
    try {
      makeNote();
    } catch (error) {
      if (this.#options.isStrict) throw error;
      if (this.problem) return;
      this.problem = messageOf(error);
      // After a kill, an incomplete file would roll back only some changes. It also takes space that the writes may need.
      this.file?.discard();
      // The note in memory is still needed, because the entry in the history is made from it.
      this.#tryToNote(makeNote);
    }
  }

  /**
   * The path relative to the store, which is the key of its note. On a disk that ignores case, t1.json and T1.json are
   * one file, so they get one name. With a note for each, rolling back the creation of one would remove the other.
   */
  #nameOf(file: string): string {
    const name = isInside(file, this.#store) ? file.slice(this.#store.length + 1) : path.relative(this.#store, file);
    const key = folded(name);
    const firstSpelling = this.#spellings.get(key) ?? name;
    this.#spellings.set(key, firstSpelling);
    return firstSpelling !== name && isOnDiskIgnoringCase(this.#store) ? firstSpelling : name;
  }

  /** Notes what a rollback must put back at this path, unless the path has a note that says so already. */
  #noteOldState(name: string, file: string, change: ComingChange): void {
    const earlierNote = this.notes.get(name);
    const stats = linkStatOf(file);
    if (earlierNote && isStillValid(earlierNote, stats, change)) return;

    const { onlyAppends, isBehindLink } = change;
    const was: PathState = onlyAppends && stats?.isFile() ? { type: "log", size: stats.size } : stateOf(file, stats);
    // Where a note is renewed, the file's present content counts as the transaction's latest write.
    const wrote = earlierNote && contentOf(was);
    if (earlierNote && was.type === "file") was.content = withoutOwnChanges(was.content, earlierNote);
    const stamp = stampOf(stats);
    this.#appendLine({
      path: name,
      was: { ...was, content: undefined, base64: contentOf(was)?.toString("base64") },
      becomes: stamp,
      wrote: wrote?.toString("base64"),
      isBehindLink: isBehindLink || undefined,
    });
    if (was.type === "file" && !earlierNote) this.file?.keep(file, this.notes.size);
    this.notes.set(name, { was, stamp, previousStamp: stamp, wrote, isBehindLink });
  }

  #noteStamp(name: string, stamp: string, wrote?: Buffer): void {
    const note = this.notes.get(name);
    if (!note || note.stamp === stamp) return;
    this.#appendLine({ path: name, becomes: stamp, wrote: wrote?.toString("base64") });
    note.previousStamp = note.stamp;
    note.stamp = stamp;
    note.wrote = wrote;
  }

  #appendLine(line: JournalLine): void {
    if (!this.problem) this.file?.append(line);
  }
}
