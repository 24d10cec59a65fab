// Reads the words of a command line.

import { Failure } from "../failure.ts";
import { quote } from "./escape.ts";
import { didYouMean, nearMiss } from "./near-miss.ts";
import { listed } from "./phrases.ts";

/** yargs-parser's settings for taking each word as it is typed, so that 007 stays 007. */
export const LITERAL_WORDS = {
  "parse-numbers": false,
  "parse-positional-numbers": false,
  "camel-case-expansion": false,
  "dot-notation": false,
};

export function oneOf<Choice extends string>(
  what: string,
  word: string | undefined,
  choices: readonly Choice[],
): Choice {
  if (choices.includes(word as Choice)) return word as Choice;
  const problem = word === undefined ? `the ${what} is missing` : `unknown ${what} ${quote(word)}`;
  throw new Failure(`${problem}. It must be one of: ${listed(choices)}.${didYouMean(nearMiss(word ?? "", choices))}`);
}
