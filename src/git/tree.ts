// One folder in one git version, with its files read in bulk.

import crypto from "node:crypto";
import { Failure } from "../base/failure.ts";
import { askGit, gitOutput, runGit, splitAtNuls } from "./run.ts";

/** A file that was not asked for beforehand is fetched with this many of its neighbours, since each fetch is a process. */
const FILES_A_FETCH = 500;

export interface TreeEntry {
  id: string;
  /** False for a symlink or a submodule. */
  isFile: boolean;
}

/** Reads the output of `git ls-tree -r -z`. */
export function parseTree(listing: Buffer): Map<string, TreeEntry> {
  const entries = new Map<string, TreeEntry>();
  for (const item of splitAtNuls(listing)) {
    const [, mode = "", id = "", name] = /^(\d+) \w+ (\w+)\t(.*)$/s.exec(item) ?? [];
    if (name === undefined) throw new Failure("git gave a tree that cannot be read. Try git fsck.");
    entries.set(name, { id, isFile: mode.startsWith("100") });
  }
  return entries;
}

/** The id of what a version holds at a path, which is relative to the repository's top. */
export function objectIdAt(top: string, version: string | undefined, place: string): string | undefined {
  return version && askGit(top, "rev-parse", "--verify", "--quiet", `${version}:${place}`);
}

/**
 * Returns a file's content in a version, or undefined if the version has no such file. `file` is relative to the
 * repository's top, or to `cwd` if it starts with ./
 */
export function readGitFile(cwd: string, version: string, file: string): Buffer | undefined {
  const { exitCode, stdout } = runGit(cwd, ["cat-file", "blob", `${version}:${file}`]);
  return exitCode === 0 ? stdout : undefined;
}

/** Like readGitFile, for the content that the index holds. git's name for that is `:path`, with no version. */
export function readStagedFile(cwd: string, file: string): Buffer | undefined {
  return readGitFile(cwd, "", file);
}

/** The contents of objects, from one git process. A name is an id or `commit:path`. One that git lacks is left out. */
export function readObjectsIfThere(cwd: string, names: readonly string[]): Map<string, Buffer> {
  const objects = new Map<string, Buffer>();
  // git reads one name from each line.
  const asked = names.filter((name) => !name.includes("\n"));
  if (asked.length === 0) return objects;
  const output = gitOutput(cwd, ["cat-file", "--batch", "--buffer"], `${asked.join("\n")}\n`);
  let at = 0;
  for (const name of asked) {
    const start = output.indexOf("\n", at) + 1;
    const size = /^\w+ \w+ (\d+)\n$/.exec(output.toString("latin1", at, start))?.[1];
    at = start;
    if (size === undefined) continue;
    objects.set(name, output.subarray(start, start + Number(size)));
    at += Number(size) + 1;
  }
  return objects;
}

/** The contents of objects by their ids, from one git process. */
export function readObjects(cwd: string, ids: readonly string[]): Map<string, Buffer> {
  const objects = readObjectsIfThere(cwd, ids);
  const missing = ids.find((id) => !objects.has(id));
  if (missing) throw new Failure(`git lacks the object ${missing}. If this is a partial clone, fetch it whole.`);
  return objects;
}

/** The id that git gives this content. The length of any other id shows which hash the repository uses. */
export function blobId(content: Buffer, otherId: string): string {
  const hash = crypto.createHash(otherId.length === 40 ? "sha1" : "sha256");
  return hash.update(`blob ${content.length}\0`).update(content).digest("hex");
}

/** Tells whether one of the commits has put a content in the folder. git is asked at the first question. */
export function committedIn(top: string, place: string, commits: readonly string[]): (content: Buffer) => boolean {
  const log = ["log", "--full-history", "--root", "--raw", "--no-abbrev", "--no-renames", "--format=", ...commits];
  let ids: Set<string> | undefined;
  return (content) => {
    ids ??= new Set(askGit(top, ...log, "--", `:(literal)${place}/`)?.match(/\b[0-9a-f]{40,64}(?= [A-Z]\t)/g));
    const [anyId = ""] = ids;
    return ids.has(blobId(content, anyId));
  };
}

export class GitFolder {
  /** By their paths inside the folder, at any depth. */
  readonly entries: ReadonlyMap<string, TreeEntry>;
  readonly #top: string;
  readonly #contents = new Map<string, Buffer>();

  constructor(top: string, entries: ReadonlyMap<string, TreeEntry>) {
    this.#top = top;
    this.entries = entries;
  }

  fetch(files: Iterable<string>): void {
    const ids = [...files]
      .map((file) => this.entries.get(file))
      .flatMap((entry) => (entry?.isFile && !this.#contents.has(entry.id) ? entry.id : []));
    for (const [id, content] of readObjects(this.#top, ids)) this.#contents.set(id, content);
  }

  /** Undefined where there is no regular file. */
  read(file: string): Buffer | undefined {
    const entry = this.entries.get(file);
    if (!entry?.isFile) return undefined;
    if (!this.#contents.has(entry.id)) {
      const files = [...this.entries.keys()];
      const start = FILES_A_FETCH * Math.floor(files.indexOf(file) / FILES_A_FETCH);
      this.fetch(files.slice(start, start + FILES_A_FETCH));
    }
    return this.#contents.get(entry.id);
  }

  /** The names directly inside one of its folders. */
  list(folder: string): string[] {
    const inside = [...this.entries.keys()].filter((file) => file.startsWith(`${folder}/`));
    return [...new Set(inside.map((file) => file.slice(folder.length + 1).split("/", 1)[0] ?? ""))];
  }

  /** The paths at which the two differ. */
  changedSince(old: GitFolder): string[] {
    const changed = [...this.entries]
      .filter(([file, { id }]) => old.entries.get(file)?.id !== id)
      .map(([file]) => file);
    return changed.concat([...old.entries.keys()].filter((file) => !this.entries.has(file)));
  }
}

/** The first of `places` that is a folder in the version. Without one, the result is empty. */
export function openGitFolder(top: string, version: string | undefined, places: readonly string[]): GitFolder {
  for (const place of version ? new Set(places) : []) {
    const { exitCode, stdout } = runGit(top, ["ls-tree", "-r", "-z", `${version}:${place}`]);
    if (exitCode === 0) return new GitFolder(top, parseTree(stdout));
  }
  return new GitFolder(top, new Map());
}

/** A folder as the index has it. A file in conflict is left out. */
export function openIndexFolder(top: string, place: string): GitFolder {
  const entries = new Map<string, TreeEntry>();
  for (const item of splitAtNuls(runGit(top, ["ls-files", "--stage", "-z", "--", `:(literal)${place}/`]).stdout)) {
    const [, mode = "", id = "", name] = /^(\d+) (\w+) 0\t(.*)$/s.exec(item) ?? [];
    if (name) entries.set(name.slice(place.length + 1), { id, isFile: mode.startsWith("100") });
  }
  return new GitFolder(top, entries);
}
