// Gives one folder of a checkout as git has it in a commit, a stash or the index.
// git is asked to list each of those versions only once.

import { type Checkout, repoPathOf } from "./checkout.ts";
import { type GitFolder, openGitFolder, openIndexFolder } from "./tree.ts";

export class FolderVersions {
  readonly checkout: Checkout;
  /** The folder's path from the repository's top. */
  readonly repoPath: string;
  readonly #versions = new Map<string | undefined, GitFolder>();

  constructor(folder: string, checkout: Checkout) {
    this.checkout = checkout;
    this.repoPath = repoPathOf(checkout, folder);
  }

  /** `name` is anything that git takes for a commit, such as HEAD. Without a name, this gives the index. */
  version(name?: string): GitFolder {
    const { top } = this.checkout;
    const folder =
      this.#versions.get(name) ??
      (name ? openGitFolder(top, name, [this.repoPath]) : openIndexFolder(top, this.repoPath));
    this.#versions.set(name, folder);
    return folder;
  }
}
