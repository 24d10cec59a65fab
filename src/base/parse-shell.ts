// Parses shell text with unbash, unless the text is so intricate that parsing would take too much memory or time.

import { type ParsedScript, parse } from "unbash";

/**
 * Each piece takes some hundred bytes in the parsed tree, so a few megabytes of short words would fill
 * a small heap.
 */
const MOST_PIECES = 100_000;

/** The parser reads the text again for each level of nested `$(…)` or `${…}`. */
const MOST_LEVELS = 200;

/** Roughly matches where the parser starts a new node: a single-quoted string, a bracket, a space or a special sign. */
const PIECE = /'[^']*'|\$?[({]|[\s;&|)}$`"*?[]/g;

function isTooIntricate(text: string): boolean {
  let pieces = 0;
  let levels = 0;
  for (const [piece] of text.matchAll(PIECE)) {
    pieces += 1;
    if (piece === "$(" || piece === "${") levels += 1;
    else if (piece === ")" || piece === "}") levels = Math.max(0, levels - 1);
    if (pieces > MOST_PIECES || levels > MOST_LEVELS) return true;
  }
  return false;
}

/** Returns undefined for a text that is over one of the limits above. */
export function parseShell(text: string): ParsedScript | undefined {
  return isTooIntricate(text) ? undefined : parse(text);
}
