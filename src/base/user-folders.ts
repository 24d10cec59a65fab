// Folders outside any project where the guard keeps code that it later runs.

import fs from "node:fs";
import path from "node:path";
import { uniqueWord } from "./paths.ts";

const USER_ID = process.getuid?.() ?? 0;
const WRITABLE_BY_GROUP_OR_OTHERS = 0o022;

/** The guard's folder under the one that an XDG variable names. The XDG standard says to ignore a relative path. */
function xdgFolder(variable: string, underHome: string): string | undefined {
  const { HOME, [variable]: chosen } = process.env;
  const base = chosen?.startsWith("/") ? chosen : HOME && `${HOME}/${underHome}`;
  return base ? path.resolve(base, "store-guard") : undefined;
}

export function userCacheFolder(): string | undefined {
  return xdgFolder("XDG_CACHE_HOME", process.platform === "darwin" ? "Library/Caches" : ".cache");
}

export function userDataFolder(): string | undefined {
  return xdgFolder("XDG_DATA_HOME", ".local/share");
}

export function userTempFolder(): string {
  return path.resolve(process.env.TMPDIR || "/tmp", `store-guard-${USER_ID}`);
}

/** Whether the folder exists and nobody else can have put code in it. */
export function isPrivateFolder(folder: string): boolean {
  try {
    const stats = fs.lstatSync(folder, { throwIfNoEntry: false });
    return stats?.isDirectory() === true && stats.uid === USER_ID && (stats.mode & WRITABLE_BY_GROUP_OR_OTHERS) === 0;
  } catch {
    return false;
  }
}

/**
 * Saves a file in the first of the folders that is private and writable, and returns its path. The file appears in one
 * step. Returns undefined if no folder takes it.
 */
export function saveInFirst(
  folders: readonly string[],
  name: string,
  content: string | Buffer,
  folderMode: number = 0o700,
): string | undefined {
  for (const folder of folders) {
    const file = path.join(folder, name);
    const draft = `${file}.${process.pid}-${uniqueWord()}`;
    try {
      fs.mkdirSync(folder, { recursive: true, mode: folderMode });
      if (!isPrivateFolder(folder)) continue;
      fs.writeFileSync(draft, content, { mode: folderMode & 0o666 });
      fs.renameSync(draft, file);
      return file;
    } catch {
      if (fs.existsSync(draft)) fs.unlinkSync(draft);
    }
  }
  return undefined;
}
