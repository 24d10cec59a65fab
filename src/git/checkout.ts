// Facts about a checkout, such as its branch and commit. They are read from git's own files,
// because every write needs them, and starting git would add 5 ms to it.

import fs from "node:fs";
import path from "node:path";
import { namesIn, readTextIfFile, realPathOf } from "../base/paths.ts";
import { askGit, splitAtNuls } from "./run.ts";

/** One worktree of a repository, which may be the main one. */
export interface Checkout {
  /** The worktree's top folder. */
  top: string;
  /** The folder with this worktree's HEAD and index: `.git`, or `.git/worktrees/<name>` for a linked worktree. */
  gitFolder: string;
}

/** Reads one of git's files that hold only a path, such as `commondir` or a linked worktree's `.git`. */
function pathIn(file: string): string | undefined {
  const target = readTextIfFile(file)?.replace(/^gitdir: |\r?\n$/g, "");
  return target && path.resolve(path.dirname(file), target);
}

/** Finds the checkout that holds a path. The path need not exist. */
export function findCheckout(file: string): Checkout | undefined {
  for (let top = realPathOf(file); ; top = path.dirname(top)) {
    const dotGit = `${top}/.git`;
    if (fs.existsSync(dotGit)) {
      const gitFolder = fs.existsSync(`${dotGit}/HEAD`) ? dotGit : pathIn(dotGit);
      if (gitFolder && fs.existsSync(`${gitFolder}/HEAD`)) return { top, gitFolder };
    }
    if (top === "/") return undefined;
  }
}

/** Returns a file's path from the checkout's top, as the disk spells it. git is not started. */
export function diskPathOf({ top }: Checkout, file: string): string {
  return path.relative(top, realPathOf(file));
}

/** git sets core.ignoreCase when it makes a repository on a disk that ignores case, as a Mac's does. */
export function ignoresCase(checkout: Checkout): boolean {
  return /^\s*ignorecase\s*=\s*(true|yes|on|1)\b/im.test(readTextIfFile(`${commonFolderOf(checkout)}/config`) ?? "");
}

/** A path that git does not know yet gets git's spelling of the folder above it, as it would from `git add`. */
function spellingInGit(top: string, diskPath: string): string {
  if (diskPath === "" || diskPath === "." || diskPath.startsWith("..")) return diskPath;
  const list = (...options: string[]): string | undefined =>
    askGit(top, "ls-files", "-z", ...options, "--", `:(literal,icase)${diskPath}`);
  // HEAD still has a folder whose removal is staged.
  const spellings = splitAtNuls(list() || list("--with-tree=HEAD")).map((name) => name.slice(0, diskPath.length));
  if (spellings.includes(diskPath)) return diskPath;
  return spellings[0] ?? path.join(spellingInGit(top, path.dirname(diskPath)), path.basename(diskPath));
}

const gitSpellings = new Map<string, string>();

/**
 * Returns a file's path from the checkout's top as git spells it, such as `.forge/store`. The code calls such a path a
 * `repoPath`. After `mv app App` on a disk that ignores case, git still has `app`, and finds nothing under `App`.
 */
export function repoPathOf(checkout: Checkout, file: string): string {
  const diskPath = diskPathOf(checkout, file);
  if (!ignoresCase(checkout)) return diskPath;
  const key = `${checkout.top}/${diskPath}`;
  const spelling = gitSpellings.get(key) ?? spellingInGit(checkout.top, diskPath);
  gitSpellings.set(key, spelling);
  return spelling;
}

/** What git puts before the name of each file in a folder. It is empty for a store that is a repository of its own. */
export function prefixOf(checkout: Checkout, folder: string): string {
  const repoPath = repoPathOf(checkout, folder);
  return repoPath && `${repoPath}/`;
}

/** Where to run git to ask about a file in a folder, and the file's path from there. */
export function placeInGit(folder: string, file: string): { top: string; repoPath: string } {
  const checkout = findCheckout(folder);
  if (!checkout) return { top: folder, repoPath: file };
  return { top: checkout.top, repoPath: path.join(repoPathOf(checkout, folder), file) };
}

