import { clip } from "./escape.ts";

/** Quotes a word so that sh, bash, zsh and fish all read it back unchanged. */
export function shellQuote(word: string): string {
  if (/^[\w@+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  // Inside single quotes fish takes a backslash before a backslash or a quote as an escape, so those go outside.
  return `'${word.replace(/'|\\(?=[\\']|$)/g, (special) => `'\\${special}'`)}'`;
}

export function shellLine(words: readonly string[]): string {
  return words.map(shellQuote).join(" ");
}

/** A command as it is shown and remembered, with long words cut short. */
export function commandText(words: readonly string[]): string {
  return clip(shellLine(words.slice(0, 50).map((word) => clip(word, 200))), 400);
}
