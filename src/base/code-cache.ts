// Runs CommonJS code with V8's compiled form of it kept between calls.
import fs from "node:fs";
import { createRequire, Module } from "node:module";
import path from "node:path";
import { Script } from "node:vm";
import { BUILD_ID, bundlePath } from "./bundles.ts";
import { type Cache, fingerprint, readEntry, writeEntry } from "./cache.ts";

export const MODULE_PARAMETERS = ["exports", "require", "module", "__filename", "__dirname"];
const HASH_SIGN = 0x23;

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
  source: Buffer;
  filename: string;
  /** Asked at exit, and only when there is something to save. */
  maySave?(): boolean;
}

export interface Compiled {
  run: ModuleFunction;
  wasSaved: boolean;
}

/** A success and a failure run different functions. An entry's first byte says which of the two it has seen. */
const [SUCCESS, FAILURE] = [1, 2];

const pendingSaves: ((ending: number) => void)[] = [];

/** By then V8 has compiled all that the call needed. One listener serves, as Node warns of more than ten. */
function saveAtExit(save: (ending: number) => void): void {
  if (pendingSaves.push(save) > 1) return;
  process.once("exit", (exitCode) => {
    for (const pending of pendingSaves) pending(exitCode === 0 ? SUCCESS : FAILURE);
  });
}

export function compileCached(cache: Cache, { name, key, source, filename, maySave }: Code): Compiled {
  // V8 refuses code that was compiled under other flags.
  const engine = fingerprint(`${process.version}${process.arch}${process.env.NODE_OPTIONS}${process.execArgv}`);
  const entry = `${name}-${source.length}-${engine}.v8`;
  const saved = readEntry(cache, entry, key);
  // Joined as bytes, to keep a second copy of the text off V8's heap. A #! line becomes a comment.
  const opening = `(function(${MODULE_PARAMETERS}){${source[0] === HASH_SIGN ? "//" : ""}`;
  const wrapped = Buffer.concat([Buffer.from(opening), source, Buffer.from("\n})")]);
  const script = new Script(wrapped.toString(), { filename, cachedData: saved?.subarray(1) });
  const seen = script.cachedDataRejected ? 0 : (saved?.[0] ?? 0);
  if (cache.length > 0 && seen !== SUCCESS + FAILURE) {
    saveAtExit((ending) => {
      if (seen === ending || maySave?.() === false) return;
      writeEntry(cache, entry, key, Buffer.concat([Buffer.of(seen | ending), script.createCachedData()]));
    });
  }
  return { run: script.runInThisContext(), wasSaved: saved !== undefined };
}

export function exportsOf<Exports>(run: ModuleFunction, require: (name: string) => unknown, file: string): Exports {
  // A real Module, since a bundle takes that class from module.constructor (see esbuild.config.js).
  const module = new Module(file);
  run(module.exports, require, module, file, path.dirname(file));
  return module.exports as Exports;
}

/** As loadBundle, for the bundles on a call's usual path. */
export function loadCachedBundle<Exports>(cache: Cache, name: string, use: string): Exports {
  const file = bundlePath(name);
  const { run } = compileCached(cache, {
    name: `${name}-${use}`,
    key: Buffer.from(BUILD_ID),
    source: fs.readFileSync(file),
    filename: file,
  });
  return exportsOf(run, createRequire(file), file);
}
