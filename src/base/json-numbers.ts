// JSON.parse rounds a number that a double cannot hold, as `node -p 'JSON.parse("1234567890123456789")'` shows, and
// Node 20 does not give its text. Whatever writes a parsed record back uses these functions, so that such a number keeps
// its digits.

import { type NumberText, numberTexts } from "./json-syntax.ts";

/**
 * Finds a number with an exponent or with more than 15 digits. No other number can be rounded, so a text without a
 * match need not be parsed again.
 */
const LONG_NUMBER = /[:,[]\s*-?\d(?:[\d.]{15}|[\d.]*[eE])/;

/**
 * Spells a number in one standard way, so that 1.50 and 15e-1 both give 0.15e1. The sign is left out, because parsing
 * never changes it.
 */
function plainSpelling(number: string): string {
  const [, whole = "", fraction = "", exponent = "0"] = /^-?(\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(number) ?? [];
  const digits = (whole + fraction).replace(/^0+/, "");
  if (digits === "") return "0";
  const lastSignificant = [...digits].findLastIndex((digit) => digit !== "0");
  return `0.${digits.slice(0, lastSignificant + 1)}e${Number(exponent) + digits.length - fraction.length}`;
}

/** What parsing a number and writing it back gives. For a number beyond a double's range, that is `null`. */
function writtenBack({ text }: NumberText): string {
  return JSON.stringify(JSON.parse(text));
}

function isRounded(number: NumberText): boolean {
  return plainSpelling(number.text) !== plainSpelling(writtenBack(number));
}

/** The first number of a JSON text that would have another value after being parsed and written back. */
export function roundedNumberIn(json: string): string | undefined {
  return LONG_NUMBER.test(json) ? numberTexts(json).find(isRounded)?.text : undefined;
}

/**
 * Identifies a number by its field and its rounded value. A number and its rounded copy thus have the same key, even if
 * the items of a list have moved.
 */
function keyOf(number: NumberText): string {
  return JSON.stringify([number.keys, writtenBack(number)]);
}

/** For each key that has a rounded number, all the numbers with that key, in their order. */
function roundedNumbersByKey(json: string): Map<string, NumberText[]> {
  const numbers = LONG_NUMBER.test(json) ? numberTexts(json) : [];
  const byKey = new Map<string, NumberText[]>(numbers.filter(isRounded).map((number) => [keyOf(number), []]));
  for (const number of numbers) byKey.get(keyOf(number))?.push(number);
  return byKey;
}

/**
 * Gives the rounded numbers of `json` the digits that they have in `sources`, the texts that its values were parsed
 * from. Where several sources have digits for one number, the first of them wins.
 */
export function withExactNumbers(json: string, sources: readonly (Buffer | undefined)[]): string {
  const exact = new Map(sources.toReversed().flatMap((source) => [...roundedNumbersByKey(source?.toString() ?? "")]));
  if (exact.size === 0) return json;
  let result = "";
  let copiedUpTo = 0;
  for (const number of numberTexts(json)) {
    const original = exact.get(keyOf(number))?.shift();
    if (!original) continue;
    result += json.slice(copiedUpTo, number.offset) + original.text;
    copiedUpTo = number.offset + number.text.length;
  }
  return result + json.slice(copiedUpTo);
}
