// Finds out what a script exports. The script may be any program, so it is loaded where it can change nothing:
// in a context of its own, with no arguments, and with a node:fs that only reads.

import fs from "node:fs";
import nodeModule from "node:module";
import path from "node:path";
import vm from "node:vm";
import { asFunctionBody, MODULE_PARAMETERS } from "../base/cache.ts";
import { errorCode } from "../base/paths.ts";

const LARGEST_SCRIPT = 2 * 1024 * 1024;
/**
 * The script gets these built-in modules as they are. Apart from fs and process, any other one throws
 * when it is used.
 */
const PURE_MODULES = ["path", "util", "os", "url", "assert", "events", "crypto", "buffer"];
const FILE_READERS = /^(readFile|readdir|exists|l?stat|realpath|access)Sync$/;

interface Probed {
  exports: unknown;
  /**
   * The files that the script has read. The set grows if one of its exported functions reads more. It is undefined if a
   * module was missing, since installing that module would change the exports without changing any of these files.
   */
  files: ReadonlySet<string> | undefined;
}

function refuse(): never {
  throw new Error("not available while store-guard reads the exports");
}

function ignore(): void {}

/** Makes a stand-in for node:fs that can only read. It adds each path that it is asked about to `files`. */
function readOnlyFs(files: Set<string>): object {
  const reader = (name: string) => (file: unknown, options: unknown) => {
    // A descriptor or a device could be standard input, which must be left unread for the real run of the script.
    if (typeof file !== "string" || /^\/(dev|proc)\//.test(file)) refuse();
    files.add(path.resolve(file));
    return Reflect.get(fs, name)(file, options);
  };
  return new Proxy({}, { get: (_, name) => (FILE_READERS.test(String(name)) ? reader(String(name)) : refuse) });
}

/** Makes a stand-in for `process` that has no arguments, prints nothing and cannot exit. */
function inertProcess(file: string): object {
  const { execPath, platform, version, versions, cwd, env } = process;
  const stream = { write: ignore, on: ignore };
  const facts = { argv: [execPath, file], env: { ...env }, execPath, platform, version, versions, cwd };
  return { ...facts, stdout: stream, stderr: stream, on: ignore, once: ignore, exit: refuse };
}

/**
 * A rejected promise in the probed script must not end this process. The script runs in another context, so its
 * promises are not instances of this context's Promise.
 */
function throwUnlessFromProbe(reason: unknown, promise: unknown): void {
  if (promise instanceof Promise) throw reason;
}

function ignoreRejectionsInProbe(): void {
  process.off("unhandledRejection", throwUnlessFromProbe).on("unhandledRejection", throwUnlessFromProbe);
  setImmediate(() => process.off("unhandledRejection", throwUnlessFromProbe));
}

export function probeScript(script: string): Probed {
  const files = new Set([script]);
  const modules = new Map<string, { exports: unknown }>();
  const globals = { process: inertProcess(script), console: new Proxy({}, { get: () => ignore }), Buffer, URL };
  const parsingContext = vm.createContext({ ...globals, structuredClone, TextDecoder, TextEncoder });
  let isComplete = true;

  function builtin(name: string): unknown {
    if (PURE_MODULES.includes(name)) return require(name);
    if (name === "process") return globals.process;
    return name === "fs" ? readOnlyFs(files) : new Proxy({}, { get: () => refuse });
  }

  function load(file: string, module: { exports: unknown } = { exports: {} }): unknown {
    const loaded = modules.get(file);
    if (loaded) return loaded.exports;
    modules.set(file, module);
    files.add(file);
    const source = fs.statSync(file).size < LARGEST_SCRIPT ? fs.readFileSync(file, "utf8") : refuse();
    const { resolve } = nodeModule.createRequire(file);
    const requireInProbe = (name: string): unknown =>
      nodeModule.isBuiltin(name) ? builtin(name.replace(/^node:/, "")) : load(resolve(name));
    // `require.main` is not this module, so the script does not run its command line.
    const requireOfModule = Object.assign(requireInProbe, { resolve, main: {} });
    if (file.endsWith(".json")) module.exports = JSON.parse(source);
    else {
      const body = vm.compileFunction(asFunctionBody(source), MODULE_PARAMETERS, { filename: file, parsingContext });
      body.call(module.exports, module.exports, requireOfModule, module, file, path.dirname(file));
    }
    return module.exports;
  }

  const main = { exports: {}, parent: {} };
  ignoreRejectionsInProbe();
  try {
    load(fs.realpathSync.native(script), main);
  } catch (error) {
    // A script may export its functions and then fail, so whatever it has exported is still returned.
    isComplete = errorCode(error) !== "MODULE_NOT_FOUND";
  }
  return { exports: main.exports, files: isComplete ? files : undefined };
}
