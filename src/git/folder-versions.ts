// Gives one folder of a checkout as git has it in a commit, a stash or the index.
// git is asked to list each of those versions only once.

import { type Checkout, placeIn } from "./checkout.ts";
import { type GitFolder, openGitFolder, openIndexFolder } from "./tree.ts";

export class FolderVersions {
  readonly checkout: Checkout;
  /** The folder's path from the repository's top. */
  readonly place: string;
  readonly #versions = new Map<string | undefined, GitFolder>();

  constructor(folder: string, checkout: Checkout) {
    this.checkout = checkout;
    this.place = placeIn(checkout, folder);
  }

  /** `name` is anything that git takes for a commit, such as HEAD. Without a name, this gives the index. */
  version(name?: string): GitFolder {
    const { top } = this.checkout;
    const folder =
      this.#versions.get(name) ?? (name ? openGitFolder(top, name, [this.place]) : openIndexFolder(top, this.place));
    this.#versions.set(name, folder);
    return folder;
  }
}
