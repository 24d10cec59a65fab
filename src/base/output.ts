// This process as its caller meets it: what it prints, its errors and the way in which it exits. The end of the file has
// the facts about where it runs: its runtime, its package, and whether a guard is at work in it already.
//
// It prints by writing straight to a file descriptor, because process.stdout and process.stderr take milliseconds to
// load, and may lose text at process.exit. An error is of one of two kinds. A Failure is expected, and is printed for
// the user. Any other error is a fault, which means a bug in the guard or something that it did not foresee.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import tty from "node:tty";
import { errorCode, readTextIfFile, statOf } from "./paths.ts";
import { didYouMean, listed, messageOf, nearMiss, quote, toLines } from "./text.ts";

export const STDIN = 0;
export const STDOUT = 1;
export const STDERR = 2;

const FULL_PIPE_WAIT_MS = 2;
const CHARACTERS_PER_WRITE = 65_536;

/** Blocks the whole process, timers included. */
export function sleep(milliseconds: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}

export function print(descriptor: number, text: string): void {
  let rest = Buffer.from(text);
  while (rest.length > 0) {
    try {
      rest = rest.subarray(fs.writeSync(descriptor, rest));
    } catch (error) {
      // EAGAIN means that the pipe is full until its reader catches up. If the reader has gone, or if stderr
      // itself is broken, there is nowhere to report the error.
      if (errorCode(error) === "EAGAIN") sleep(FULL_PIPE_WAIT_MS);
      else if (errorCode(error) === "EPIPE" || descriptor === STDERR) return;
      else throw error;
    }
  }
}

/** Prints output of any length in large pieces, which bounds both the memory used and the number of writes. */
export function printAll(descriptor: number, texts: Iterable<string>): void {
  let pending = "";
  for (const text of texts) {
    pending += text;
    if (pending.length < CHARACTERS_PER_WRITE) continue;
    print(descriptor, pending);
    pending = "";
  }
  print(descriptor, pending);
}

export function printWarnings(warnings: readonly string[], descriptor: number = STDERR): void {
  if (warnings.length > 0) print(descriptor, toLines(warnings.map((warning) => `warning: ${warning}`)));
}

/** Loading node:tty takes a tenth of a call's time, so a pipe, a file and /dev/null are ruled out without it. */
export function isTerminal(descriptor: number): boolean {
  const stats = fs.fstatSync(descriptor);
  return stats.isCharacterDevice() && stats.rdev !== statOf("/dev/null")?.rdev && tty.isatty(descriptor);
}

/** STORE_GUARD_DEBUG=1 prints these lines, because the one warning of a fault is seldom enough to find its cause. */
export function debug(subject: string, detail: string): void {
  if (process.env.STORE_GUARD_DEBUG === "1") print(STDERR, toLines([`debug: ${subject}: ${detail}`]));
}

export function debugFault(error: unknown): void {
  for (const line of String((error instanceof Error && error.stack) || error).split("\n")) debug("fault", line);
}

/** An expected end to a call or command. Its message gives the problem and the remedy. */
export class Failure extends Error {
  readonly exitCode: number;

  constructor(message: string, exitCode: number = 1) {
    super(message);
    this.exitCode = exitCode;
  }
}

export const EXIT_BLOCKED = 2;

/**
 * Use this in place of `instanceof Failure`, which fails across bundles because each has its own copy of the class.
 * execa's errors have an `exitCode` too, and are told apart by their `command`.
 */
export function isFailure(error: unknown): error is Failure {
  return error instanceof Error && typeof (error as Failure).exitCode === "number" && !("command" in error);
}

/** The warning for a fault of the guard itself. In debug mode this also prints the stack. */
export function describeFault(error: unknown): string {
  debugFault(error);
  return `store-guard failed (${messageOf(error).split("\n", 1)[0]}), so this call runs unchecked.`;
}

/** A failure that keeps its problem and its remedy apart, because doctor prints them separately. */
export class SetupFailure extends Failure {
  readonly problem: string;
  readonly remedy: string;

  constructor(problem: string, remedy: string, exitCode?: number) {
    super(`${problem} ${remedy}`, exitCode);
    this.problem = problem;
    this.remedy = remedy;
  }
}

