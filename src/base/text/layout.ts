// Measures text by the columns that it takes on a terminal, and fits reports into 80 of them, or into a given width.

import { unicodeWidth } from "./unicode-width.ts";

/** ASCII, and the arrow and the ellipsis that the guard prints itself. Each of these takes one column. */
const NARROW = /^[ -~→…]*$/;

let segmenter: Intl.Segmenter | undefined;

/** Gives what a reader sees as single characters, so that a letter stays with its accents. */
export function* characters(text: string): Generator<string> {
  if (NARROW.test(text)) return yield* text;
  segmenter ??= new Intl.Segmenter();
  for (const { segment } of segmenter.segment(text)) yield segment;
}

/** The text must have no colours, and its controls must be escaped. */
export function widthOf(text: string): number {
  return NARROW.test(text) ? text.length : unicodeWidth(text);
}

/** Text that is too wide ends in "…", which counts towards the width. */
export function clipToWidth(text: string, width: number): string {
  let used = 0;
  let kept = "";
  for (const character of characters(text)) {
    used += widthOf(character);
    if (used > width) return `${kept}…`;
    if (used < width) kept += character;
  }
  return text;
}

export function padToWidth(text: string, width: number): string {
  return text + " ".repeat(Math.max(0, width - widthOf(text)));
}

const WIDTH = 80;
const COLUMN_GAP = 2;

/**
 * Joins the parts with spaces, and breaks lines only between parts. The first line starts with `opening`, and the
 * others are indented by its width.
 */
export function wrapParts(parts: readonly string[], opening: string = "", width: number = WIDTH): string[] {
  const indent = widthOf(opening);
  const lines: string[] = [];
  let line = "";
  for (const part of parts) {
    if (line && indent + widthOf(line) + 1 + widthOf(part) > width) {
      lines.push(line);
      line = "";
    }
    line += line ? ` ${part}` : part;
  }
  return [...lines, line].map((text, index) => ((index === 0 ? opening : " ".repeat(indent)) + text).trimEnd());
}

/** Breaks between words only, so a long path stays whole. */
export function wrap(text: string, opening: string = "", width: number = WIDTH): string[] {
  return wrapParts(text.trim().split(" "), opening, width);
}

/**
 * Matches a whole suggested command, or else one word. A command follows "run: " or "with: ". It ends where its
 * sentence does, or at ", or".
 */
const COMMAND_OR_WORD = /(?<=(?:[Rr]un|with): ).+?(?:\.(?= [A-Z])|,(?= or )|$)|\S+/g;

/** Like wrap, but a suggested command stays on one line, so that it can be copied. */
export function wrapAdvice(text: string, opening: string = "", width: number = WIDTH): string[] {
  return wrapParts(text.match(COMMAND_OR_WORD) ?? [], opening, width);
}

/** Aligns rows of cells. The last cell of each row wraps. */
export function columns(rows: readonly (readonly string[])[], indent: string = ""): string[] {
  const width = (column: number): number =>
    rows.reduce((most, row) => Math.max(most, widthOf(row[column] ?? "")), 0) + COLUMN_GAP;
  const widths = (rows[0] ?? []).map((_, column) => width(column));
  return rows.flatMap((row) => {
    const opening = row.slice(0, -1).map((cell, column) => padToWidth(cell, widths[column] ?? 0));
    return wrap(row.at(-1) ?? "", indent + opening.join(""));
  });
}
