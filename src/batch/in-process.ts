// Runs Forge's script again and again in this process, each time as if it were the main module of a new one.

import fs from "node:fs";
import nodeModule from "node:module";
import path from "node:path";
import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import type { Captured } from "../base/child.ts";
import { asFunctionBody, MODULE_PARAMETERS, type ModuleFunction } from "../base/code-cache.ts";
import { messageOf } from "../base/text/phrases.ts";

export interface Runner {
  run(argv: readonly string[]): Promise<Captured>;
  close(): void;
}

type Listener = (...args: unknown[]) => void;

/** Node's own loader compiles the script, once, so that import() in it works as usual. */
function compileMain(filename: string): ModuleFunction {
  const holder = new nodeModule.Module(filename) as NodeJS.Module & { _compile(code: string, filename: string): void };
  const source = asFunctionBody(fs.readFileSync(filename, "utf8"));
  holder._compile(`module.exports = function (${MODULE_PARAMETERS}) {${source}\n}`, filename);
  return holder.exports;
}

function repeatable(file: string): (argv: readonly string[]) => void {
  const filename = fs.realpathSync.native(file);
  const [body, main] = [compileMain(filename), Object.assign(new nodeModule.Module("."), { filename })];
  // createRequire takes require.main from here.
  process.mainModule = main;
  const load = nodeModule.createRequire(filename);
  const ownModules = new Set(Object.keys(load.cache));
  let [words, depth, areModulesPerCall] = [process.argv, 0, false];
  // A module that reads the arguments while it loads belongs to one call, so then the modules are loaded anew for each.
  const get = (): string[] => {
    areModulesPerCall ||= depth > 0;
    return words;
  };
  Object.defineProperty(process, "argv", {
    get,
    set: (given) => {
      words = given;
    },
    configurable: true,
  });
  const loadCounting = (name: string): unknown => {
    depth += 1;
    try {
      return load(name);
    } finally {
      depth -= 1;
    }
  };
  Object.assign(loadCounting, load);
  return (argv) => {
    if (areModulesPerCall)
      for (const name of Object.keys(load.cache)) if (!ownModules.has(name)) delete load.cache[name];
    [words, main.exports] = [[process.execPath, file, ...argv], {}];
    body.call(main.exports, main.exports, loadCounting, main, filename, path.dirname(filename));
  };
}

/** How many timers, file requests and child processes are under way. */
function pendingWork(): number {
  return process.getActiveResourcesInfo().filter((type) => !/^(TTY|Pipe|Signal)Wrap$/.test(type)).length;
}

/** Until it is closed, the runner stands in for process.exit and collects stdout and stderr. */
export async function inProcessRunner(file: string, interruption: AbortSignal): Promise<Runner> {
  const start = repeatable(file);
  const { exit, stdout, stderr } = process;
  const writers = [stdout.write, stderr.write] as const;
  const ownListeners = process.listeners("exit").length;
  let result: Captured = { exitCode: undefined, signal: undefined, stdout: "", stderr: "" };
  // The script catches what process.exit throws and prints it, which is none of its output.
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
  [stdout.write, stderr.write] = [collect("stdout"), collect("stderr")];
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
    for (const listener of process.rawListeners("exit").slice(ownListeners) as Listener[]) {
      process.off("exit", listener);
      listener(result.exitCode);
    }
    process.exitCode = undefined;
    process.removeAllListeners("uncaughtException");
    return result;
  }

  function close(): void {
    [process.exit, stdout.write, stderr.write] = [exit, ...writers];
    process.setUncaughtExceptionCaptureCallback(null);
  }
  return { run, close };
}
