// STORE_GUARD_DEBUG=1 makes the guard say what it found and did, since it otherwise fails open with one line.
import { print, STDERR } from "./output.ts";
import { toLines } from "./text/escape.ts";

export function debug(subject: string, detail: string): void {
  if (process.env.STORE_GUARD_DEBUG === "1") print(STDERR, toLines([`debug: ${subject}: ${detail}`]));
}

export function debugFault(error: unknown): void {
  for (const line of String((error instanceof Error && error.stack) || error).split("\n")) debug("fault", line);
}
