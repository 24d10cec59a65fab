// Asks git which files a pathspec names. These commands read no file of the worktree, so they start no filter.

import { askGit, splitAtNuls } from "./run.ts";

/** Takes pathspecs as they would be typed in one folder, and gives paths from the repository's top. */
export class Pathspecs {
  readonly #cwd: string;
  /** Comparing a version with the empty tree lists all of its files. Unlike ls-tree, that understands every pathspec. */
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
