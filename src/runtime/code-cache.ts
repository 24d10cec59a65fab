// Runs CommonJS code with V8's compiled form of it kept between calls.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import vm from "node:vm";
import { bundlePath } from "./bundles.ts";
import { type Cache, fingerprint, readEntry, writeEntry } from "./cache.ts";

export type ModuleFunction = (
  exports: unknown,
  require: (name: string) => unknown,
  module: { exports: unknown },
  filename: string,
  dirname: string,
) => void;

/** `name` tells apart the uses of one source: V8 keeps only the functions that the first such use ran. */
export function compileCached(cache: Cache, name: string, source: Buffer, filename: string): ModuleFunction {
  const entry = `${name}-${source.length}-${process.version}-${process.arch}.v8`;
  const cachedData = readEntry(cache, entry, source);
  const wrapped = `(function(exports,require,module,__filename,__dirname){${source}\n})`;
  const script = new vm.Script(wrapped, { filename, cachedData });
  if (cache.length > 0 && (!cachedData || script.cachedDataRejected)) {
    process.once("exit", () => writeEntry(cache, entry, source, script.createCachedData()));
  }
  return script.runInThisContext();
}

export function exportsOf<Exports>(run: ModuleFunction, require: (name: string) => unknown, file: string): Exports {
  const module = { exports: {} };
  run(module.exports, require, module, file, path.dirname(file));
  return module.exports as Exports;
}

/** As loadBundle, for the bundles on a call's usual path. */
export function loadCachedBundle<Exports>(cache: Cache, name: string, use: string): Exports {
  const file = bundlePath(name);
  const run = compileCached(cache, `${name}-${fingerprint(use)}`, fs.readFileSync(file), file);
  return exportsOf(run, createRequire(file), file);
}
