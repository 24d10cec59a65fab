// Helpers for sequences that may be too long for V8's heap, such as the changes of a large batch.

const ITEMS_PER_CHUNK = 256;

/**
 * A list that keeps its items as JSON in Buffers, which do not count towards the heap's limit. The items must therefore
 * be plain data, and a reader may get copies of them.
 */
export class Spool<Item> implements Iterable<Item> {
  length = 0;
  readonly #chunks: Buffer[] = [];
  #newest: Item[] = [];

  push(item: Item): void {
    this.length += 1;
    this.#newest.push(item);
    if (this.#newest.length < ITEMS_PER_CHUNK) return;
    this.#chunks.push(Buffer.from(JSON.stringify(this.#newest)));
    this.#newest = [];
  }

  *[Symbol.iterator](): Iterator<Item> {
    for (const chunk of this.#chunks) yield* JSON.parse(chunk.toString());
    yield* this.#newest;
  }
}

/** Like an array's map, but each item is converted only when it is asked for. */
export function* mapped<Item, Result>(items: Iterable<Item>, convert: (item: Item) => Result): Generator<Result> {
  for (const item of items) yield convert(item);
}
