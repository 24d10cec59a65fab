// Replaces a file's content in one step, so that no reader sees half of it. The new content goes into a draft, which is
// renamed over the file. The file keeps its mode, its owner and any symlink to it. Where a rename cannot do that,
// the file is overwritten in place.

import fs from "node:fs";
import path from "node:path";
import {
  DRAFT_PREFIX,
  errorCode,
  giveTo,
  linkStatOf,
  mayAccess,
  readBytesIfFile,
  statOf,
  uniqueWord,
} from "./paths.ts";

/** Linux gives up after this many symlinks, too. */
const MOST_LINKS = 40;

/** Follows symlinks to the file that a write to this path would reach. That file need not exist. */
export function linkTarget(file: string): string {
  let target = file;
  for (let hops = 0; hops < MOST_LINKS && linkStatOf(target)?.isSymbolicLink(); hops += 1) {
    target = path.resolve(fs.realpathSync.native(path.dirname(target)), fs.readlinkSync(target));
  }
  return target;
}

interface ReplaceOptions {
  /** The folder for the draft. By default it goes beside the file, where it would be left behind by a kill. */
  draftFolder?: string;
  /**
   * Is called just before the file changes, and stops the write by returning false. `target` is the file behind any
   * symlink. `draft` describes the file that will take its place, and is absent for a write in place.
   */
  mayProceed?(target: string, draft?: fs.Stats): boolean;
}

/**
 * Overwrites a file, and puts the old content back if that fails. The file is truncated only after the write, so that
 * even on a full disk there is still room for the old content.
 */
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

/** "declined" means that `mayProceed` returned false. After that and after "cannot-rename", the file is unchanged. */
type RenameOutcome = "written" | "declined" | "cannot-rename";

function writeThenRename(
  target: string,
  content: Uint8Array,
  old: fs.Stats | undefined,
  options: ReplaceOptions,
): RenameOutcome {
  const folder = path.dirname(target);
  const name = `${DRAFT_PREFIX}${uniqueWord()}`;
  // A draft beside the file is hidden and does not end in .json, so that no tool takes it for a record.
  const draft = options.draftFolder ? `${options.draftFolder}/${name}` : `${folder}/.${name}`;
  const descriptor = fs.openSync(draft, "wx", old ? 0o600 : 0o666);
  let isRenamed = false;
  try {
    // After the rename, the file would have another owner or group.
    if (old && !giveTo(descriptor, old)) return "cannot-rename";
    if (old) fs.fchmodSync(descriptor, old.mode);
    else giveTo(descriptor, fs.statSync(folder));
    fs.writeFileSync(descriptor, content);
    if (options.mayProceed?.(target, fs.fstatSync(descriptor)) === false) return "declined";
    fs.renameSync(draft, target);
    isRenamed = true;
    return "written";
  } finally {
    fs.closeSync(descriptor);
    if (!isRenamed) fs.rmSync(draft, { force: true });
  }
}

/** A rename would replace a read-only file, which a plain write may not change, and it fails in a read-only folder. */
function mayRenameOver(target: string, old: fs.Stats | undefined): boolean {
  const isWritable = !old || (old.isFile() && mayAccess(target, fs.constants.W_OK));
  return isWritable && mayAccess(path.dirname(target), fs.constants.W_OK);
}

/** Returns false if `mayProceed` stopped the write. */
export function replaceFile(file: string, content: Uint8Array, options: ReplaceOptions = {}): boolean {
  const found = linkStatOf(file);
  const isLink = found?.isSymbolicLink();
  const target = isLink ? linkTarget(file) : file;
  const old = isLink ? statOf(target) : found;
  try {
    const outcome = mayRenameOver(target, old) ? writeThenRename(target, content, old, options) : "cannot-rename";
    if (outcome !== "cannot-rename") return outcome === "written";
  } catch (error) {
    const code = errorCode(error);
    // The draft folder is on another file system or is closed to this user, so try a draft beside the file.
    if (options.draftFolder && (code === "EXDEV" || code === "EACCES"))
      return replaceFile(file, content, { mayProceed: options.mayProceed });
    // EBUSY means that the file is a mount point, which can only be written in place.
    if (code !== "EBUSY") throw error;
  }
  if (options.mayProceed?.(target) === false) return false;
  writeInPlace(file, content);
  return true;
}
