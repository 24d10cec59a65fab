// Asks git which files a pathspec names. The commands used here read no file of the worktree,
// so git starts none of the filter programs that a project's config may name.

import { askGit, splitAtNuls } from "./run.ts";

/** Takes pathspecs as they would be typed in one folder, and gives paths from the repository's top. */
export class Pathspecs {
  readonly #cwd: string;
  /**
   * The id of the empty tree. A diff against it lists all the files of a version. ls-tree would list them too, but it
   * does not understand every pathspec.
   */
  readonly #emptyTree: string;

  constructor(cwd: string) {
    this.#cwd = cwd;
    this.#emptyTree = askGit(cwd, "hash-object", "-t", "tree", "--no-filters", "/dev/null") ?? "";
  }

  #list(...args: string[]): string[] {
    return splitAtNuls(askGit(this.#cwd, ...args));
  }

  inIndex(paths: readonly string[]): string[] {
    return this.#list("diff-index", "--cached", "--name-only", "-z", this.#emptyTree, "--", ...paths);
  }

  inVersion(version: string, paths: readonly string[]): string[] {
    return this.#list("diff-tree", "-r", "--name-only", "-z", this.#emptyTree, version, "--", ...paths);
  }
}
