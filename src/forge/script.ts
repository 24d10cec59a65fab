// Loads Forge's script into this process. It is compiled once, however often it is then asked or run.
import fs from "node:fs";
import { createRequire, Module } from "node:module";
import path from "node:path";
import type { Cache } from "../runtime/cache.ts";
import { compileCached } from "../runtime/code-cache.ts";

export interface Script {
  /** It has done its work when run returns, and can be run again. */
  isSynchronous: boolean;
  /** Its exports. As it is not the main module, its command line does not run. */
  load(): unknown;
  /** As `node <file> <argv>` would. */
  run(argv: readonly string[]): void;
}

export function compileScript(file: string, source: Buffer, cache: Cache): Script {
  const filename = fs.realpathSync.native(file);
  const body = compileCached(cache, { name: "store-cli", key: source, source, filename });
  const execute = (module: Module): unknown => {
    module.filename = filename;
    body.call(module.exports, module.exports, createRequire(filename), module, filename, path.dirname(filename));
    return module.exports;
  };
  // No Forge so far has any of these. One that has is left to Node's own loader and event loop.
  const isSynchronous = !["import(", "await ", ".then(", "nextTick("].some((sign) => source.includes(sign));
  return {
    isSynchronous,
    load: () => execute(new Module(filename)),
    run(argv: readonly string[]): void {
      process.argv = [process.execPath, file, ...argv];
      if (isSynchronous) {
        // createRequire takes require.main from here.
        process.mainModule = new Module(".");
        execute(process.mainModule);
      } else Module.runMain();
    },
  };
}