const BRANCH_PREFIX = "ref: refs/heads/";
/** A repository in the reftable format has this branch name in its HEAD file, whatever is checked out. */
const REFTABLE_PLACEHOLDER = ".invalid";

/** The branch that a worktree has checked out, or null for a detached HEAD. */
export function branchOf({ top, gitFolder }: Checkout): string | null {
  const text = readTextIfFile(`${gitFolder}/HEAD`) ?? "";
  if (!text.startsWith(BRANCH_PREFIX)) return null;
  const name = text.slice(BRANCH_PREFIX.length).trimEnd();
  return name === REFTABLE_PLACEHOLDER ? (askGit(top, "symbolic-ref", "--short", "HEAD") ?? null) : name;
}

function commitIdIn(file: string): string | undefined {
  return /^[\da-f]{40,}/.exec(readTextIfFile(file) ?? "")?.[0];
}

/** git moves refs from their own files into packed-refs, where each is a line such as `<id> refs/heads/main`. */
function packedRef(commonFolder: string, ref: string): string | undefined {
  const packed = readTextIfFile(`${commonFolder}/packed-refs`) ?? "";
  const endOfId = packed.indexOf(` ${ref}\n`);
  return endOfId < 0 ? undefined : packed.slice(packed.lastIndexOf("\n", endOfId) + 1, endOfId);
}

/** Returns the id of the commit that HEAD is at, or undefined before the first commit. */
export function commitOf(checkout: Checkout, branch: string | null = branchOf(checkout)): string | undefined {
  const { top, gitFolder } = checkout;
  if (branch === null) return commitIdIn(`${gitFolder}/HEAD`) ?? askGit(top, "rev-parse", "HEAD");
  const commonFolder = commonFolderOf(checkout);
  const ref = `refs/heads/${branch}`;
  const inOwnFile = commitIdIn(`${commonFolder}/${ref}`);
  if (inOwnFile) return inOwnFile;
  if (fs.existsSync(`${commonFolder}/reftable`)) return askGit(top, "rev-parse", "--verify", "--quiet", "HEAD");
  return packedRef(commonFolder, ref);
}

/** The folder that all of a repository's worktrees share. */
export function commonFolderOf({ gitFolder }: Checkout): string {
  return pathIn(`${gitFolder}/commondir`) ?? gitFolder;
}

/** The `.git` file of the linked worktree that git has on record for this git folder. A copy of it has another. */
export function registeredDotGit(gitFolder: string): string | undefined {
  return pathIn(`${gitFolder}/gitdir`);
}

export function isLinkedWorktree({ gitFolder }: Checkout): boolean {
  return path.basename(path.dirname(gitFolder)) === "worktrees";
}

/** Only a linked worktree's git folder has `commondir`, and git removes `worktrees` with the last of those. */
export function hasOtherWorktrees({ gitFolder }: Checkout): boolean {
  return fs.existsSync(`${gitFolder}/worktrees`) || fs.existsSync(`${gitFolder}/commondir`);
}

/** The repository's worktrees, this one first. */
export function worktreesOf(checkout: Checkout): Checkout[] {
  if (!hasOtherWorktrees(checkout)) return [checkout];
  const common = commonFolderOf(checkout);
  const linked = namesIn(`${common}/worktrees`).flatMap((name) => {
    const gitFolder = `${common}/worktrees/${name}`;
    const dotGit = registeredDotGit(gitFolder);
    return dotGit ? [{ top: path.dirname(dotGit), gitFolder }] : [];
  });
  const main = { top: path.dirname(common), gitFolder: common };
  const others = [main, ...linked].filter(({ gitFolder }) => realPathOf(gitFolder) !== realPathOf(checkout.gitFolder));
  return [checkout, ...others];
}

/** Counts the worktrees of the repository that holds a folder. Outside git, the answer is 1. */
export function worktreeCount(folder: string): number {
  const checkout = findCheckout(folder);
  return checkout ? worktreesOf(checkout).length : 1;
}
