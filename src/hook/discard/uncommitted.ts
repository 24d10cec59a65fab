// Tells which of a store's records hold work that git could not give back.

import path from "node:path";
import { isSameValue } from "../../base/json/value.ts";
import { debugFault } from "../../base/output.ts";
import { readBytesIfFile } from "../../base/paths.ts";
import { isRecordFile } from "../../forge/entities.ts";
import type { Checkout } from "../../git/checkout.ts";
import { FolderVersions } from "../../git/folder-versions.ts";
import type { FileStatus } from "../../git/status.ts";
import { blobId } from "../../git/tree.ts";
import { soundRecord } from "../../store/source.ts";
import { stashesOf } from "./unfinished.ts";
import { uncommittedWork } from "./unrecorded.ts";

/** A store and its versions in git. A `file` is a path inside the store, such as `tasks/T1.json`. */
export class StoreInGit extends FolderVersions {
  readonly folder: string;
  #work: Map<string, FileStatus> | undefined;
  #stashes: string[] | undefined;

  constructor(store: string, checkout: Checkout) {
    super(store, checkout);
    this.folder = store;
  }

  /** The files with uncommitted changes, other than those that an unfinished merge has made. */
  get work(): ReadonlyMap<string, FileStatus> {
    this.#work ??= uncommittedWork(this.folder, this.checkout);
    return this.#work;
  }

  /** Picks the store's files from paths that start at the repository's top. */
  filesAmong(names: readonly string[]): string[] {
    const prefix = `${this.repoPath}/`;
    return names.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
  }

  /** A pathspec that leaves out the store, or one of its files, in whichever folder git runs. */
  exclusion(file: string = ""): string {
    return `:(top,literal,exclude)${path.join(this.repoPath, file)}`;
  }

  /**
   * Whether the file on disk is sure to differ from the named version, or from the index if no version is named.
   * Records are compared by value, so line ends and layout do not count. If git's copy is not a readable record, as
   * when git keeps it encrypted, the answer is false. If a partial clone lacks that copy, its id must do.
   */
  differs(file: string, name?: string): boolean {
    const version = this.version(name);
    const content = readBytesIfFile(`${this.folder}/${file}`);
    const entry = version.entries.get(file);
    if (!entry) return content !== undefined;
    if (!content) return entry.isFile;
    if (blobId(content, entry.id) === entry.id) return false;
    try {
      const record = soundRecord(version.read(file));
      return record !== undefined && !isSameValue(record, soundRecord(content));
    } catch (error) {
      debugFault(error);
      return true;
    }
  }

  /**
   * Whether a stash has saved the file as it is now. A stash is a commit whose first parent is the HEAD that it was
   * made on. It keeps tracked files in its own tree, and untracked ones in its third parent.
   */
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
