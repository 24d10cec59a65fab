// Runs CommonJS code, and keeps V8's compiled form of it in the cache, so that later calls need not compile it again.

import fs from "node:fs";
import path from "node:path";
import vm from "node:vm";
import { type Cache, fingerprint, readEntry, writeEntry } from "./cache.ts";
import { BUILD_ID, bundlePath, IS_NODE } from "./runtime.ts";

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

let bundleCache: { cache: Cache; use: string } = { cache: [], use: "" };

/**
 * Sets the cache that requireCached uses. `use` names this kind of run, such as a store-cli verb. Each kind has an
 * entry of its own, because it runs different functions.
 */
export function cacheBundlesIn(cache: Cache, use: string): void {
  bundleCache = { cache, use };
}

/** Loads one of the CACHED_MODULES of esbuild.config.js. Only code that the build generates calls this. */
export function requireCached(name: string): unknown {
  const filename = bundlePath(name);
  const source = fs.readFileSync(filename, "utf8");
  return runCached(
    bundleCache.cache,
    { name: `${name}-${bundleCache.use}`, key: Buffer.from(BUILD_ID), source, filename },
    require,
  );
}
