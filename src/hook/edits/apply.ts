// Works out a file's new text. Each function gives undefined where the agent's tool would fail, or would guess.
import type { Hunk, Replacement } from "../../agents/file-edit.ts";
import { PAYLOAD_BYTES } from "../../base/json/payload.ts";

/** Past this many comparisons of lines, a patch counts as one that cannot be worked out. */
const MOST_COMPARISONS = 5_000_000;
const LONGEST_RESULT = 16 * 1024 * 1024;

/** Splits a text at each match of `old`, with all white space set aside. */
function splitLoosely(text: string, old: string): string[] {
  const [places, wanted] = [[...text.matchAll(/\S/g)].map(({ index }) => index), old.replace(/\s/g, "")];
  let start = 0;
  return text
    .replace(/\s/g, "")
    .split(wanted)
    .map(({ length }) => {
      const piece = text.slice(start === 0 ? 0 : (places[start - 1] ?? 0) + 1, places[start + length]);
      start += length + wanted.length;
      return piece;
    });
}

export function withReplacements(
  text: string,
  replacements: readonly Replacement[],
  isLoose: boolean = false,
): string | undefined {
  // Agents match text whatever its line ends, which make no difference to JSON.
  const withLf = (part: string): string => part.replaceAll("\r\n", "\n");
  let result = withLf(text);
  for (const { old, new: next, all } of replacements) {
    // An empty old text makes a new file.
    const exact = old === "" ? (result === "" ? ["", ""] : []) : result.split(withLf(old));
    const isInexact = exact.length === 1 && isLoose && old.trim() !== "" && result.length <= PAYLOAD_BYTES;
    const pieces = isInexact ? splitLoosely(result, old) : exact;
    if (pieces.length < 2 || (pieces.length > 2 && !all) || pieces.length * next.length > LONGEST_RESULT)
      return undefined;
    result = pieces.join(isInexact ? next.trim() : next);
  }
  return result;
}

/** apply_patch tries the lines as they are, then without the spaces at their ends, then without any around them. */
function indexOfLines(lines: readonly string[], wanted: readonly string[], start: number): number {
  for (const tidy of [(line: string) => line, (line: string) => line.trimEnd(), (line: string) => line.trim()]) {
    for (let at = Math.max(0, start); at + wanted.length <= lines.length; at += 1) {
      if (wanted.every((line, offset) => tidy(lines[at + offset] ?? "") === tidy(line))) return at;
    }
  }
  return -1;
}

export function withHunks(text: string, hunks: readonly Hunk[]): string | undefined {
  let [lines, cursor] = [text.replace(/\n$/, "").split("\n"), 0];
  if (
    lines.length * hunks.reduce((sum, { anchors, old }) => sum + anchors.length + old.length + 1, 0) >
    MOST_COMPARISONS
  )
    return undefined;
  for (const { anchors, old, new: next, isAtEnd } of hunks) {
    for (const anchor of anchors) {
      cursor = indexOfLines(lines, [anchor], cursor) + 1;
      if (cursor === 0) return undefined;
    }
    // The agents differ on where lines without any context go.
    const at = old.length === 0 ? -1 : indexOfLines(lines, old, isAtEnd ? lines.length - old.length : cursor);
    if (at < 0) return undefined;
    lines = [...lines.slice(0, at), ...next, ...lines.slice(at + old.length)];
    cursor = at + next.length;
  }
  return `${lines.join("\n")}\n`;
}
