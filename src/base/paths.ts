import fs from "node:fs";
import path from "node:path";

export function isInside(file: string, folder: string): boolean {
  return file === folder || file.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}

/** Undefined for whatever cannot be reached, not only for what is absent. */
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

/** Every program of this name on a PATH, first one first. */
export function programsOnPath(name: string, searchPath: string | undefined): string[] {
  return (searchPath?.split(":") ?? [])
    .map((folder) => path.resolve(folder, name))
    .filter((file) => isFile(file) && mayAccess(file, fs.constants.X_OK));
}

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** Makes a file's name differ from any that another process picks. */
export function uniqueWord(): string {
  return Math.random().toString(36).slice(2);
}

/** Changes whenever the file is written or replaced. */
export function versionOf(file: string): string {
  const stats = statOf(file);
  return stats ? `${stats.ino}:${stats.size}:${stats.ctimeMs}` : "absent";
}

/** Starts the name of a file that is still being written. */
export const DRAFT_PREFIX = "draft.";

/** Undefined where nothing is at this path. A symlink is not followed. */
export function linkStatOf(file: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(file, { throwIfNoEntry: false });
  } catch (error) {
    if (errorCode(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** Undefined where there is no regular file that can be read. */
export function readBytesIfFile(file: string): Buffer | undefined {
  try {
    return isFile(file) ? fs.readFileSync(file) : undefined;
  } catch {
    return undefined;
  }
}

/** The real path, also of a file that is not there yet. */
export function realPathOf(file: string): string {
  try {
    return fs.realpathSync.native(file);
  } catch {
    return file === "/" ? file : path.join(realPathOf(path.dirname(file)), path.basename(file));
  }
}

/** Empty where there is no such folder. */
export function namesIn(folder: string): string[] {
  return isFolder(folder) ? fs.readdirSync(folder) : [];
}

/** The files that a name with * or ? in its last part stands for. */
export function filesMatching(file: string): string[] {
  const [folder, name] = [path.dirname(file), path.basename(file)];
  if (!/[*?]/.test(name) || name.split("*").length > 4 || !isFolder(folder)) return [file];
  const pattern = new RegExp(
    `^${name
      .replace(/[^\w*?]/g, "\\$&")
      .replaceAll("?", ".")
      .replaceAll("*", ".*")}$`,
    "s",
  );
  return fs
    .readdirSync(folder)
    .flatMap((other) => (pattern.test(other) && !other.startsWith(".") ? `${folder}/${other}` : []));
}
/** The path itself, after all that it holds. */
export function withContents(file: string): string[] {
  if (!linkStatOf(file)?.isDirectory()) return [file];
  return [...fs.readdirSync(file).flatMap((name) => withContents(`${file}/${name}`)), file];
}

/** The first of the files, or the nearest folder above it that exists, that this user cannot write to. */
export function firstUnwritable(files: readonly string[]): string | undefined {
  const existing = (file: string): string => (fs.existsSync(file) ? file : existing(path.dirname(file)));
  return files.map(existing).find((file) => !mayAccess(file, fs.constants.W_OK));
}
