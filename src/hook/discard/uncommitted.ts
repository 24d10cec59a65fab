// Compares the store on disk with git's versions of it. git status would do that, but it may start a clean filter.

import fs from "node:fs";
import path from "node:path";
import { isSameValue } from "../../base/json/value.ts";
import { readBytesIfFile } from "../../base/paths.ts";
import type { Checkout } from "../../git/checkout.ts";
import { blobId, type GitFolder, openGitFolder, openIndexFolder } from "../../git/tree.ts";
import { soundRecord } from "../../store/source.ts";

export class StoreInGit {
  readonly checkout: Checkout;
  /** The store's path from the repository's top. */
  readonly place: string;
  readonly #store: string;
  readonly #versions = new Map<string | undefined, GitFolder>();

  constructor(store: string, checkout: Checkout) {
    this.#store = store;
    this.checkout = checkout;
    this.place = path.relative(checkout.top, store);
  }

  /** Without a name, the index. */
  version(name?: string): GitFolder {
    const { top } = this.checkout;
    const folder =
      this.#versions.get(name) ?? (name ? openGitFolder(top, name, [this.place]) : openIndexFolder(top, this.place));
    this.#versions.set(name, folder);
    return folder;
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
