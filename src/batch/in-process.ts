// Runs Forge's script many times in this process, each time as if it were the main module of a new one. Starting Node
// for every call would make a large batch very slow.

import fs from "node:fs";
import nodeModule from "node:module";
import path from "node:path";
import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import { asFunctionBody, MODULE_PARAMETERS, type ModuleFunction } from "../base/cache.ts";
import type { Captured } from "../base/child.ts";
import { messageOf } from "../base/text/message.ts";

export interface Runner {
  run(argv: readonly string[]): Promise<Captured>;
  close(): void;
}

type Listener = (...args: unknown[]) => void;

/**
 * Compiles the script once, as a function that can be called many times. Node's own loader does it, so import() works.
 */
function compileMain(filename: string): ModuleFunction {
  const holder = new nodeModule.Module(filename) as NodeJS.Module & { _compile(code: string, filename: string): void };
  const source = asFunctionBody(fs.readFileSync(filename, "utf8"));
  holder._compile(`module.exports = function (${MODULE_PARAMETERS}) {${source}\n}`, filename);
  return holder.exports;
}

/** Returns a function that starts the script with the given arguments. */
function scriptStarter(file: string): (argv: readonly string[]) => void {
  const filename = fs.realpathSync.native(file);
  const body = compileMain(filename);
  const main = Object.assign(new nodeModule.Module("."), { filename });
  // The script runs only if require.main is its own module, and createRequire takes require.main from here.
  process.mainModule = main;
  const load = nodeModule.createRequire(filename);
  const guardsModules = new Set(Object.keys(load.cache));

  // The script's modules normally stay loaded between calls. But one that reads process.argv while it loads would keep
  // the first call's arguments. So reads of process.argv are watched, and after such a read every call reloads them.
  let currentArgv = process.argv;
  let loadsUnderWay = 0;
  let reloadsModules = false;
  Object.defineProperty(process, "argv", {
    get: () => {
      reloadsModules ||= loadsUnderWay > 0;
      return currentArgv;
    },
    set: (given) => {
      currentArgv = given;
    },
    configurable: true,
  });
  const watchedRequire = (name: string): unknown => {
    loadsUnderWay += 1;
    try {
      return load(name);
    } finally {
      loadsUnderWay -= 1;
    }
  };
  Object.assign(watchedRequire, load);

  return (argv) => {
    if (reloadsModules) {
      for (const name of Object.keys(load.cache)) if (!guardsModules.has(name)) delete load.cache[name];
    }
    currentArgv = [process.execPath, file, ...argv];
    main.exports = {};
    body.call(main.exports, main.exports, watchedRequire, main, filename, path.dirname(filename));
  };
}

/** How many timers, file requests and child processes are under way. Open streams and signal handlers do not count. */
function pendingWork(): number {
  return process.getActiveResourcesInfo().filter((type) => !/^(TTY|Pipe|Signal)Wrap$/.test(type)).length;
}

/** Until the runner is closed, it replaces process.exit and collects all that is written to stdout and stderr. */
export async function inProcessRunner(file: string, interruption: AbortSignal): Promise<Runner> {
  const start = scriptStarter(file);
  const { exit, stdout, stderr } = process;
  const writeStdout = stdout.write;
  const writeStderr = stderr.write;
  const ownListeners = process.listeners("exit").length;
  let result: Captured = { exitCode: undefined, signal: undefined, stdout: "", stderr: "" };
  // The replacement for process.exit stops the script by throwing. The script may catch that error and print it, so
  // whatever it prints once it has an exit code is dropped.
  const collect =
    (stream: "stdout" | "stderr") =>
    (text: unknown, ...rest: unknown[]): boolean => {
      if (result.exitCode === undefined) result[stream] += String(text);
      const done = rest.at(-1);
      if (typeof done === "function") process.nextTick(done);
      return true;
    };
  const fail = (error: unknown): void => {
    if (result.exitCode === undefined) result.stderr += messageOf(error);
    result.exitCode ??= 1;
  };
  stdout.write = collect("stdout");
  stderr.write = collect("stderr");
  process.exit = (code?: unknown): never => {
    result.exitCode ??= Number(code ?? process.exitCode ?? 0);
    throw new Error("exit");
  };
  process.setUncaughtExceptionCaptureCallback(fail);
  await nextTurn();
  const idle = pendingWork();

  async function run(argv: readonly string[]): Promise<Captured> {
    result = { exitCode: undefined, signal: undefined, stdout: "", stderr: "" };
    try {
      start(argv);
    } catch (error) {
      fail(error);
    }
    // The script has ended once its promises have settled and nothing that it started is under way.
    await nextTurn();
    while (result.exitCode === undefined && !interruption.aborted && pendingWork() > idle)
      await delay(1).then(() => nextTurn());
    result.exitCode ??= Number(process.exitCode ?? 0);
    // The exit listeners that the script added run now, as they would at the end of its own process.
    for (const listener of process.rawListeners("exit").slice(ownListeners) as Listener[]) {
      process.off("exit", listener);
      listener(result.exitCode);
    }
    process.exitCode = undefined;
    process.removeAllListeners("uncaughtException");
    return result;
  }

  function close(): void {
    process.exit = exit;
    stdout.write = writeStdout;
    stderr.write = writeStderr;
    process.setUncaughtExceptionCaptureCallback(null);
  }
  return { run, close };
}
