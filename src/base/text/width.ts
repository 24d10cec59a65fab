// Measures and shortens text by the columns that it takes on a terminal.

const ASCII = /^[ -~]*$/;

/** JavaScript has no property for East Asian width, so these are the ranges of Chinese, Japanese and Korean, and emoji. */
const WIDE =
  /[\u1100-\u115f\u2e80-\u303e\u3041-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff01-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}]|\p{Emoji_Presentation}|\ufe0f/u;
const INVISIBLE = /^[\p{Mark}\p{Format}]+$/u;

let segmenter: Intl.Segmenter | undefined;

/** Gives what a reader sees as single characters, so that a letter stays with its accents. */
export function* characters(text: string): Generator<string> {
  if (ASCII.test(text)) return yield* text;
  segmenter ??= new Intl.Segmenter();
  for (const { segment } of segmenter.segment(text)) yield segment;
}

function characterWidth(character: string): number {
  if (INVISIBLE.test(character)) return 0;
  return WIDE.test(character) ? 2 : 1;
}

/** The text must have no colours, and its controls must be escaped. */
export function widthOf(text: string): number {
  if (ASCII.test(text)) return text.length;
  let width = 0;
  for (const character of characters(text)) width += characterWidth(character);
  return width;
}

/** Text that is too wide ends in "…", which counts towards the width. */
export function clipToWidth(text: string, width: number): string {
  let used = 0;
  let kept = "";
  for (const character of characters(text)) {
    used += characterWidth(character);
    if (used > width) return `${kept}…`;
    if (used < width) kept += character;
  }
  return text;
}

export function padToWidth(text: string, width: number): string {
  return text + " ".repeat(Math.max(0, width - widthOf(text)));
}
