// What git holds of one worktree's store today: in HEAD, and in the index.

import fs from "node:fs";
import { placeOf } from "../forge/entities.ts";
import { type Checkout, commitOf, findCheckout, headOf } from "../git/checkout.ts";
import { FolderVersions } from "../git/folder-versions.ts";
import { storedBranch } from "../git/position.ts";
import { askGit, gitOutput, splitAtNuls } from "../git/run.ts";
import type { GitFolder } from "../git/tree.ts";

/** git keeps one of these in its folder until a merge, cherry-pick, revert or rebase is committed. */
const UNFINISHED_MARKS = ["MERGE_MSG", "SQUASH_MSG", "rebase-merge", "rebase-apply"];

export class StoreRepository extends FolderVersions {
  /** The branch as an entry would store it, which is null for a detached HEAD. */
  readonly branch: string | null;
  /** Undefined before the first commit. */
  readonly commit: string | undefined;

  constructor(store: string, checkout: Checkout) {
    super(store, checkout);
    const head = headOf(checkout);
    this.branch = storedBranch(head);
    this.commit = commitOf(checkout, head);
  }

  get head(): GitFolder {
    return this.version(this.commit ?? "HEAD");
  }

  get index(): GitFolder {
    return this.version();
  }

  /** When HEAD's commit was made, in milliseconds since 1970. It is 0 before the first commit. */
  commitTime(): number {
    const seconds = Number(askGit(this.checkout.top, "log", "-1", "--format=%ct", "HEAD", "--") ?? 0);
    return Math.min(seconds * 1000, Date.now());
  }

  /**
   * Whether a merge, cherry-pick, revert or rebase is under way. What is staged is then git's work, and not an edit.
   */
  get isMerging(): boolean {
    return UNFINISHED_MARKS.some((name) => fs.existsSync(`${this.checkout.gitFolder}/${name}`));
  }

  /**
   * The files that are in conflict, and those that a sparse checkout leaves out. git has changed or removed these on
   * purpose, so they have neither lost work nor been edited.
   */
  conflictedOrSparseFiles(): Set<string> {
    const args = ["ls-files", "-t", "-z", "--", `:(literal)${this.repoPath}/`];
    // `ls-files -t` tags an unmerged file with M, and one outside the sparse checkout with S.
    const tagged = splitAtNuls(gitOutput(this.checkout.top, args)).filter((line) => /^[MS] /.test(line));
    return new Set(tagged.map((line) => line.slice(`M ${this.repoPath}/`.length)));
  }

  /**
   * git's version of each wanted record or log: the staged one, or else HEAD's, as after `git rm`. During a merge only
   * the index counts, since the merge may have deleted the file.
   */
  versionsOf(wants: (file: string) => boolean): Map<string, Buffer> {
    const contents = new Map<string, Buffer>();
    for (const version of this.isMerging ? [this.index] : [this.head, this.index]) {
      const files = [...version.entries.keys()].filter((file) => wants(file) && placeOf(file));
      version.fetch(files);
      for (const file of files) {
        const content = version.read(file);
        if (content?.length) contents.set(file, content);
      }
    }
    return contents;
  }
}

export function openStoreRepository(store: string): StoreRepository | undefined {
  const checkout = findCheckout(store);
  return checkout && new StoreRepository(store, checkout);
}