export function exitWith(failure: Failure, program: string = "store-cli"): never {
  print(STDERR, toLines([`${program}: ${failure.message}`]));
  process.exit(failure.exitCode);
}

/** Kills this process with the signal, so that its parent sees a death by that signal and not an exit code. */
export function exitBySignal(signal: NodeJS.Signals): void {
  if (signal !== "SIGKILL") {
    // Removing the last listener restores the default action, also for the signals that Node ignores.
    process.on(signal, () => {});
    process.removeAllListeners(signal);
  }
  // If the process survives the signal, it ends with the code that a shell reports for such a death.
  process.exitCode = 128 + os.constants.signals[signal];
  process.kill(process.pid, signal);
}

/** A program that could not be started has neither an exit code nor a signal. */
export interface Ending {
  exitCode: number | undefined;
  signal: NodeJS.Signals | undefined;
}

export function describeEnding({ exitCode, signal }: Ending): string {
  return signal ?? (exitCode === undefined ? "no start" : `exit ${exitCode}`);
}

/** Bun and Deno can be installed under the name `node`, but they lack Node's module loader and its code cache. */
export const IS_NODE = !process.versions.bun && !process.versions.deno;

/** Names the runtime and its version, such as v22.1.0 or bun1.2.0. */
export function runtimeName(): string {
  const { bun, deno } = process.versions;
  if (bun) return `bun${bun}`;
  return deno ? `deno${deno}` : process.version;
}

/** Says that this runtime is too old, or returns undefined if it is new enough. */
export function runtimeProblem(): string | undefined {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  if (major > 20 || (major === 20 && minor >= 19)) return undefined;
  return `store-guard needs Node 20.19 or later, and this is ${process.versions.node}`;
}

const GUARDED = Symbol.for("store-guard.passed");

/**
 * Marks this process as guarded, and returns false if it was marked already. NODE_OPTIONS may name the preloads of two
 * installations. If both guarded a call, the second would wait for the lock that the first holds.
 */
export function claimThisProcess(): boolean {
  if (GUARDED in globalThis) return false;
  Object.defineProperty(globalThis, GUARDED, { value: true });
  return true;
}

/**
 * Yields the process ids of this process's parent, its parent and so on. Without Linux's /proc, it yields only the
 * first.
 */
export function* ancestors(): Generator<number> {
  for (let pid = process.ppid; pid > 0; ) {
    yield pid;
    pid = Number(/^PPid:\s*(\d+)/m.exec(readTextIfFile(`/proc/${pid}/status`) ?? "")?.[1]);
  }
}

/** A digest of the source and its dependencies, put in by the build. */
export const BUILD_ID = process.env.STORE_GUARD_BUILD_ID ?? "unbuilt";

// Once built, this code runs from dist/. Tests also import it from src/base/, which is one folder deeper.
const parentFolder = path.dirname(import.meta.dirname);
const PACKAGE_ROOT = BUILD_ID === "unbuilt" ? path.dirname(parentFolder) : parentFolder;

export function packagePath(name: string): string {
  return `${PACKAGE_ROOT}/${name}`;
}

/** Each bundle has its own copy of every module's variables. This gives an object that all of the copies share. */
export function sharedByBundles(name: string): object {
  const shared = globalThis as Record<symbol, object | undefined>;
  const key = Symbol.for(`store-guard.${name}`);
  shared[key] ??= {};
  return shared[key];
}

export function bundlePath(name: string): string {
  return packagePath(`dist/${name}.cjs`);
}

/** Returns the word if it is one of the choices, and otherwise throws a Failure. `what` names it, such as "entity". */
export function oneOf<Choice extends string>(
  what: string,
  word: string | undefined,
  choices: readonly Choice[],
): Choice {
  if (choices.includes(word as Choice)) return word as Choice;
  const problem = word === undefined ? `the ${what} is missing` : `unknown ${what} ${quote(word)}`;
  throw new Failure(`${problem}. It must be one of: ${listed(choices)}.${didYouMean(nearMiss(word ?? "", choices))}`);
}
