// Reads a repository's commits in bulk, for the search for lost work. CommitGraph has the commits that a branch, a tag,
// a stash or a worktree still reaches. FolderLog has what those commits did to the files of one folder.

import { askGit, gitOutput, splitAtNuls } from "./run.ts";
import { SMALL_DELTA_CACHE } from "./tree.ts";

export interface Commit {
  id: string;
  parents: string[];
  /** Both times are whole seconds since 1970. A rebase or an amend keeps authorTime and renews commitTime. */
  authorTime: number;
  commitTime: number;
  /** A stash keeps its staged and its untracked files in two commits of their own. Each of those names the stash here. */
  stash?: string;
}

/**
 * What one commit did to one file. A blob is git's id for a file's content, and is undefined where there was no file.
 */
export interface FileEdit {
  commit: Commit;
  /** One blob for each parent. A merge counts as an edit only if its file differs from that of every parent. */
  oldBlobs: (string | undefined)[];
  newBlob: string | undefined;
}

/** Lists the commits that any branch, any tag or one of `starts` reaches. A start that git has pruned is skipped. */
function listCommits(top: string, starts: readonly string[]): Commit[] {
  const args = ["rev-list", "--ignore-missing", "--branches", "--tags", "--remotes", "--format=%at %ct %P", "--stdin"];
  const listing = gitOutput(top, args, starts.map((start) => `${start}\n`).join("")).toString();
  return [...listing.matchAll(/^commit (\w+)\n(\d*) (\d*) (.*)$/gm)].map(
    ([, id = "", authored, committed, parents]) => ({
      id,
      parents: parents ? parents.split(" ") : [],
      authorTime: Number(authored),
      commitTime: Number(committed),
    }),
  );
}

/** Returns the stashes and each worktree's HEAD. No branch or tag need reach these, so rev-list is given their ids. */
function unnamedTips(top: string, stashes: readonly string[]): string[] {
  const worktrees = askGit(top, "worktree", "list", "--porcelain") ?? "";
  return [...stashes, ...(worktrees.match(/(?<=^HEAD )\w+$/gm) ?? [])].filter((id) => !isNullId(id));
}

/** git prints an id of all zeros where there is no object. */
function isNullId(id: string): boolean {
  return /^0*$/.test(id);
}

/**
 * Reads the blobs from a line of git's raw diff, such as `:100644 100644 <old blob> <new blob> M`. A merge's line has
 * one more mode and one more old blob for each further parent.
 */
function blobsOf(rawLine: string): Omit<FileEdit, "commit"> {
  const words = rawLine.split(" ");
  const modeCount = (words.length - 1) / 2;
  const blobs = words.slice(modeCount, -1).map((id) => (isNullId(id) ? undefined : id));
  return { oldBlobs: blobs.slice(0, -1), newBlob: blobs.at(-1) };
}

export class CommitGraph {
  /** The commits that a branch, a tag, a stash or a worktree reaches, newest first. */
  readonly reachable: readonly Commit[];
  readonly #top: string;
  readonly #parents: Map<string, string[]>;
  readonly #children = new Map<string | undefined, Commit[]>();
  readonly #reachableIds: ReadonlySet<string>;
  /** The ancestors that `reaches` worked out last, kept because its callers ask about one start many times. */
  #lastAncestry: { start: string; ancestors: Set<string> } | undefined;

  constructor(top: string, reachable: readonly Commit[]) {
    this.#top = top;
    this.reachable = reachable;
    this.#parents = new Map(reachable.map(({ id, parents }) => [id, parents]));
    this.#reachableIds = new Set(this.#parents.keys());
    for (const commit of reachable)
      for (const parent of commit.parents) this.#children.set(parent, [...this.childrenOf(parent), commit]);
  }

