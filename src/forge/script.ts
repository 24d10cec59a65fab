// Loads Forge's script into this process. It is compiled once, however often it is then asked or run.
import fs from "node:fs";
import { createRequire, Module } from "node:module";
import path from "node:path";
import { compileFunction } from "node:vm";
import { BUILD_ID } from "../base/bundles.ts";
import { type Cache, fingerprint } from "../base/cache.ts";
import { compileCached, MODULE_PARAMETERS, type ModuleFunction } from "../base/code-cache.ts";

export interface Script {
  /** It has done its work when run returns, and can be run again. */
  isSynchronous: boolean;
  /** Its exports. As it is not the main module, its command line does not run. */
  load(): unknown;
  /** As `node <file> <argv>` would. */
  run(argv: readonly string[]): void;
}

/** No Forge so far has any of these. Code that has is left to Node's own loader and event loop. */
function isSynchronous(source: Buffer | string): boolean {
  return !["import(", "await ", ".then(", "nextTick(", "setTimeout(", "spawn(", "execFile("].some((sign) =>
    source.includes(sign),
  );
}

/** Puts one of the script's own files into Node's module cache. Going round Node's search saves a call 1 ms. */
function loadSibling(file: string, modules: NodeJS.Dict<Module>): Module | undefined {
  let filename: string;
  let body: ModuleFunction;
  try {
    filename = fs.realpathSync.native(file);
    if (modules[filename]) return modules[filename];
    const source = fs.readFileSync(filename, "utf8");
    if (!isSynchronous(source)) return undefined;
    body = compileFunction(source, MODULE_PARAMETERS, { filename }) as ModuleFunction;
  } catch {
    // Node has the right error for it.
    return undefined;
  }
  const module = new Module(filename);
  modules[filename] = module;
  try {
    execute(body, module, filename);
  } finally {
    if (!module.loaded) delete modules[filename];
  }
  return module;
}

function execute(body: ModuleFunction, module: Module, filename: string): unknown {
  const [nodeRequire, folder] = [createRequire(filename), path.dirname(filename)];
  const require = (name: string): unknown => {
    const isSibling = name.startsWith("./") && (name.endsWith(".cjs") || name.endsWith(".js"));
    const sibling = isSibling ? loadSibling(folder + name.slice(1), nodeRequire.cache) : undefined;
    return sibling ? sibling.exports : nodeRequire(name);
  };
  module.filename = filename;
  body.call(module.exports, module.exports, Object.assign(require, nodeRequire), module, filename, folder);
  module.loaded = true;
  return module.exports;
}

export function compileScript(file: string, source: Buffer, cache: Cache): Script {
  const filename = fs.realpathSync.native(file);
  // Only a synchronous script is saved, which spares later calls the search. Another build may search for other signs.
  const name = `store-cli-${fingerprint(BUILD_ID)}`;
  const maySave = (): boolean => script.isSynchronous;
  const { run: body, wasSaved } = compileCached(cache, { name, key: source, source, filename, maySave });
  const script: Script = {
    isSynchronous: wasSaved || isSynchronous(source),
    load: () => execute(body, new Module(filename), filename),
    run(argv: readonly string[]): void {
      process.argv = [process.execPath, file, ...argv];
      if (this.isSynchronous) {
        // createRequire takes require.main from here.
        process.mainModule = new Module(".");
        execute(body, process.mainModule, filename);
      } else Module.runMain(filename);
    },
  };
  return script;
}
