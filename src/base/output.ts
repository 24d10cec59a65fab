// Writes straight to a descriptor: Node's streams take milliseconds to load, and lose text at process.exit.
import fs from "node:fs";
import tty from "node:tty";
import { errorCode } from "./paths.ts";
import { toLines } from "./text/escape.ts";

export const STDIN = 0;
export const STDOUT = 1;
export const STDERR = 2;

export function sleep(milliseconds: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}

export function print(descriptor: number, text: string): void {
  let rest = Buffer.from(text);
  while (rest.length > 0) {
    try {
      rest = rest.subarray(fs.writeSync(descriptor, rest));
    } catch (error) {
      // A full pipe drains. A closed one has no reader left to tell, and neither has a broken stderr.
      if (errorCode(error) === "EAGAIN") sleep(2);
      else if (errorCode(error) === "EPIPE" || descriptor === STDERR) return;
      else throw error;
    }
  }
}

/** For output of any length: it is neither held whole nor written in small pieces. */
export function printAll(descriptor: number, texts: Iterable<string>): void {
  let pending = "";
  for (const text of texts) {
    pending += text;
    if (pending.length < 65_536) continue;
    print(descriptor, pending);
    pending = "";
  }
  print(descriptor, pending);
}

export function printWarnings(warnings: readonly string[], descriptor: number = STDERR): void {
  if (warnings.length > 0) print(descriptor, toLines(warnings.map((warning) => `warning: ${warning}`)));
}

export function isTerminal(descriptor: number): boolean {
  return fs.fstatSync(descriptor).isCharacterDevice() && tty.isatty(descriptor);
}
