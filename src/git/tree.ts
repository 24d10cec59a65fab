// Reads files as git has them in a commit, a stash or the index. Each question to git costs a process, so many files
// are read at once where possible.

import crypto from "node:crypto";
import { Failure } from "../base/output.ts";
import { findCheckout, repoPathOf } from "./checkout.ts";
import { askGit, gitOutput, listIndex, runGit, splitAtNuls } from "./run.ts";

/** When GitFolder.read needs a file that has not been fetched, it fetches a group of this many files around it. */
const FILES_PER_FETCH = 500;

/**
 * For a command that goes through the trees of many commits. It needs each tree only together with its neighbours, so a
 * small cache does as well as git's default of 96 MiB, and git is spared the time that it takes to fill that much memory.
 */
export const SMALL_DELTA_CACHE = ["-c", "core.deltaBaseCacheLimit=16m"];

interface TreeEntry {
  /** git's id for the content. */
  id: string;
  /** False for a symlink or a submodule. */
  isFile: boolean;
}

/** git's mode for a regular file is 100644 or 100755. */
function treeEntry(id: string, mode: string): TreeEntry {
  return { id, isFile: mode.startsWith("100") };
}

/** Reads the output of `git ls-tree -r -z`, where each item is `<mode> <type> <id>`, a tab and the path. */
export function parseTree(listing: Buffer): Map<string, TreeEntry> {
  const entries = new Map<string, TreeEntry>();
  for (const item of splitAtNuls(listing)) {
    const [, mode = "", id = "", name] = /^(\d+) \w+ (\w+)\t(.*)$/s.exec(item) ?? [];
    if (name === undefined) throw new Failure("git gave a tree that cannot be read. Try git fsck.");
    entries.set(name, treeEntry(id, mode));
  }
  return entries;
}

/** Returns the id of the file or folder that a version has at `repoPath`, or undefined if it has none there. */
export function objectIdAt(top: string, version: string | undefined, repoPath: string): string | undefined {
  return version && askGit(top, "rev-parse", "--verify", "--quiet", `${version}:${repoPath}`);
}

/**
 * Returns a file's content in a version, or undefined if the version has no such file. `file` is relative to the
 * repository's top, or to `cwd` if it starts with ./
 */
export function readGitFile(cwd: string, version: string, file: string): Buffer | undefined {
  const { exitCode, stdout } = runGit(cwd, ["cat-file", "blob", `${version}:${file}`]);
  return exitCode === 0 ? stdout : undefined;
}

/**
 * Those of the ids that git has. A partial clone's cat-file may die at an object that it must not fetch, as git 2.39
 * does in `echo $id | GIT_NO_LAZY_FETCH=1 git cat-file --batch`. With --missing, rev-list never tries to fetch.
 */
function idsAtHand(cwd: string, ids: readonly string[]): Set<string> {
  const args = ["rev-list", "--objects", "--no-walk", "--ignore-missing", "--missing=allow-any", "--stdin"];
  return new Set(
    gitOutput(cwd, args, `${ids.join("\n")}\n`)
      .toString()
      .match(/^\w+/gm),
  );
}

/** An id or `commit:path`. Undefined stands for a file that a version lacks, so that a caller need not sort those out. */
type ObjectName = string | undefined;

/** git reads one name from each line, so a name with a line break cannot be asked for. */
function askable(names: readonly ObjectName[]): string[] {
  return [...new Set(names)].filter((name): name is string => !!name && !name.includes("\n"));
}

/** Reads many objects with one git process. An object that git lacks is left out. */
export function readObjectsIfThere(cwd: string, names: readonly ObjectName[]): Map<ObjectName, Buffer> {
  const objects = new Map<ObjectName, Buffer>();
  const asked = askable(names);
  if (asked.length === 0) return objects;
  const {
    exitCode,
    stdout: output,
    complaint,
  } = runGit(cwd, ["cat-file", "--batch", "--buffer"], `${asked.join("\n")}\n`);
  if (exitCode !== 0) {
    const atHand = idsAtHand(cwd, asked);
    const rest = asked.filter((name) => name.includes(":") || atHand.has(name));
    if (rest.length === asked.length) throw new Failure(`git cat-file failed: ${complaint}`);
    return readObjectsIfThere(cwd, rest);
  }
  // For each name, git prints the line `<id> <type> <size>`, the content and a newline, or only `<name> missing`.
  let at = 0;
  for (const name of asked) {
    const contentStart = output.indexOf("\n", at) + 1;
    const size = /^\w+ \w+ (\d+)\n$/.exec(output.toString("latin1", at, contentStart))?.[1];
    at = contentStart;
    if (size === undefined) continue;
    objects.set(name, output.subarray(contentStart, contentStart + Number(size)));
    at += Number(size) + 1;
  }
  return objects;
}

