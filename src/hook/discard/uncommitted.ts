// Tells which of a store's records hold work that git could not give back.

import path from "node:path";
import { isSameValue } from "../../base/json/value.ts";
import { readBytesIfFile } from "../../base/paths.ts";
import { isRecordFile } from "../../forge/entities.ts";
import type { Checkout } from "../../git/checkout.ts";
import { FolderVersions } from "../../git/folder-versions.ts";
import type { FileStatus } from "../../git/status.ts";
import { blobId } from "../../git/tree.ts";
import { soundRecord } from "../../store/source.ts";
import { stashesOf } from "./unfinished.ts";
import { uncommittedWork } from "./unrecorded.ts";

/** Its files are named by their paths inside the store. */
export class StoreInGit extends FolderVersions {
  readonly folder: string;
  #work: Map<string, FileStatus> | undefined;
  #stashes: string[] | undefined;

  constructor(store: string, checkout: Checkout) {
    super(store, checkout);
    this.folder = store;
  }

  /** The files that are not as HEAD has them, other than those that an unfinished merge has put there. */
  get work(): ReadonlyMap<string, FileStatus> {
    this.#work ??= uncommittedWork(this.folder, this.checkout);
    return this.#work;
  }

  /** Picks the store's files from paths that start at the repository's top. */
  filesAmong(names: readonly string[]): string[] {
    const prefix = `${this.place}/`;
    return names.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
  }

  /** A pathspec that leaves out the store, or one of its files, in whichever folder git runs. */
  exclusion(file: string = ""): string {
    return `:(top,literal,exclude)${path.join(this.place, file)}`;
  }

  /**
   * Compares a file with a version, or without one with the index. Line ends and layout do not count.
   * It is false also where a difference is not sure, as for a file that git keeps encrypted.
   */
  differs(file: string, name?: string): boolean {
    const version = this.version(name);
    const content = readBytesIfFile(`${this.folder}/${file}`);
    const entry = version.entries.get(file);
    if (!entry || !content) return entry ? entry.isFile : content !== undefined;
    if (blobId(content, entry.id) === entry.id) return false;
    const record = soundRecord(version.read(file));
    return record !== undefined && !isSameValue(record, soundRecord(content));
  }

  /** A stash keeps tracked files in its own commit, and untracked ones in its third parent. */
  #isStashed(file: string): boolean {
    const idIn = (version: string): string | undefined => this.version(version).entries.get(file)?.id;
    this.#stashes ??= stashesOf(this.checkout);
    return this.#stashes.some((stash) => {
      const holder = idIn(`${stash}^3`) ? `${stash}^3` : stash;
      return idIn(holder) !== idIn(`${stash}^`) && !this.differs(file, holder);
    });
  }

  /** Those of the files that are records whose present state is in no commit or stash. */
  unsavedRecords(files: readonly string[]): string[] {
    return [...new Set(files)].filter(
      (file) => isRecordFile(file) && this.work.has(file) && this.differs(file, "HEAD") && !this.#isStashed(file),
    );
  }
}
