// Facts about a checkout, read from git's own files. Every write needs them, and starting git would cost it 5 ms.

import fs from "node:fs";
import path from "node:path";
import { namesIn, realPathOf } from "../base/paths.ts";
import { readTextIfFile } from "../base/text/decode.ts";
import { askGit } from "./run.ts";

export interface Checkout {
  top: string;
  /** Holds this worktree's HEAD and index. */
  gitFolder: string;
}

function pathIn(file: string): string | undefined {
  const place = readTextIfFile(file)?.replace(/^gitdir: |\r?\n$/g, "");
  return place && path.resolve(path.dirname(file), place);
}

/** The checkout that holds a path. The path need not exist. */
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

/** A path as seen from the checkout's top. */
export function placeIn({ top }: Checkout, file: string): string {
  return path.relative(top, realPathOf(file));
}

/** What a worktree has checked out. */
export type Head = { type: "branch"; name: string } | { type: "detached" };

const BRANCH_PREFIX = "ref: refs/heads/";
/** A repository in the reftable format has this branch name in its HEAD file, whatever is checked out. */
const REFTABLE_PLACEHOLDER = ".invalid";

export function headOf({ top, gitFolder }: Checkout): Head {
  const text = readTextIfFile(`${gitFolder}/HEAD`) ?? "";
  if (!text.startsWith(BRANCH_PREFIX)) return { type: "detached" };
  const nameInFile = text.slice(BRANCH_PREFIX.length).trimEnd();
  const name = nameInFile === REFTABLE_PLACEHOLDER ? askGit(top, "symbolic-ref", "--short", "HEAD") : nameInFile;
  return name === undefined ? { type: "detached" } : { type: "branch", name };
}

export function isOnBranch(head: Head, branch: string): boolean {
  return head.type === "branch" && head.name === branch;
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
export function commitOf(checkout: Checkout, head: Head = headOf(checkout)): string | undefined {
  const { top, gitFolder } = checkout;
  if (head.type === "detached") return commitIdIn(`${gitFolder}/HEAD`) ?? askGit(top, "rev-parse", "HEAD");
  const commonFolder = commonFolderOf(checkout);
  const ref = `refs/heads/${head.name}`;
  const inOwnFile = commitIdIn(`${commonFolder}/${ref}`);
  if (inOwnFile) return inOwnFile;
  if (fs.existsSync(`${commonFolder}/reftable`)) return askGit(top, "rev-parse", "--verify", "--quiet", "HEAD");
  return packedRef(commonFolder, ref);
}

/** The folder that all of a repository's worktrees share. */
export function commonFolderOf({ gitFolder }: Checkout): string {
  return pathIn(`${gitFolder}/commondir`) ?? gitFolder;
}

/** The repository's worktrees, this one first. */
export function worktreesOf(checkout: Checkout): Checkout[] {
  const common = commonFolderOf(checkout);
  const linked = namesIn(`${common}/worktrees`).flatMap((name) => {
    const gitFolder = `${common}/worktrees/${name}`;
    const dotGit = pathIn(`${gitFolder}/gitdir`);
    return dotGit ? [{ top: path.dirname(dotGit), gitFolder }] : [];
  });
  const others = [{ top: path.dirname(common), gitFolder: common }, ...linked];
  return [checkout, ...others.filter(({ gitFolder }) => realPathOf(gitFolder) !== realPathOf(checkout.gitFolder))];
}

export function worktreeCount(folder: string): number {
  const checkout = findCheckout(folder);
  return checkout ? worktreesOf(checkout).length : 1;
}
