// Tells which of a store's files hold work that git could not give back.
//
// Not every uncommitted change is such work. A stash may hold it. Or it may come from an operation that git has begun
// and nobody has committed, such as a merge or a rebase, in which case git can make it again.

import fs from "node:fs";
import path from "node:path";
import { isSameValue } from "../../base/json.ts";
import { debugFault } from "../../base/output.ts";
import { readBytesIfFile, readTextIfFile } from "../../base/paths.ts";
import { isRecordFile, placeOf } from "../../forge/entities.ts";
import { type Checkout, prefixOf, repoPathOf } from "../../git/checkout.ts";
import { readDiffsIfAny } from "../../git/diffs.ts";
import { askGit, commitNamed, type IndexEntry, listIndex, listStashes } from "../../git/run.ts";
import { type FileStatus, uncommittedIn } from "../../git/status.ts";
import { blobId, type GitFolder, objectIdAt, openGitFolder, openIndexFolder } from "../../git/tree.ts";
import { soundRecord } from "../../store/source.ts";

/** The changes between two commits, which git is applying to the worktree. */
interface Incoming {
  from: string;
  to: string;
}

interface UnfinishedOperation {
  /** Undefined where git keeps no note of what it applies, as after `cherry-pick --no-commit`. */
  incoming?: Incoming;
}

const OUR_STAGE = "2";
const THEIR_STAGE = "3";
const MOST_STASHES = 10;

/** The newest stashes, as commits. */
function stashesOf({ top }: Checkout): string[] {
  return listStashes(top)
    .slice(0, MOST_STASHES)
    .map(({ commit }) => commit);
}

/** The files in conflict, by their paths from the repository's top. */
export function conflictedFiles(checkout: Checkout): Set<string> {
  return new Set(listIndex(checkout.top, "--unmerged").map(({ file }) => file));
}

/** A squash merge leaves no MERGE_HEAD. The message that git has prepared lists its commits, the newest first. */
function squashedCommit({ gitFolder }: Checkout): string | undefined {
  return /^commit ([\da-f]{40,})/m.exec(readTextIfFile(`${gitFolder}/SQUASH_MSG`) ?? "")?.[1];
}

/**
 * Finds the stash whose `git stash pop` caused a conflict. git keeps no note of such a pop, but the index has both
 * sides of the conflict, even once it is resolved. Our side is then HEAD's version, and their side is that of the
 * stash.
 */
function conflictingStash(checkout: Checkout, sides: readonly IndexEntry[]): string | undefined {
  const file = sides[0]?.file;
  if (file === undefined) return undefined;
  const holdsSide = (version: string, stage: string): boolean =>
    objectIdAt(checkout.top, version, file) === sides.find((side) => side.file === file && side.stage === stage)?.id;
  if (!holdsSide("HEAD", OUR_STAGE)) return undefined;
  return stashesOf(checkout).find((stash) => holdsSide(stash, THEIR_STAGE));
}

/** Returns undefined if no operation is under way. */
export function unfinishedOperation(checkout: Checkout): UnfinishedOperation | undefined {
  const hasMark = (name: string): boolean => fs.existsSync(`${checkout.gitFolder}/${name}`);
  const merged = commitNamed(checkout.top, "MERGE_HEAD") ?? squashedCommit(checkout);
  if (merged) {
    const base = askGit(checkout.top, "merge-base", "HEAD", merged);
    return { incoming: { from: base ?? "HEAD", to: merged } };
  }
  const isRebasing = hasMark("rebase-merge") || hasMark("rebase-apply");
  const unmerged = listIndex(checkout.top, "--unmerged");
  // Only the names of the changed files matter, so a revert counts as if it applied its commit forwards.
  // git may leave REBASE_HEAD behind after a rebase, so it is trusted only during one.
  const applied =
    commitNamed(checkout.top, "CHERRY_PICK_HEAD") ??
    commitNamed(checkout.top, "REVERT_HEAD") ??
    (isRebasing ? commitNamed(checkout.top, "REBASE_HEAD") : undefined) ??
    conflictingStash(checkout, unmerged.length > 0 ? unmerged : listIndex(checkout.top, "--resolve-undo"));
  if (applied) return { incoming: { from: `${applied}^`, to: applied } };
  const isUnderWay = isRebasing || unmerged.length > 0 || hasMark("MERGE_MSG");
  return isUnderWay ? { incoming: undefined } : undefined;
}

