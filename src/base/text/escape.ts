// Makes users' text safe to print, so that it cannot send escape codes to a terminal or forge a line of output.

// This matches control characters, line separators, and the invisible marks that reorder text.
// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the purpose
const CONTROLS = /[\u0000-\u001f\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff]/g;
const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const LONGEST_QUOTE = 120;
/** A cut can leave the first half of a surrogate pair, such as half an emoji. */
const HALF_CHARACTER_AT_END = /[\ud800-\udbff]$/;

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Replaces control characters with JSON's escapes, so that a line of compact JSON still parses to the same value. */
export function escapeControls(text: string): string {
  return text.replace(CONTROLS, (control) => SHORT_ESCAPES[control] ?? unicodeEscape(control));
}

export function hasControls(text: string): boolean {
  return text.search(CONTROLS) >= 0;
}

export function clip(text: string, length: number = LONGEST_QUOTE): string {
  return text.length > length ? `${text.slice(0, length).replace(HALF_CHARACTER_AT_END, "")}…` : text;
}

/** Shows a value in a message, as JSON that is cut short if it is long. */
export function quote(value: unknown): string {
  return typeof value === "string" ? JSON.stringify(clip(value)) : clip(JSON.stringify(value) ?? "nothing");
}

/** Shows a name in a message. It is quoted only if it has spaces or unusual characters. */
export function showName(name: string): string {
  return /^[\w.:@/+-]+$/.test(name) ? clip(name) : quote(name);
}

/**
 * Joins lines for output, and escapes the control characters in each. Every line that the guard prints or logs goes
 * through here.
 */
export function toLines(lines: readonly string[]): string {
  return lines.map((line) => `${escapeControls(line)}\n`).join("");
}
