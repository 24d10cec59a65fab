// Looks at paths, reads files, and creates them for a store that several users may share.
//
// Most of the readers return a plain answer for a missing file, where node:fs would throw. What the guard creates gets the
// owner and permissions of the folder around it. Otherwise one call by root, or by another user, would leave files that
// the store's owner cannot change.
//
// A file is replaced in one step, so that no reader sees half of it: the new content goes into a draft, which is renamed
// over the file. The file keeps its mode, its owner and any symlink to it. Where a rename cannot do that, the file is
// overwritten in place.

import buffer from "node:buffer";
import fs from "node:fs";
import path from "node:path";

/** A folder counts as inside itself. The paths are compared as text, so no symlink is followed. */
export function isInside(file: string, folder: string): boolean {
  return file === folder || file.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}

/** Returns undefined if the file is missing, and also on any error, such as a folder that may not be read. */
export function statOf(file: string): fs.Stats | undefined {
  try {
    return fs.statSync(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function isFile(file: string): boolean {
  return statOf(file)?.isFile() ?? false;
}

export function isFolder(file: string): boolean {
  return statOf(file)?.isDirectory() ?? false;
}

export function mayAccess(file: string, mode: number): boolean {
  try {
    fs.accessSync(file, mode);
    return true;
  } catch {
    return false;
  }
}

/** Lists every program of this name on a PATH, in the order in which a shell would try them. */
export function programsOnPath(name: string, searchPath: string | undefined): string[] {
  return (searchPath?.split(":") ?? [])
    .map((folder) => path.resolve(folder, name))
    .filter((file) => isFile(file) && mayAccess(file, fs.constants.X_OK));
}

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** A random word, for a file name that no other process will pick. */
export function uniqueWord(): string {
  return Math.random().toString(36).slice(2);
}

/** Returns a text that changes whenever the file is written or replaced. The file itself is not read. */
export function versionOf(file: string): string {
  const stats = statOf(file);
  return stats ? `${stats.ino}:${stats.size}:${stats.ctimeMs}` : "absent";
}

/** Starts the name of a draft: a temporary file that is written in full, and then renamed to its real name. */
export const DRAFT_PREFIX = "draft.";

/** Like lstat, so a symlink is not followed. Returns undefined if nothing is at this path. */
export function linkStatOf(file: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(file, { throwIfNoEntry: false });
  } catch (error) {
    if (errorCode(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** Returns undefined unless the path leads to a regular file that can be read. */
export function readBytesIfFile(file: string): Buffer | undefined {
  try {
    return isFile(file) ? fs.readFileSync(file) : undefined;
  } catch {
    return undefined;
  }
}

/** Resolves the symlinks in a path. If the end of the path does not exist, that part is kept as it is. */
export function realPathOf(file: string): string {
  try {
    return fs.realpathSync.native(file);
  } catch {
    return file === "/" ? file : path.join(realPathOf(path.dirname(file)), path.basename(file));
  }
}

/** Lists a folder. A missing folder counts as empty. */
export function namesIn(folder: string): string[] {
  return isFolder(folder) ? fs.readdirSync(folder) : [];
}

/** Each star multiplies the time that a pattern can take to fail on a long name. */
const MOST_STARS = 3;

/** Turns a shell pattern such as `T?.*` into a regular expression for a whole name. */
function wildcardPattern(name: string): RegExp {
  const escaped = name.replace(/[^\w*?]/g, "\\$&");
  return new RegExp(`^${escaped.replaceAll("?", ".").replaceAll("*", ".*")}$`, "s");
}

/**
 * Expands * and ? in the last part of a path, such as `tasks/T*.json`. The path is returned as it is if it has no
 * wildcard, if it has too many stars, or if its folder is missing.
 */
export function filesMatching(file: string): string[] {
  const folder = path.dirname(file);
  const name = path.basename(file);
  const stars = name.split("*").length - 1;
  if (!/[*?]/.test(name) || stars > MOST_STARS || !isFolder(folder)) return [file];
  const pattern = wildcardPattern(name);
  // As in a shell, a name that starts with a dot is matched only by a pattern that starts with one.
  const candidates = fs.readdirSync(folder).filter((other) => name.startsWith(".") || !other.startsWith("."));
  return candidates.filter((other) => pattern.test(other)).map((other) => `${folder}/${other}`);
}

/** Lists a path and everything under it. Each folder comes after its contents, as for deleting them. */
export function withContents(file: string): string[] {
  if (!linkStatOf(file)?.isDirectory()) return [file];
  return [...fs.readdirSync(file).flatMap((name) => withContents(`${file}/${name}`)), file];
}

function nearestExisting(file: string): string {
  return fs.existsSync(file) ? file : nearestExisting(path.dirname(file));
}

/**
 * Returns the first of the files that this user may not write to. For a file that does not exist yet,
 * the nearest existing folder above it is tested and returned instead.
 */
export function firstUnwritable(files: readonly string[]): string | undefined {
  return files.map(nearestExisting).find((file) => !mayAccess(file, fs.constants.W_OK));
}

/** TextDecoder would do the same, and add 0.5 ms to each call. */
export function withoutByteOrderMark(text: string): string {
  return text.startsWith("\ufeff") ? text.slice(1) : text;
}

/**
 * Returns undefined if the bytes are not UTF-8. Decoding turns a bad byte into U+FFFD, so the exact test is needed only
 * for a text with that character.
 */
export function utf8Text(bytes: Buffer): string | undefined {
  const text = bytes.toString();
  return !text.includes("\ufffd") || buffer.isUtf8(bytes) ? text : undefined;
}

/**
 * Reads a file without its byte-order mark. Returns undefined unless it is a regular file that can be read, because
 * reading a pipe could hang, or use up the input that is meant for the real tool.
 */
export function readTextIfFile(file: string): string | undefined {
  try {
    return fs.statSync(file, { throwIfNoEntry: false })?.isFile()
      ? withoutByteOrderMark(fs.readFileSync(file, "utf8"))
      : undefined;
  } catch {
    return undefined;
  }
}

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
  if (statOf(`${folder}/.gitignore`)?.size) return;
  const draft = `${folder}/${DRAFT_PREFIX}${uniqueWord()}`;
  try {
    fs.writeFileSync(draft, "*\n", { flag: "wx" });
    shareLikeParent(draft);
    fs.renameSync(draft, `${folder}/.gitignore`);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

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
