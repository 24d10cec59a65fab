import { type ParsedScript, parse } from "unbash";

/** The tree takes some hundred bytes for each, so a few megabytes of short words would fill a small heap. */
const MOST_PIECES = 100_000;

/** The parser reads the text again for each level. */
const MOST_LEVELS = 200;

function isTooIntricate(text: string): boolean {
  let [pieces, levels] = [0, 0];
  for (const [piece] of text.matchAll(/'[^']*'|\$?[({]|[\s;&|)}$`"*?[]/g)) {
    if (piece === "$(" || piece === "${") levels += 1;
    else if (piece === ")" || piece === "}") levels = Math.max(0, levels - 1);
    if (++pieces > MOST_PIECES || levels > MOST_LEVELS) return true;
  }
  return false;
}

/** Undefined for text with too many words, signs or nested substitutions outside single quotes. */
export function parseShell(text: string): ParsedScript | undefined {
  return isTooIntricate(text) ? undefined : parse(text);
}
