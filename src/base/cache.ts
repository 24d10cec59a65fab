// The cache of generated code. It is never needed: any entry that is missing, stale or written to is made again.
import fs from "node:fs";
import { isInside } from "./paths.ts";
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

/**
 * The modification time that an entry of this size is given, in seconds. Any later write changes it, so one stat
 * notices that, where loading node:crypto for a checksum would take a tenth of the call.
 */
function untouchedTime(size: number): number {
  return 1_000_000_000 + size;
}

function findEntry<Body>(cache: Cache, name: string, read: (file: string) => Body | undefined): Body | undefined {
  for (const folder of cache) {
    if (!trusted.has(folder) && !isPrivateFolder(folder)) continue;
    trusted.add(folder);
    const file = `${folder}/${name}`;
    try {
      const { mtimeMs, size } = fs.statSync(file);
      const body = mtimeMs === untouchedTime(size) * 1000 ? read(file) : undefined;
      if (body) return body;
    } catch {
      // No entry here.
    }
  }
  return undefined;
}

/** An entry is its whole key and then its body. */
export function readEntry(cache: Cache, name: string, key: Buffer): Buffer | undefined {
  return findEntry(cache, name, (file) => {
    const entry = fs.readFileSync(file);
    return entry.subarray(0, key.length).equals(key) ? entry.subarray(key.length) : undefined;
  });
}

/** Spares a reading call the first use of Node's Buffer functions. */
export function readTextEntry(cache: Cache, name: string, key: string): string | undefined {
  return findEntry(cache, name, (file) => {
    const entry = fs.readFileSync(file, "utf8");
    return entry.startsWith(key) ? entry.slice(key.length) : undefined;
  });
}

export function writeEntry(cache: Cache, name: string, key: Buffer, body: Buffer): void {
  const entry = Buffer.concat([key, body]);
  saveInFirst(cache, name, entry, { time: untouchedTime(entry.length) });
}

/** Tells texts apart well enough to name their entries. A clash costs a cache miss and nothing more. */
export function fingerprint(text: string): string {
  const stride = Math.ceil(text.length / 512);
  let hash = text.length;
  for (let index = 0; index < text.length; index += stride) hash = (hash * 31 + text.charCodeAt(index)) % 1_000_003;
  return `${text.length.toString(36)}-${hash.toString(36)}`;
}
