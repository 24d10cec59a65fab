// Prints by writing straight to a file descriptor. process.stdout and process.stderr take milliseconds to load,
// and may lose text at process.exit.

import fs from "node:fs";
import tty from "node:tty";
import { errorCode } from "./paths.ts";
import { toLines } from "./text/escape.ts";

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

/** The first test spares loading node:tty when the descriptor is a pipe or a file. */
export function isTerminal(descriptor: number): boolean {
  return fs.fstatSync(descriptor).isCharacterDevice() && tty.isatty(descriptor);
}
