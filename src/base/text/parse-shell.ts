import { type ParsedScript, parse } from "unbash";

/** The tree takes some hundred bytes for each, so a few megabytes of short words would fill a small heap. */
const MOST_PIECES = 100_000;

function isTooIntricate(text: string): boolean {
  const piece = /'[^']*'|[\s;&|($`"*?[{]/g;
  let pieces = 0;
  while (pieces <= MOST_PIECES && piece.test(text)) pieces += 1;
  return pieces > MOST_PIECES;
}

/** Undefined for text with too many words and signs outside single quotes. */
export function parseShell(text: string): ParsedScript | undefined {
  return isTooIntricate(text) ? undefined : parse(text);
}
