// Replaces a file in one step, keeping its mode, its owner and any symlink to it.

import fs from "node:fs";
import path from "node:path";
import { DRAFT_PREFIX, errorCode, linkStatOf, mayAccess, readBytesIfFile, statOf, uniqueWord } from "./paths.ts";
import { giveTo } from "./sharing.ts";

/** The file that a write to this path reaches, also through a link to nothing. */
export function linkTarget(file: string): string {
  let target = file;
  for (let hops = 0; hops < 40 && linkStatOf(target)?.isSymbolicLink(); hops += 1) {
    target = path.resolve(fs.realpathSync.native(path.dirname(target)), fs.readlinkSync(target));
  }
  return target;
}

export interface Replacing {
  /** Where the draft goes, so that a kill leaves no litter beside the file. */
  draftFolder?: string;
  /** Asked just before the file changes: `target` is the file behind any link, and `draft` takes its place, if it is replaced. */
  mayProceed?(target: string, draft?: fs.Stats): boolean;
}

/** Overwrites before it truncates, so that the old content can be put back without new disk space. */
export function writeInPlace(file: string, content: Uint8Array): void {
  const old = readBytesIfFile(file);
  const overwrite = (bytes: Uint8Array): void => {
    fs.writeFileSync(file, bytes, { flag: "r+" });
    fs.truncateSync(file, bytes.length);
  };
  try {
    if (old) overwrite(content);
    else fs.writeFileSync(file, content);
  } catch (error) {
    if (old && !readBytesIfFile(file)?.equals(old)) overwrite(old);
    throw error;
  }
}

/** Returns whether it was written. Undefined, with nothing changed, where the file would get another owner or group. */
function writeThenRename(
  target: string,
  content: Uint8Array,
  old: fs.Stats | undefined,
  how: Replacing,
): boolean | undefined {
  const folder = path.dirname(target);
  const name = `${DRAFT_PREFIX}${uniqueWord()}`;
  // A draft beside the file has a name that no tool takes for a record.
  const draft = how.draftFolder ? `${how.draftFolder}/${name}` : `${folder}/.${name}`;
  const descriptor = fs.openSync(draft, "wx", old ? 0o600 : 0o666);
  let isRenamed = false;
  try {
    if (old && !giveTo(descriptor, old)) return undefined;
    if (old) fs.fchmodSync(descriptor, old.mode);
    else giveTo(descriptor, fs.statSync(folder));
    fs.writeFileSync(descriptor, content);
    if (how.mayProceed?.(target, fs.fstatSync(descriptor)) === false) return false;
    fs.renameSync(draft, target);
    isRenamed = true;
    return true;
  } finally {
    fs.closeSync(descriptor);
    if (!isRenamed) fs.rmSync(draft, { force: true });
  }
}

/** False where `mayProceed` said no. */
export function replaceFile(file: string, content: Uint8Array, how: Replacing = {}): boolean {
  const found = linkStatOf(file);
  const isLink = found?.isSymbolicLink();
  const target = isLink ? linkTarget(file) : file;
  const old = isLink ? statOf(target) : found;
  // A rename would get round a read-only file, and fail in a read-only folder.
  const isReplaceable = !old || (old.isFile() && mayAccess(target, fs.constants.W_OK));
  try {
    const isWritten =
      isReplaceable && mayAccess(path.dirname(target), fs.constants.W_OK)
        ? writeThenRename(target, content, old, how)
        : undefined;
    if (isWritten !== undefined) return isWritten;
  } catch (error) {
    const code = errorCode(error) ?? "";
    if (how.draftFolder && ["EXDEV", "EACCES"].includes(code))
      return replaceFile(file, content, { mayProceed: how.mayProceed });
    // A file that is a mount point cannot be renamed over.
    if (code !== "EBUSY") throw error;
  }
  if (how.mayProceed?.(target) === false) return false;
  writeInPlace(file, content);
  return true;
}
