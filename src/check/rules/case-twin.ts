// Finds a stored file whose name differs from a given one only by case or Unicode form.
import type { StoreView } from "../../store/view.ts";

const MOST_GUESSES = 27;

/** The name with its words in upper, lower and title case, in every mix of the first few. */
function likelySpellings(stem: string): Set<string> {
  let spellings = [""];
  for (const [piece] of stem.matchAll(/[a-zA-Z]+|[^a-zA-Z]+/g)) {
    const [upper, lower] = [piece.toUpperCase(), piece.toLowerCase()];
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

export function listedTwin(store: StoreView, folder: string, name: string): string | undefined {
  return store
    .list(folder)
    .spellingsOf(name)
    .find((other) => other !== name);
}

/** Exact for a folder small enough to list. A larger one is asked for the likely spellings instead. */
export function caseTwin(store: StoreView, folder: string, name: string): string | undefined {
  const listed = listedTwin(store, folder, name);
  if (listed || store.list(folder).isWhole) return listed;
  const guesses = [...likelySpellings(name.slice(0, -".json".length))].map((stem) => `${stem}.json`);
  const { twin = name } = store.read(`${folder}/${name}`);
  return [...guesses, twin].find((guess) => guess !== name && store.read(`${folder}/${guess}`).state === "found");
}
