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

  /** While this is true, what is staged was put there by git, and is nobody's edit. */
  get isMerging(): boolean {
    return UNFINISHED_MARKS.some((name) => fs.existsSync(`${this.checkout.gitFolder}/${name}`));
  }

  /** Files in conflict and files that a sparse checkout leaves out. Neither is meant to be as any entry left it. */
  filesInGitsHands(): Set<string> {
    const args = ["ls-files", "-t", "-z", "--", `:(literal)${this.place}/`];
    const tagged = splitAtNuls(gitOutput(this.checkout.top, args)).filter((line) => /^[MS] /.test(line));
    return new Set(tagged.map((line) => line.slice(`M ${this.place}/`.length)));
  }

  /** git's version of each wanted record or log that it tracks. */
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
