// The cache on disk, which holds results that are slow to make: a compiled schema, or V8's compiled form of some code.
// The guard works without it, since an entry that is missing, stale or damaged is made again. Each entry is one file. The
// guard later runs some of them as code, so they are kept in folders of the user's own, outside any project.

import fs from "node:fs";
import path from "node:path";
import vm from "node:vm";
import { isInside, namesIn, readBytesIfFile, statOf, uniqueWord } from "./paths.ts";
import { BUILD_ID, bundlePath, IS_NODE, sharedByBundles } from "./runtime.ts";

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

/** The folders that may hold cache entries, in the order in which they are tried. */
export type Cache = readonly string[];

function foldersOutside(projectRoot: string | undefined, folders: (string | undefined)[]): Cache {
  return folders.filter((folder): folder is string => !!folder && !(projectRoot && isInside(folder, projectRoot)));
}

/**
 * The cache holds code that the guard runs. It is never inside the project, because anyone who can edit the project
 * could then make the guard run their code.
 */
export function cacheFor(projectRoot: string | undefined): Cache {
  return foldersOutside(projectRoot, [userCacheFolder(), userTempFolder()]);
}

/**
 * The cache for code that runs outside an agent's sandbox, such as the hook. It leaves out the temp folder, because a
 * sandboxed agent can write there.
 */
export function unsandboxedCacheFor(projectRoot: string | undefined): Cache {
  return foldersOutside(projectRoot, [userCacheFolder()]);
}

/**
 * Returns the entry's body, or undefined if it is missing, has another key or is damaged. See writeEntry for its form.
 */
export function readEntry(cache: Cache, name: string, key: Buffer): Buffer | undefined {
  for (const folder of cache) {
    const entry = isPrivateFolder(folder) && readBytesIfFile(`${folder}/${name}`);
    if (!entry || !key.equals(entry.subarray(0, key.length))) continue;
    const secondCopyAt = (entry.length + key.length) / 2;
    const body = entry.subarray(key.length, secondCopyAt);
    if (body.length > 0 && body.equals(entry.subarray(secondCopyAt))) return body;
  }
  return undefined;
}

/**
 * Saves an entry. `key` is whatever the body was made from, so that a reader can tell when the entry is stale.
 *
 * The file holds the key, and then the body twice. V8 crashes on damaged compiled code, so a reader compares the two
 * copies. A checksum would need node:crypto, and loading that takes a tenth of the time of a call. To see the crash:
 *
 *   node --no-compilation-cache -e 'new vm.Script("1", { cachedData: new vm.Script("1").createCachedData().fill(7, 32) })'
 */
export function writeEntry(cache: Cache, name: string, key: Buffer, body: Buffer): void {
  const saved = saveInFirst(cache, name, Buffer.concat([key, body, body]));
  if (saved) dropOldEntries(path.dirname(saved));
}

const DAY_MS = 86_400_000;
const KEPT_MS = 30 * DAY_MS;
const REPORT_PREFIX = "report-";

/** Makes an empty private file for a report, which is deleted with the old entries once it is a day old. */
export function newReportFile(): string | undefined {
  const file = saveInFirst(cacheFor(undefined), `${REPORT_PREFIX}${uniqueWord()}.txt`, "");
  if (file) dropOldEntries(path.dirname(file));
  return file;
}

/** Deletes old entries, even those that are still in use. Making one again costs only one slow call. */
function dropOldEntries(folder: string): void {
  // The temp folder may also hold the preload's file. NODE_OPTIONS names it, so Node would not start without it.
  for (const name of namesIn(folder).filter((one) => !one.startsWith("preload-"))) {
    const stats = statOf(`${folder}/${name}`);
    const keptMs = name.startsWith(REPORT_PREFIX) ? DAY_MS : KEPT_MS;
    if (stats?.isFile() && stats.mtimeMs < Date.now() - keptMs) fs.rmSync(`${folder}/${name}`, { force: true });
  }
}

const FINGERPRINT_SAMPLES = 512;

/**
 * A quick hash of some of a text's characters, for use in an entry's name. If two texts get the same one, the entry's
 * key still tells them apart, so the only cost is a cache miss.
 */
