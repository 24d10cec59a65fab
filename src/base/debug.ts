// The lines that STORE_GUARD_DEBUG=1 prints. Without them, a fault in the guard shows only as one warning,
// which is seldom enough to find its cause.

import { print, STDERR } from "./output.ts";
import { toLines } from "./text/escape.ts";

export function debug(subject: string, detail: string): void {
  if (process.env.STORE_GUARD_DEBUG === "1") print(STDERR, toLines([`debug: ${subject}: ${detail}`]));
}

export function debugFault(error: unknown): void {
  for (const line of String((error instanceof Error && error.stack) || error).split("\n")) debug("fault", line);
}
