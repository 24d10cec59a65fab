// A list of plain data that is held outside V8's heap, so that its length is not bound by the heap's limit.

const ITEMS_A_CHUNK = 256;

export class Spool<Item> implements Iterable<Item> {
  length = 0;
  readonly #chunks: Buffer[] = [];
  #newest: Item[] = [];

  push(item: Item): void {
    this.length += 1;
    if (this.#newest.push(item) < ITEMS_A_CHUNK) return;
    this.#chunks.push(Buffer.from(JSON.stringify(this.#newest)));
    this.#newest = [];
  }

  *[Symbol.iterator](): Iterator<Item> {
    for (const chunk of this.#chunks) yield* JSON.parse(chunk.toString());
    yield* this.#newest;
  }
}

/** As Array's map, one item at a time. */
export function* mapped<Item, Result>(items: Iterable<Item>, convert: (item: Item) => Result): Generator<Result> {
  for (const item of items) yield convert(item);
}
