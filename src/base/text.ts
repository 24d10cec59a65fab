// The pieces from which messages are made: users' text made safe to print, small phrases of English, commands that can
// be pasted into a shell, the word that a misspelt one was probably meant to be, and lines that fit a terminal. Users'
// text must never send escape codes to a terminal or forge a line of output.

import editDistance from "leven";
import { unicodeWidth } from "./unicode-width.ts";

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

/** JSON that is safe to print on a terminal. */
export function jsonText(value: unknown): string {
  return escapeControls(JSON.stringify(value));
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

/** Gives "1 task" or "2 tasks". */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function withArticle(noun: string): string {
  return `${/^[aeiou]/.test(noun) ? "an" : "a"} ${noun}`;
}

/** Joins the first few items and counts the rest. */
export function listed(items: readonly string[], most: number = 60): string {
  const rest = items.length > most ? ` and ${items.length - most} more` : "";
  return items.slice(0, most).join(", ") + rest;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Ends a text with a full stop if it needs one, so that another sentence can follow it. */
export function withFullStop(text: string): string {
  return /[.?!]$/.test(text) ? text : `${text}.`;
}

/** Joins items as "a, b and c". */
export function inSentence(items: readonly string[]): string {
  return items.length > 1 ? `${items.slice(0, -1).join(", ")} and ${items.at(-1)}` : items.join("");
}

/** A word that needs no quotes. It may not start with = or %, which zsh or fish would expand. */
const PLAIN_WORD = /^[\w@+:,./-][\w@%+=:,./-]*$/;

/** Quotes a word so that sh, bash, zsh and fish all read it back unchanged. */
export function shellQuote(word: string): string {
  if (PLAIN_WORD.test(word)) return word;
  // Every write quotes its payload for the history, and most need not pay for compiling the pattern below.
  if (!word.includes("'") && !word.includes("\\")) return `'${word}'`;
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

const LONGEST_COMPARED = 64;
const SHORTEST_WORD = 3;
/** A known word of this many letters may have two typos. A shorter one may have only one. */
const LONG_WORD = 8;
/** The start of a word, such as "impl", is a near miss too, but a worse one than any typo. */
const ABBREVIATION_DISTANCE = 3;
const NEGATING_PREFIXES = ["un", "in", "no"];

/** Drops case, spaces, underscores and dashes, so that "In_Progress" and "in-progress" are the same word. */
function normalized(word: string): string {
  return word.toLowerCase().replace(/[\s_\u2013\u2014-]/g, "");
}

function sortedLetters(word: string): string {
  return [...word].sort().join("");
}

/** Measures how far a given spelling is from a known one. Returns Infinity if it is no near miss. */
function missDistance(given: string, known: string): number {
  if (given === known) return 0;
  if (given.length < SHORTEST_WORD) return Infinity;
  // "unapproved" is two letters from "approved", and means the opposite.
  if (NEGATING_PREFIXES.some((prefix) => given === prefix + known)) return Infinity;
  const edits = editDistance(given, known, { maxDistance: 3 });
  const hasSwappedLetters = edits === 2 && sortedLetters(given) === sortedLetters(known);
  const mostTypos = known.length >= LONG_WORD ? 2 : 1;
  if (hasSwappedLetters || edits <= mostTypos) return edits;
  return known.startsWith(given) ? ABBREVIATION_DISTANCE : Infinity;
}

/** Returns the candidate that a word nearly spells, or undefined if none is near or several are equally near. */
export function nearMiss(word: string, candidates: readonly string[]): string | undefined {
  if (word.length > LONGEST_COMPARED) return undefined;
  const given = normalized(word);
  const distances = candidates.map((candidate) => missDistance(given, normalized(candidate)));
  const least = distances.reduce((a, b) => Math.min(a, b), Infinity);
  const nearest = candidates.filter((_, index) => distances[index] === least);
  return least < Infinity && nearest.length === 1 ? nearest[0] : undefined;
}

const LONGEST_FULL_LIST = 200;
const NEAREST_SHOWN = 5;

/**
 * Lists the words for a message. If the list would be long, it shows the few that are nearest to `given`,
 * and sends the reader to `whereAllAre` for the rest.
 */
export function listedOrNearest(words: readonly string[], given: unknown, whereAllAre: string): string {
  const all = words.join(", ");
  if (all.length <= LONGEST_FULL_LIST) return all;
  const givenWord = normalized(String(given).slice(0, LONGEST_COMPARED));
  // A long word is many edits from anything, so part of its length is taken off. Otherwise short words would
  // always win.
  const scored = words.map((word) => ({ word, score: editDistance(givenWord, normalized(word)) - word.length / 2 }));
  scored.sort((a, b) => a.score - b.score);
  const nearest = scored.slice(0, NEAREST_SHOWN).map(({ word }) => word);
  return `${nearest.join(", ")} and ${words.length - nearest.length} more (see ${whereAllAre})`;
}

/** A sentence to append to a message, with a space before it. It is empty if there is no suggestion. */
export function didYouMean(suggestion: string | undefined): string {
  return suggestion === undefined ? "" : ` Did you mean ${quote(suggestion)}?`;
}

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