export function fingerprint(text: string): string {
  const stride = Math.ceil(text.length / FINGERPRINT_SAMPLES);
  let hash = text.length;
  for (let index = 0; index < text.length; index += stride) hash = (hash * 31 + text.charCodeAt(index)) % 1_000_003;
  return `${text.length.toString(36)}-${hash.toString(36)}`;
}

export const MODULE_PARAMETERS = ["exports", "require", "module", "__filename", "__dirname"];

export type ModuleFunction = (
  exports: unknown,
  require: (name: string) => unknown,
  module: { exports: unknown },
  filename: string,
  dirname: string,
) => void;

export interface Code {
  /**
   * Names the cache entry. V8 saves only the functions that have run, so runs that use different parts of one source
   * should have different names.
   */
  name: string;
  /** Changes whenever the source does. */
  key: Buffer;
  /** A function expression that takes the MODULE_PARAMETERS. */
  source: string;
  filename: string;
}

/**
 * A process that succeeds runs other functions than one that fails, so an entry is complete only when it has been
 * saved after both. Its last byte holds these bits, which say after which of the two it has been saved.
 */
const SUCCESS = 1;
const FAILURE = 2;
const BOTH_OUTCOMES = SUCCESS | FAILURE;

const pendingSaves: ((outcome: number) => void)[] = [];

/**
 * Saving waits for the exit, because V8 has by then compiled every function that the process needed.
 * All saves share one listener, since Node prints a warning when an event has more than ten.
 */
function saveAtExit(save: (outcome: number) => void): void {
  pendingSaves.push(save);
  if (pendingSaves.length > 1) return;
  process.on("exit", (exitCode) => {
    for (const pending of pendingSaves) pending(exitCode === 0 ? SUCCESS : FAILURE);
  });
}

function compile(cache: Cache, { name, key, source, filename }: Code): ModuleFunction {
  // V8 refuses code that was compiled by another version or under other flags, so each of those has its own entry.
  const engine = fingerprint(`${process.version}${process.arch}${process.env.NODE_OPTIONS}${process.execArgv}`);
  const entry = `${name}-${source.length}-${engine}.v8`;
  const saved = readEntry(cache, entry, key);
  const script = new vm.Script(source, { filename, cachedData: saved?.subarray(0, -1) });
  const savedOutcomes = script.cachedDataRejected ? 0 : (saved?.at(-1) ?? 0);
  if (cache.length > 0 && savedOutcomes !== BOTH_OUTCOMES) {
    saveAtExit((outcome) => {
      if (savedOutcomes === outcome) return;
      writeEntry(cache, entry, key, Buffer.concat([script.createCachedData(), Buffer.of(savedOutcomes | outcome)]));
    });
  }
  return script.runInThisContext();
}

/** Turns a script's #! line into a comment, because such a line is a syntax error inside a function. */
export function asFunctionBody(source: string): string {
  return source.replace(/^\ufeff?#!/, "//");
}

/** Wraps a module's source in a function, as Node's own loader does. */
export function asModuleFunction(source: string): string {
  return `(function(${MODULE_PARAMETERS}){${source}\n})`;
}

/** Runs the code, and returns its exports. `load` serves as the code's `require`. */
export function runCached<Exports>(cache: Cache, code: Code, load: (name: string) => unknown): Exports {
  const module = { exports: {} };
  compile(IS_NODE ? cache : [], code)(module.exports, load, module, code.filename, path.dirname(code.filename));
  return module.exports as Exports;
}

function bundleCache(): { cache?: Cache; use?: string } {
  return sharedByBundles("bundle-cache");
}

/**
 * Sets the cache that requireCached uses. `use` names this kind of run, such as a store-cli verb. Each kind has an
 * entry of its own, because it runs different functions.
 */
export function cacheBundlesIn(cache: Cache, use: string): void {
  Object.assign(bundleCache(), { cache, use });
}

/** Loads one of the CACHED_MODULES of esbuild.config.js. Only code that the build generates calls this. */
export function requireCached(name: string): unknown {
  const filename = bundlePath(name);
  // Bytes come in one read, and text in pieces of 8 KB: strace -e read node -e 'fs.readFileSync("docs/git.md", "utf8")'
  const source = fs.readFileSync(filename).toString();
  const { cache = [], use } = bundleCache();
  return runCached(cache, { name: `${name}-${use}`, key: Buffer.from(BUILD_ID), source, filename }, require);
}