/** The files in the store that an unfinished operation changes. */
function incomingFiles(checkout: Checkout, store: string): Set<string> {
  const incoming = unfinishedOperation(checkout)?.incoming;
  if (!incoming) return new Set();
  const diffs = readDiffsIfAny(checkout.top, ["diff-tree", incoming.from, incoming.to], prefixOf(checkout, store));
  return new Set(diffs.map(({ file }) => file));
}

/**
 * The store's files that have uncommitted changes, deleted files included, by their paths inside the store.
 * Outside a repository, or if git fails, every file is listed with the status "ignored", since none is known to be
 * saved.
 */
export function uncommittedWork(store: string, checkout: Checkout | undefined): Map<string, FileStatus> {
  const statuses = uncommittedIn(store, checkout) ?? uncommittedIn(store, undefined) ?? [];
  // What an unfinished merge or the like has staged or left in conflict is left out, since git can make it again.
  const hasStaged = checkout && statuses.some(([, status]) => status === "staged");
  const stagedByGit = hasStaged ? incomingFiles(checkout, store) : undefined;
  const isWork = ([file, status]: [string, FileStatus]): boolean =>
    !!placeOf(file) && status !== "conflicted" && !(status === "staged" && stagedByGit?.has(file));
  return new Map(statuses.filter(isWork));
}

/** A store and its versions in git. A `file` is a path inside the store, such as `tasks/T1.json`. */
export class StoreInGit {
  readonly checkout: Checkout;
  /** The store's path from the repository's top. */
  readonly repoPath: string;
  readonly prefix: string;
  readonly folder: string;
  readonly #versions = new Map<string | undefined, GitFolder>();
  #work: Map<string, FileStatus> | undefined;
  #stashes: string[] | undefined;

  constructor(store: string, checkout: Checkout) {
    this.folder = store;
    this.checkout = checkout;
    this.repoPath = repoPathOf(checkout, store);
    this.prefix = prefixOf(checkout, store);
  }

  /** `name` is anything that git takes for a commit, such as HEAD. Without a name, this gives the index. */
  version(name?: string): GitFolder {
    const { top } = this.checkout;
    const folder =
      this.#versions.get(name) ??
      (name ? openGitFolder(top, name, [this.repoPath]) : openIndexFolder(top, this.prefix));
    this.#versions.set(name, folder);
    return folder;
  }

  /** The files with uncommitted changes, other than those that an unfinished merge has made. */
  get work(): ReadonlyMap<string, FileStatus> {
    this.#work ??= uncommittedWork(this.folder, this.checkout);
    return this.#work;
  }

  /** Picks the store's files from paths that start at the repository's top. */
  filesAmong(names: readonly string[]): string[] {
    const { prefix } = this;
    return names.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
  }

  /** A pathspec that leaves out the store, or one of its files, in whichever folder git runs. */
  exclusion(file: string = ""): string {
    return `:(top,literal,exclude)${path.join(this.repoPath, file)}`;
  }

  /**
   * Whether the file on disk is sure to differ from the named version, or from the index if no version is named.
   * Records are compared by value, so line ends and layout do not count. If git's copy is not a readable record, as
   * when git keeps it encrypted, the answer is false. If a partial clone lacks that copy, its id must do.
   */
  differs(file: string, name?: string): boolean {
    const version = this.version(name);
    const content = readBytesIfFile(`${this.folder}/${file}`);
    const entry = version.entries.get(file);
    if (!entry) return content !== undefined;
    if (!content) return entry.isFile;
    if (blobId(content, entry.id) === entry.id) return false;
    try {
      const record = soundRecord(version.read(file));
      return record !== undefined && !isSameValue(record, soundRecord(content));
    } catch (error) {
      debugFault(error);
      return true;
    }
  }

  /**
   * Whether a stash has saved the file as it is now. A stash is a commit whose first parent is the HEAD that it was
   * made on. It keeps tracked files in its own tree, and untracked ones in its third parent.
   */
  #isStashed(file: string): boolean {
    const idIn = (version: string): string | undefined => this.version(version).entries.get(file)?.id;
    this.#stashes ??= stashesOf(this.checkout);
    return this.#stashes.some((stash) => {
      const holder = idIn(`${stash}^3`) ? `${stash}^3` : stash;
      return idIn(holder) !== idIn(`${stash}^`) && !this.differs(file, holder);
    });
  }

  /** Those of the files that are records whose present state is in no commit or stash. */
  unsavedRecords(files: readonly string[]): string[] {
    return [...new Set(files)].filter(
      (file) => isRecordFile(file) && this.work.has(file) && this.differs(file, "HEAD") && !this.#isStashed(file),
    );
  }
}