  /** Adds commits that may be unreachable, such as those from before a rebase, if git has not pruned them yet. */
  include(ids: Iterable<string>): void {
    const unknown = [...new Set(ids)].filter((id) => /^[\da-f]+$/.test(id) && !this.knows(id));
    if (unknown.length === 0) return;
    for (const { id, parents } of listCommits(this.#top, unknown)) this.#parents.set(id, parents);
  }

  knows(id: string | undefined): id is string {
    return id !== undefined && this.#parents.has(id);
  }

  /** The reachable commits that have this one as a parent. */
  childrenOf(id: string | undefined): readonly Commit[] {
    return this.#children.get(id) ?? [];
  }

  /** Follows first parents from `start` until it meets a reachable commit, which may be `start` itself. */
  nearestReachable(start: string | undefined): string | undefined {
    let id = start;
    while (id !== undefined && !this.#reachableIds.has(id)) id = this.#parents.get(id)?.[0];
    return id;
  }

  /** Whether `ancestor` is `start` or one of the commits before it. */
  reaches(start: string | undefined, ancestor: string): boolean {
    if (start === undefined) return false;
    if (this.#lastAncestry?.start !== start) {
      const ancestors = new Set([start]);
      for (const id of ancestors) for (const parent of this.#parents.get(id) ?? []) ancestors.add(parent);
      this.#lastAncestry = { start, ancestors };
    }
    return this.#lastAncestry.ancestors.has(ancestor);
  }
}

export function readCommitGraph(top: string): CommitGraph {
  const stashes = askGit(top, "rev-list", "--walk-reflogs", "refs/stash", "--")?.split("\n") ?? [];
  const commits = listCommits(top, unnamedTips(top, stashes));
  for (const stash of commits.filter(({ id }) => stashes.includes(id))) {
    const ownParents = stash.parents.slice(1);
    for (const part of commits.filter(({ id }) => ownParents.includes(id))) part.stash = stash.id;
    // A stash's third parent holds only the untracked files. Every deleted file is missing from it too,
    // so a comparison with that parent would hide the stash's deletions.
    stash.parents = stash.parents.slice(0, 2);
  }
  return new CommitGraph(top, commits);
}

/** Reads what the commits did to each of the files. The files' paths are relative to the folder at `repoPath`. */
function readFileEdits(
  top: string,
  repoPath: string,
  commits: readonly Commit[],
  files: ReadonlySet<string>,
): Map<string, FileEdit[]> {
  const byId = new Map(commits.map((commit) => [commit.id, commit]));
  const args = ["diff-tree", "--stdin", "-r", "-c", "--raw", "--root", "--no-abbrev", "--no-renames", "-z"];
  const ids = commits.map(({ id, parents }) => `${[id, ...parents].join(" ")}\n`).join("");
  const items = splitAtNuls(gitOutput(top, [...SMALL_DELTA_CACHE, ...args, "--", `:(literal)${repoPath}/`], ids));
  const edits = new Map([...files].map((file): [string, FileEdit[]] => [file, []]));
  // git prints a commit's id, and then two items for each changed file: its raw line and its path.
  let commit: Commit | undefined;
  for (let at = 0; at < items.length; at += 1) {
    const item = items[at] as string;
    if (!item.startsWith(":")) {
      commit = byId.get(item);
      continue;
    }
    at += 1;
    const file = (items[at] as string).slice(repoPath.length + 1);
    if (commit) edits.get(file)?.push({ commit, ...blobsOf(item) });
  }
  return edits;
}

/**
 * The edits that commits made to some files of a folder. Comparing a commit with its parents is slow, so a commit is
 * compared only when `read` asks for it, and only once.
 */
export class FolderLog {
  readonly #top: string;
  readonly #repoPath: string;
  readonly #files: ReadonlySet<string>;
  readonly #positions: ReadonlyMap<Commit, number>;
  readonly #unread: Set<Commit>;
  readonly #edits = new Map<string, FileEdit[]>();

  constructor(top: string, repoPath: string, commits: readonly Commit[], files: ReadonlySet<string>) {
    this.#top = top;
    this.#repoPath = repoPath;
    this.#files = files;
    this.#positions = new Map(commits.map((commit, position) => [commit, position]));
    this.#unread = new Set(commits);
  }

  read(isWanted: (commit: Commit) => boolean): void {
    const commits = [...this.#unread].filter(isWanted);
    if (commits.length === 0) return;
    const positionOf = ({ commit }: FileEdit): number => this.#positions.get(commit) ?? 0;
    for (const [file, added] of readFileEdits(this.#top, this.#repoPath, commits, this.#files)) {
      const edits = [...this.editsOf(file), ...added].sort((one, other) => positionOf(one) - positionOf(other));
      this.#edits.set(file, edits);
    }
    for (const commit of commits) this.#unread.delete(commit);
  }

  readAll(): void {
    if (this.#unread.size > 0) this.read(() => true);
  }

  /** Returns a file's edits by the commits that have been read so far, in the order of the constructor's `commits`. */
  editsOf(file: string): readonly FileEdit[] {
    return this.#edits.get(file) ?? [];
  }
}