/** Like objectIdAt, for many names of the form `commit:path`. The result is empty if git fails. */
export function objectIdsOf(cwd: string, names: readonly string[]): Map<string, string> {
  const asked = askable(names);
  if (asked.length === 0) return new Map();
  const args = [...SMALL_DELTA_CACHE, "cat-file", "--batch-check=%(objectname)", "--buffer"];
  const { exitCode, stdout } = runGit(cwd, args, `${asked.join("\n")}\n`);
  // For each name, git prints one line: the id, or `<name> missing`.
  const lines = exitCode === 0 ? stdout.toString().split("\n") : [];
  const ids = new Map<string, string>();
  for (const [at, name] of asked.entries()) {
    const line = lines[at];
    if (line && !line.includes(" ")) ids.set(name, line);
  }
  return ids;
}

const SHA1_ID_LENGTH = 40;

/**
 * Works out the id that git gives this content. `otherId` is any id from the same repository, whose length shows
 * whether it uses SHA-1 or SHA-256.
 */
export function blobId(content: Buffer, otherId: string): string {
  const header = Buffer.from(`blob ${content.length}\0`);
  return crypto.hash(otherId.length === SHA1_ID_LENGTH ? "sha1" : "sha256", Buffer.concat([header, content]));
}

/** One folder as git has it in one version. Its files are listed at once, and their contents are read on demand. */
export class GitFolder {
  /** The files at any depth, by their paths relative to the folder. */
  readonly entries: ReadonlyMap<string, TreeEntry>;
  readonly #top: string;
  readonly #contents = new Map<string, Buffer>();

  constructor(top: string, entries: ReadonlyMap<string, TreeEntry>) {
    this.#top = top;
    this.entries = entries;
  }

  /** Reads these files with one git process, so that `read` has them at hand. Throws a Failure if git lacks one. */
  fetch(files: Iterable<string>): void {
    const ids = [...files]
      .map((file) => this.entries.get(file))
      .flatMap((entry) => (entry?.isFile && !this.#contents.has(entry.id) ? entry.id : []));
    const objects = readObjectsIfThere(this.#top, ids);
    for (const id of ids) {
      const content = objects.get(id);
      if (!content) throw new Failure(`git lacks the object ${id}. If this is a partial clone, fetch it whole.`);
      this.#contents.set(id, content);
    }
  }

  /** Returns undefined if the version has no regular file at this path. */
  read(file: string): Buffer | undefined {
    const entry = this.entries.get(file);
    if (!entry?.isFile) return undefined;
    if (!this.#contents.has(entry.id)) {
      const files = [...this.entries.keys()];
      const start = FILES_PER_FETCH * Math.floor(files.indexOf(file) / FILES_PER_FETCH);
      this.fetch(files.slice(start, start + FILES_PER_FETCH));
    }
    return this.#contents.get(entry.id);
  }

  /** The names directly inside one of its folders. */
  list(folder: string): string[] {
    const inside = [...this.entries.keys()].filter((file) => file.startsWith(`${folder}/`));
    return [...new Set(inside.map((file) => file.slice(folder.length + 1).split("/", 1)[0] ?? ""))];
  }

  /** Lists the files that were added, changed or removed between `old` and this version. */
  changedSince(old: GitFolder): string[] {
    const changed = [...this.entries]
      .filter(([file, { id }]) => old.entries.get(file)?.id !== id)
      .map(([file]) => file);
    return changed.concat([...old.entries.keys()].filter((file) => !this.entries.has(file)));
  }
}

/**
 * Opens the first of `repoPaths` that is a folder in the version. If none is, or if there is no version, as before the
 * first commit, the result has no files.
 */
export function openGitFolder(top: string, version: string | undefined, repoPaths: readonly string[]): GitFolder {
  for (const repoPath of version ? new Set(repoPaths) : []) {
    const { exitCode, stdout } = runGit(top, ["ls-tree", "-r", "-z", `${version}:${repoPath}`]);
    if (exitCode === 0) return new GitFolder(top, parseTree(stdout));
  }
  return new GitFolder(top, new Map());
}

const committedFolders = new Map<string, GitFolder>();

/**
 * A folder of a worktree as a commit has it. Outside git it has no files. Listing a large store takes long and a commit
 * never changes, so the result is kept.
 */
export function openCommittedFolder(folder: string, commit: string | undefined): GitFolder {
  const checkout = findCheckout(folder);
  if (!checkout) return new GitFolder(folder, new Map());
  const repoPath = repoPathOf(checkout, folder);
  const name = `${commit}:${repoPath}`;
  const opened = committedFolders.get(name) ?? openGitFolder(checkout.top, commit, [repoPath]);
  committedFolders.set(name, opened);
  return opened;
}

/** A folder as the index has it. A file in conflict is left out. */
export function openIndexFolder(top: string, prefix: string): GitFolder {
  // Only a file in conflict has a stage other than 0.
  const entries = listIndex(top, "--stage", prefix).filter(({ stage }) => stage === "0");
  return new GitFolder(top, new Map(entries.map(({ file, id, mode }) => [file, treeEntry(id, mode)])));
}
