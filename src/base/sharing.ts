// What the guard creates must stay usable by the owner of the folder around it, also after one call as root.
import fs from "node:fs";
import path from "node:path";
import { DRAFT_PREFIX, uniqueWord } from "./paths.ts";

const STICKY = 0o1000;

/** Gives a file an owner and a group, as far as this process may. Returns whether it has both. */
export function giveTo(descriptor: number, { uid, gid }: { uid: number; gid: number }): boolean {
  const own = fs.fstatSync(descriptor);
  if (own.uid === uid && own.gid === gid) return true;
  try {
    fs.fchownSync(descriptor, isRoot() ? uid : -1, gid);
    return isRoot() || own.uid === uid;
  } catch {
    return false;
  }
}

export function isRoot(): boolean {
  return process.geteuid?.() === 0;
}

/** Gives a file or folder the owner, group and permissions of its parent. `mode` picks other permissions. */
export function shareLikeParent(file: string, mode?: (parentMode: number) => number): void {
  const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
  let descriptor: number | undefined;
  try {
    const parent = fs.statSync(path.dirname(file));
    descriptor = fs.openSync(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    giveTo(descriptor, parent);
    // In a sticky folder one user could not clear what another left behind.
    const shared = fs.fstatSync(descriptor).isDirectory() ? parent.mode & ~STICKY : parent.mode & 0o666;
    fs.fchmodSync(descriptor, mode?.(parent.mode) ?? shared);
  } catch {
    // It is another user's, and stays as they made it.
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

/** As mkdir -p. Returns the topmost folder that had to be made. */
export function makeSharedFolder(folder: string): string | undefined {
  const made = fs.mkdirSync(folder, { recursive: true });
  const share = (inner: string): void => {
    if (inner !== made) share(path.dirname(inner));
    shareLikeParent(inner);
  };
  if (made) share(folder);
  return made;
}

/** Makes a folder ignore itself in git. A full disk leaves no empty file, which would pass for a whole one. */
export function ignoreInGit(folder: string): void {
  const [file, draft] = [`${folder}/.gitignore`, `${folder}/${DRAFT_PREFIX}${uniqueWord()}`];
  try {
    fs.writeFileSync(draft, "*\n", { flag: "wx" });
    shareLikeParent(draft);
    fs.renameSync(draft, file);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}
