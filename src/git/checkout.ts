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

/** Null where HEAD is detached. */
export function branchOf({ top, gitFolder }: Checkout): string | null {
  const [head = "", prefix] = [readTextIfFile(`${gitFolder}/HEAD`), "ref: refs/heads/"];
  const branch = head.startsWith(prefix) ? head.slice(prefix.length).trimEnd() : null;
  // A repository in the reftable format keeps only this placeholder in the file.
  return branch === ".invalid" ? (askGit(top, "symbolic-ref", "--short", "HEAD") ?? null) : branch;
}

/** The commit that HEAD is at. Undefined before the first one. */
export function commitOf(checkout: Checkout, branch: string | null): string | undefined {
  const idIn = (file: string): string | undefined => /^[\da-f]{40,}/.exec(readTextIfFile(file) ?? "")?.[0];
  if (branch === null) return idIn(`${checkout.gitFolder}/HEAD`) ?? askGit(checkout.top, "rev-parse", "HEAD");
  const [common, ref] = [commonFolderOf(checkout), `refs/heads/${branch}`];
  const loose = idIn(`${common}/${ref}`);
  if (loose) return loose;
  if (fs.existsSync(`${common}/reftable`)) return askGit(checkout.top, "rev-parse", "--verify", "--quiet", "HEAD");
  const packed = readTextIfFile(`${common}/packed-refs`) ?? "";
  const end = packed.indexOf(` ${ref}\n`);
  return end < 0 ? undefined : packed.slice(packed.lastIndexOf("\n", end) + 1, end);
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
