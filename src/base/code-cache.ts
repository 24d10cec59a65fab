// Runs CommonJS code with V8's compiled form of it kept between calls.

import fs from "node:fs";
import path from "node:path";
import vm from "node:vm";
import { type Cache, fingerprint, readEntry, writeEntry } from "./cache.ts";
import { BUILD_ID, bundlePath } from "./package-files.ts";
import { IS_NODE } from "./runtime.ts";

export const MODULE_PARAMETERS = ["exports", "require", "module", "__filename", "__dirname"];

export type ModuleFunction = (
  exports: unknown,
  require: (name: string) => unknown,
  module: { exports: unknown },
  filename: string,
  dirname: string,
) => void;

export interface Code {
  /** Tells apart the uses of one source: V8 keeps only the functions that have run. */
  name: string;
  /** Changes whenever the source does. */
  key: Buffer;
  /** A function expression that takes the MODULE_PARAMETERS. */
  source: string;
  filename: string;
}

/** A success and a failure run different functions. An entry's last byte says which of the two it has seen. */
const SUCCESS = 1;
const FAILURE = 2;

const pendingSaves: ((ending: number) => void)[] = [];

/** By then V8 has compiled all that the call needed. One listener serves, as Node warns of more than ten. */
function saveAtExit(save: (ending: number) => void): void {
  if (pendingSaves.push(save) > 1) return;
  process.on("exit", (exitCode) => {
    for (const pending of pendingSaves) pending(exitCode === 0 ? SUCCESS : FAILURE);
  });
}

function compile(cache: Cache, { name, key, source, filename }: Code): ModuleFunction {
  // V8 refuses code that was compiled under other flags.
  const engine = fingerprint(`${process.version}${process.arch}${process.env.NODE_OPTIONS}${process.execArgv}`);
  const entry = `${name}-${source.length}-${engine}.v8`;
  const saved = readEntry(cache, entry, key);
  const script = new vm.Script(source, { filename, cachedData: saved?.subarray(0, -1) });
  const seen = script.cachedDataRejected ? 0 : (saved?.at(-1) ?? 0);
  if (cache.length > 0 && seen !== SUCCESS + FAILURE) {
    saveAtExit((ending) => {
      if (seen !== ending)
        writeEntry(cache, entry, key, Buffer.concat([script.createCachedData(), Buffer.of(seen | ending)]));
    });
  }
  return script.runInThisContext();
}

/** A #! line is allowed only at the start of a script, so here it becomes a comment. */
export function asFunctionBody(source: string): string {
  return source.replace(/^\ufeff?#!/, "//");
}

export function asModuleFunction(source: string): string {
  return `(function(${MODULE_PARAMETERS}){${source}\n})`;
}

/** Runs the code, and returns its exports. */
export function runCached<Exports>(cache: Cache, code: Code, load: (name: string) => unknown): Exports {
  const module = { exports: {} };
  compile(IS_NODE ? cache : [], code)(module.exports, load, module, code.filename, path.dirname(code.filename));
  return module.exports as Exports;
}

let bundleCache: { cache: Cache; use: string } = { cache: [], use: "" };

/** Says where cached bundles keep their compiled code. `use` tells apart runs that call different functions. */
export function cacheBundlesIn(cache: Cache, use: string): void {
  bundleCache = { cache, use };
}

/** The build calls this in place of an import of one of its CACHED_MODULES. */
export function requireCached(name: string): unknown {
  const filename = bundlePath(name);
  const source = fs.readFileSync(filename, "utf8");
  return runCached(
    bundleCache.cache,
    { name: `${name}-${bundleCache.use}`, key: Buffer.from(BUILD_ID), source, filename },
    require,
  );
}
