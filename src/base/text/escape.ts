// Keeps users' text from acting on a terminal or forging a line.

// Controls, line separators, and the invisible marks that reorder text.
// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the purpose
const CONTROLS = /[\u0000-\u001f\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff]/g;
const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const LONGEST_QUOTE = 120;

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** The escapes are JSON's, so compact JSON keeps its meaning. */
export function escapeControls(text: string): string {
  return text.replace(CONTROLS, (control) => SHORT_ESCAPES[control] ?? unicodeEscape(control));
}

export function hasControls(text: string): boolean {
  return text.search(CONTROLS) >= 0;
}

export function clip(text: string, length: number = LONGEST_QUOTE): string {
  return text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…` : text;
}

/** A value as a message shows it. */
export function quote(value: unknown): string {
  return typeof value === "string" ? JSON.stringify(clip(value)) : clip(JSON.stringify(value) ?? "nothing");
}

/** A name stands bare unless quotes are needed to see where it ends. */
export function showName(name: string): string {
  return /^[\w.:@/+-]+$/.test(name) ? clip(name) : quote(name);
}

/** Every line that the guard prints or logs goes through here. */
export function toLines(lines: readonly string[]): string {
  return lines.map((line) => `${escapeControls(line)}\n`).join("");
}
