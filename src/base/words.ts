// Reads the words of store-guard's own command lines.

import { Failure } from "./output.ts";
import { didYouMean, listed, nearMiss, quote } from "./text.ts";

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
