import distance from "leven";
import { quote } from "./escape.ts";

const LONGEST_WORD = 64;

function letters(word: string): string {
  return word.toLowerCase().replace(/[\s_\u2013\u2014-]/g, "");
}

function sorted(word: string): string {
  return [...word].sort().join("");
}

/** How far a given spelling is from a known one: Infinity where it is no near miss. */
function gap(given: string, known: string): number {
  if (given === known) return 0;
  // "unapproved" is two letters from "approved", and means the opposite.
  if (given.length < 3 || ["un", "in", "no"].some((prefix) => given === prefix + known)) return Infinity;
  const edits = distance(given, known, { maxDistance: 3 });
  const swapped = edits === 2 && sorted(given) === sorted(known);
  if (swapped || edits <= (known.length >= 8 ? 2 : 1)) return edits;
  return known.startsWith(given) ? 3 : Infinity;
}

/** The candidate that a word nearly spells, if one stands out. */
export function nearMiss(word: string, candidates: readonly string[]): string | undefined {
  if (word.length > LONGEST_WORD) return undefined;
  const given = letters(word);
  const gaps = candidates.map((candidate) => gap(given, letters(candidate)));
  const least = gaps.reduce((a, b) => Math.min(a, b), Infinity);
  const nearest = candidates.filter((_, index) => gaps[index] === least);
  return least < Infinity && nearest.length === 1 ? nearest[0] : undefined;
}

/** All the words if they fit on a line or two, and else the few that are nearest to the given one. */
export function listedOrNearest(words: readonly string[], given: unknown, whereAllAre: string): string {
  const all = words.join(", ");
  if (all.length <= 200) return all;
  const [word, gapOf] = [letters(String(given).slice(0, LONGEST_WORD)), new Map<string, number>()];
  for (const other of words) gapOf.set(other, distance(word, letters(other)) - other.length / 2);
  const nearest = words.toSorted((a, b) => (gapOf.get(a) ?? 0) - (gapOf.get(b) ?? 0)).slice(0, 5);
  return `${nearest.join(", ")} and ${words.length - nearest.length} more (see ${whereAllAre})`;
}

/** A sentence to append to a reason. */
export function didYouMean(suggestion: string | undefined): string {
  return suggestion === undefined ? "" : ` Did you mean ${quote(suggestion)}?`;
}
