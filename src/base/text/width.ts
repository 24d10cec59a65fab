// Measures and shortens text by the columns that it takes on a terminal.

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
