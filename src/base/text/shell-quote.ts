// Writes commands that a user can paste into a shell.

import { clip } from "./escape.ts";

/** A word that needs no quotes. It may not start with = or %, which zsh or fish would expand. */
const PLAIN_WORD = /^[\w@+:,./-][\w@%+=:,./-]*$/;

/** Quotes a word so that sh, bash, zsh and fish all read it back unchanged. */
export function shellQuote(word: string): string {
  if (PLAIN_WORD.test(word)) return word;
  // A single quote has to be escaped outside the quotes. So has a backslash that stands before a quote or another
  // backslash, because fish would read that pair as an escape even inside single quotes.
  return `'${word.replace(/'|\\(?=[\\']|$)/g, (special) => `'\\${special}'`)}'`;
}

export function shellLine(words: readonly string[]): string {
  return words.map(shellQuote).join(" ");
}

const MOST_WORDS = 50;
const LONGEST_WORD = 200;
const LONGEST_COMMAND = 400;

/** Shortens a command for the history and for messages. The result is for reading, and may not be fit to run. */
export function commandText(words: readonly string[]): string {
  const shortWords = words.slice(0, MOST_WORDS).map((word) => clip(word, LONGEST_WORD));
  return clip(shellLine(shortWords), LONGEST_COMMAND);
}
