// Part of the rule `record-id`. It finds a twin: a stored file whose name differs from a given one only by case or
// Unicode form, such as T1.json and t1.json. On macOS the two names are one file.

import type { StoreView } from "../../store/view.ts";

/** Enough for every mix of upper, lower and title case in three words. */
const MOST_GUESSES = 27;

/** Spellings that a twin is likely to have. For `ab-1` they are `AB-1`, `ab-1` and `Ab-1`, in both Unicode forms. */
function likelySpellings(stem: string): Set<string> {
  let spellings = [""];
  for (const [piece] of stem.matchAll(/[a-zA-Z]+|[^a-zA-Z]+/g)) {
    const upper = piece.toUpperCase();
    const lower = piece.toLowerCase();
    const cases = [...new Set([upper, lower, upper.slice(0, 1) + lower.slice(1)])];
    const ends = spellings.length * cases.length > MOST_GUESSES ? [piece] : cases;
    spellings = spellings.flatMap((start) => ends.map((end) => start + end));
  }
  return new Set(
    [stem.toUpperCase(), stem.toLowerCase(), ...spellings].flatMap((one) => [
      one.normalize("NFC"),
      one.normalize("NFD"),
    ]),
  );
}

/** Looks for a twin only in the folder's listing. */
export function listedTwin(store: StoreView, folder: string, name: string): string | undefined {
  return store
    .list(folder)
    .spellingsOf(name)
    .find((other) => other !== name);
}

/** Finds any twin in a folder that is small enough to list. In a larger folder it tries only the likely spellings. */
export function caseTwin(store: StoreView, folder: string, name: string): string | undefined {
  const listed = listedTwin(store, folder, name);
  if (listed || store.list(folder).isWhole) return listed;
  const guesses = [...likelySpellings(name.slice(0, -".json".length))].map((stem) => `${stem}.json`);
  // A file system that ignores case may itself have answered this name with a twin.
  const { twin = name } = store.read(`${folder}/${name}`);
  return [...guesses, twin].find((guess) => guess !== name && store.read(`${folder}/${guess}`).state === "found");
}
