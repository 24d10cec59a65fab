// Reads words that a user typed, and finds the known word that a misspelt one was probably meant to be.

import editDistance from "leven";
import { Failure } from "../output.ts";
import { listed, quote } from "./message.ts";

const LONGEST_WORD = 64;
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
  if (word.length > LONGEST_WORD) return undefined;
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
  const givenWord = normalized(String(given).slice(0, LONGEST_WORD));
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

/** yargs-parser's settings for taking each word as it is typed, so that 007 stays 007. */
export const LITERAL_WORDS = {
  "parse-numbers": false,
  "parse-positional-numbers": false,
  "camel-case-expansion": false,
  "dot-notation": false,
};

/** Returns the word if it is one of the choices, and otherwise throws a Failure. `what` names it, such as "entity". */
export function oneOf<Choice extends string>(
  what: string,
  word: string | undefined,
  choices: readonly Choice[],
): Choice {
  if (choices.includes(word as Choice)) return word as Choice;
  const problem = word === undefined ? `the ${what} is missing` : `unknown ${what} ${quote(word)}`;
  throw new Failure(`${problem}. It must be one of: ${listed(choices)}.${didYouMean(nearMiss(word ?? "", choices))}`);
}
