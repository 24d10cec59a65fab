// Gives the files that the guard creates the owner and permissions of the folder around them. Otherwise one
// call by root, or by another user of a shared store, would leave files that the store's owner cannot change.

import fs from "node:fs";
import path from "node:path";
import { DRAFT_PREFIX, uniqueWord } from "./paths.ts";

const STICKY = 0o1000;
const READ_AND_WRITE = 0o666;
/** The mode with which a file is created if it will hold copies of records. */
export const OWNER_ONLY = 0o600;
/** Tells chown to leave the owner as it is. Only root may change an owner. */
const SAME_OWNER = -1;

/** Gives a file an owner and a group, as far as this process may. Returns whether it has both. */
export function giveTo(descriptor: number, { uid, gid }: { uid: number; gid: number }): boolean {
  const own = fs.fstatSync(descriptor);
  if (own.uid === uid && own.gid === gid) return true;
  try {
    fs.fchownSync(descriptor, isRoot() ? uid : SAME_OWNER, gid);
    return isRoot() || own.uid === uid;
  } catch {
    return false;
  }
}

export function isRoot(): boolean {
  return process.geteuid?.() === 0;
}

/**
 * Gives a file or folder the owner, group and permissions of its parent folder. If `mode` is given, it works out the
 * permissions from those of the parent.
 */
export function shareLikeParent(file: string, mode?: (parentMode: number) => number): void {
  const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
  let descriptor: number | undefined;
  try {
    const parent = fs.statSync(path.dirname(file));
    descriptor = fs.openSync(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    giveTo(descriptor, parent);
    // The sticky bit is left off, because it would stop one user from deleting the files that another left behind.
    const shared = fs.fstatSync(descriptor).isDirectory() ? parent.mode & ~STICKY : parent.mode & READ_AND_WRITE;
    fs.fchmodSync(descriptor, mode?.(parent.mode) ?? shared);
  } catch {
    // The file belongs to another user, so it keeps the permissions that they gave it.
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

/**
 * The mode for a file that holds copies of records, in a folder of this mode. The group, and likewise all others, may use
 * it only if they may write to the folder. Permission to read the folder is not enough, since a record may deny that.
 */
export function modeForWriters(folderMode: number): number {
  return OWNER_ONLY | (folderMode & 0o020 ? 0o060 : 0) | (folderMode & 0o002 ? 0o006 : 0);
}

/** Whether someone may read a copy that has `copyMode`, but not its original. */
export function wouldExpose(copyMode: number, originalMode: number): boolean {
  return (copyMode & ~originalMode & 0o044) !== 0;
}

/** Like mkdir -p, but each new folder is shared like its parent. Returns the topmost folder that had to be made. */
export function makeSharedFolder(folder: string): string | undefined {
  const made = fs.mkdirSync(folder, { recursive: true });
  const share = (inner: string): void => {
    if (inner !== made) share(path.dirname(inner));
    shareLikeParent(inner);
  };
  if (made) share(folder);
  return made;
}

/**
 * Makes git ignore a folder, by a .gitignore inside it. The file is written as a draft first. Otherwise a full disk
 * could leave an empty .gitignore, which later calls would take for a complete one.
 */
export function ignoreInGit(folder: string): void {
  const draft = `${folder}/${DRAFT_PREFIX}${uniqueWord()}`;
  try {
    fs.writeFileSync(draft, "*\n", { flag: "wx" });
    shareLikeParent(draft);
    fs.renameSync(draft, `${folder}/.gitignore`);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}
