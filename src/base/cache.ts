// The cache of generated code. It is never needed: any entry that is missing, stale or damaged is made again.
import fs from "node:fs";
import path from "node:path";
import { isInside, namesIn, statOf } from "./paths.ts";
import { isPrivateFolder, saveInFirst, userCacheFolder, userTempFolder } from "./user-folders.ts";

/** The folders that may hold entries, best first. */
export type Cache = readonly string[];

function outside(projectRoot: string | undefined, folders: (string | undefined)[]): Cache {
  return folders.filter((folder): folder is string => !!folder && !(projectRoot && isInside(folder, projectRoot)));
}

/** Never in the project: whoever can edit a project must not thereby run code. */
export function cacheFor(projectRoot: string | undefined): Cache {
  return outside(projectRoot, [userCacheFolder(), userTempFolder()]);
}

/** For code that runs outside an agent's sandbox, which can write to the temp folder as well. */
export function unsandboxedCacheFor(projectRoot: string | undefined): Cache {
  return outside(projectRoot, [userCacheFolder()]);
}

const trusted = new Set<string>();

function findEntry<Body extends Buffer | string>(
  cache: Cache,
  name: string,
  read: (file: string) => Body | undefined,
): Body | undefined {
  for (const folder of cache) {
    if (!trusted.has(folder) && !isPrivateFolder(folder)) continue;
    trusted.add(folder);
    try {
      const body = read(`${folder}/${name}`);
      if (body?.length) return body;
    } catch {
      // No entry here.
    }
  }
  return undefined;
}

export function readEntry(cache: Cache, name: string, key: Buffer): Buffer | undefined {
  return findEntry(cache, name, (file) => {
    const entry = fs.readFileSync(file);
    const middle = (entry.length + key.length) / 2;
    const body = entry.subarray(key.length, middle);
    return key.equals(entry.subarray(0, key.length)) && body.equals(entry.subarray(middle)) ? body : undefined;
  });
}

/** Reads the entry as a string, because a reading call uses no Buffer otherwise, and their first use is slow. */
export function readTextEntry(cache: Cache, name: string, key: string): string | undefined {
  return findEntry(cache, name, (file) => {
    const entry = fs.readFileSync(file, "utf8");
    const middle = (entry.length + key.length) / 2;
    const body = entry.slice(key.length, middle);
    return entry.startsWith(key) && body === entry.slice(middle) ? body : undefined;
  });
}

/**
 * Writes the key, and then the body twice. V8 crashes on damaged compiled code, so a reader compares the two copies.
 * A checksum would need node:crypto, and loading that takes a tenth of a call.
 */
export function writeEntry(cache: Cache, name: string, key: Buffer, body: Buffer): void {
  const saved = saveInFirst(cache, name, Buffer.concat([key, body, body]));
  if (saved) dropOldEntries(path.dirname(saved));
}

const KEPT_MS = 30 * 86_400_000;

/** An entry that is still in use is then made again, at the cost of one slow call. */
function dropOldEntries(folder: string): void {
  // The temp folder may also hold the preload's file, without which Node does not start.
  for (const name of namesIn(folder).filter((one) => !one.startsWith("preload-"))) {
    const stats = statOf(`${folder}/${name}`);
    if (stats?.isFile() && stats.mtimeMs < Date.now() - KEPT_MS) fs.rmSync(`${folder}/${name}`, { force: true });
  }
}

/** Tells texts apart well enough to name their entries. A clash costs a cache miss and nothing more. */
export function fingerprint(text: string): string {
  const stride = Math.ceil(text.length / 512);
  let hash = text.length;
  for (let index = 0; index < text.length; index += stride) hash = (hash * 31 + text.charCodeAt(index)) % 1_000_003;
  return `${text.length.toString(36)}-${hash.toString(36)}`;
}
