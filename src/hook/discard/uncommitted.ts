// Compares the store on disk with git's versions of it. git status would do that, but it may start a clean filter.

import fs from "node:fs";
import { isSameValue } from "../../base/json/value.ts";
import { readBytesIfFile } from "../../base/paths.ts";
import type { Checkout } from "../../git/checkout.ts";
import { FolderVersions } from "../../git/folder-versions.ts";
import { blobId } from "../../git/tree.ts";
import { soundRecord } from "../../store/source.ts";

export class StoreInGit extends FolderVersions {
  readonly #store: string;

  constructor(store: string, checkout: Checkout) {
    super(store, checkout);
    this.#store = store;
  }

  /** False also where that is not sure, as for a file that git keeps encrypted. Line ends and layout do not count. */
  differs(file: string, name?: string): boolean {
    const [version, content] = [this.version(name), readBytesIfFile(`${this.#store}/${file}`)];
    const entry = version.entries.get(file);
    if (!entry || !content) return entry ? entry.isFile : content !== undefined;
    if (blobId(content, entry.id) === entry.id) return false;
    const record = soundRecord(version.read(file));
    return record !== undefined && !isSameValue(record, soundRecord(content));
  }

  /** A merge's own changes lie uncommitted too, and a reset is the usual way to give it up. */
  get isMerging(): boolean {
    const marks = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];
    return marks.some((mark) => fs.existsSync(`${this.checkout.gitFolder}/${mark}`));
  }
}
