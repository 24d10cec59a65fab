// Works out the text that a file will have after an agent's edit or patch. The result is undefined where the agent's
// tool would fail, or where it would have to guess what is meant.

import type { Hunk, Replacement } from "../../agents/file-edit.ts";
import { PAYLOAD_BYTES } from "../../base/json/payload.ts";

/** Past this many comparisons of lines, a patch counts as one that cannot be worked out. */
const MOST_COMPARISONS = 5_000_000;
const LONGEST_RESULT = 16 * 1024 * 1024;

/** Splits a text at each match of `old`, ignoring all white space in both. The pieces keep their own white space. */
function splitLoosely(text: string, old: string): string[] {
  const wanted = old.replace(/\s/g, "");
  // For each character of the text without its white space, the index that it has in the whole text.
  const indexes = [...text.matchAll(/\S/g)].map(({ index }) => index);
  const pieces: string[] = [];
  let start = 0;
  for (const { length } of text.replace(/\s/g, "").split(wanted)) {
    const afterPreviousMatch = start === 0 ? 0 : (indexes[start - 1] ?? 0) + 1;
    pieces.push(text.slice(afterPreviousMatch, indexes[start + length]));
    start += length + wanted.length;
  }
  return pieces;
}

/** Agents match text whatever its line ends are, and line ends make no difference to JSON. */
function withLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

function withReplacement(text: string, replacement: Replacement, isLoose: boolean): string | undefined {
  const { old, new: next, all } = replacement;
  // An empty old text asks for a new file, and fails on a file that has content.
  if (old === "") return text === "" ? next : undefined;
  const exactPieces = text.split(withLf(old));
  const isInexact = exactPieces.length === 1 && isLoose && old.trim() !== "" && text.length <= PAYLOAD_BYTES;
  const pieces = isInexact ? splitLoosely(text, old) : exactPieces;
  const matches = pieces.length - 1;
  if (matches === 0 || (matches > 1 && !all) || pieces.length * next.length > LONGEST_RESULT) return undefined;
  return pieces.join(isInexact ? next.trim() : next);
}

/** With `isLoose`, an old text that is not found is searched again without regard to white space. */
export function withReplacements(
  text: string,
  replacements: readonly Replacement[],
  isLoose: boolean = false,
): string | undefined {
  let result = withLf(text);
  for (const replacement of replacements) {
    const replaced = withReplacement(result, replacement, isLoose);
    if (replaced === undefined) return undefined;
    result = replaced;
  }
  return result;
}

/**
 * Finds the wanted lines at or after `start`, or returns -1. Like apply_patch, it compares the lines as they are, then
 * without the spaces at their ends, and then without the spaces at both sides.
 */
function indexOfLines(lines: readonly string[], wanted: readonly string[], start: number): number {
  for (const tidy of [(line: string) => line, (line: string) => line.trimEnd(), (line: string) => line.trim()]) {
    for (let at = Math.max(0, start); at + wanted.length <= lines.length; at += 1) {
      if (wanted.every((line, offset) => tidy(lines[at + offset] ?? "") === tidy(line))) return at;
    }
  }
  return -1;
}

export function withHunks(text: string, hunks: readonly Hunk[]): string | undefined {
  let lines = text.replace(/\n$/, "").split("\n");
  const linesToFind = hunks.reduce((sum, { anchors, old }) => sum + anchors.length + old.length + 1, 0);
  if (lines.length * linesToFind > MOST_COMPARISONS) return undefined;
  // Each hunk is searched for after the one before it.
  let cursor = 0;
  for (const { anchors, old, new: next, isAtEnd } of hunks) {
    for (const anchor of anchors) {
      cursor = indexOfLines(lines, [anchor], cursor) + 1;
      if (cursor === 0) return undefined;
    }
    // A hunk that only adds lines does not say where they go, and the agents put them in different places.
    if (old.length === 0) return undefined;
    const at = indexOfLines(lines, old, isAtEnd ? lines.length - old.length : cursor);
    if (at < 0) return undefined;
    lines = [...lines.slice(0, at), ...next, ...lines.slice(at + old.length)];
    cursor = at + next.length;
  }
  return `${lines.join("\n")}\n`;
}
