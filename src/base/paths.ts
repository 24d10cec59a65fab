// Small helpers for paths and files. Most of them return a plain answer for a missing file, where node:fs would throw.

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
