// This process as its caller meets it: what it prints, its errors and the way in which it exits.
//
// It prints by writing straight to a file descriptor, because process.stdout and process.stderr take milliseconds to
// load, and may lose text at process.exit. See https://nodejs.org/api/process.html#a-note-on-process-io
//
// An error is of one of two kinds. A Failure is expected, and is printed for the user. Any other error is a fault, which
// means a bug in the guard or something that it did not foresee.

import fs from "node:fs";
import os from "node:os";
import tty from "node:tty";
import { errorCode, statOf } from "./paths.ts";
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
