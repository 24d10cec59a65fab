// Works out what one file holds once some of its changes are taken back. The caller passes in the file's changes from
// the newest to the oldest, each to either `takeBack` or `keep`, and then asks for the `result`. Nothing is written.
// RewoundRecord and RewoundLog say how a change is taken out of each kind of file.

import type { HistoryItem } from "../history/items.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import type { LaterEntry, Obstacle } from "./conflict.ts";

export abstract class RewoundFile {
  /** Whether a change had to be merged out, so that the result may be laid out differently from any earlier version. */
  isMerged = false;
  /** What the file holds without the changes that have been taken back so far. */
  protected content: Buffer | undefined;
  /** The newest later entry that wrote the whole file, provided that the file still is as that entry left it. */
  protected lastWrite: { by: LaterEntry; change: FileChange } | undefined;
  readonly #file: string;
  readonly #onDisk: Buffer | undefined;
  #hasSeenLaterWrite = false;
  /** The mode or symlink target that the file gets back if its deletion is taken back. */
  #beforeDeletion: Pick<FileChange, "mode" | "link"> = {};

  constructor(file: string, onDisk: Buffer | undefined) {
    this.#file = file;
    this.#onDisk = onDisk;
    this.content = onDisk;
  }

  /** Notes a change that is not being taken back, so that a conflict with it can name its entry. */
  keep(change: FileChange, { id, command }: HistoryItem): void {
    if (this.#hasSeenLaterWrite || change.isAppend) return;
    this.#hasSeenLaterWrite = true;
    if (isSameContent(this.content, change.after)) this.lastWrite = { by: { id, command }, change };
  }

  /** Takes a change back, or else returns what prevents that. */
  takeBack(change: FileChange): Obstacle | undefined {
    const obstacle = this.rewind(change);
    if (!obstacle && !change.after) this.#beforeDeletion = { mode: change.mode, link: change.link };
    return obstacle;
  }

  /** The change from what is on the disk to what the file is to hold. */
  result(): FileChange {
    return { file: this.#file, before: this.#onDisk, after: this.content, ...this.#beforeDeletion };
  }

  /** Takes the change out of `content`, or else leaves `content` as it is and returns what prevents that. */
  protected abstract rewind(change: FileChange): Obstacle | undefined;
}
