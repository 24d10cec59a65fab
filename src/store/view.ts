// The store as the rules see it: a source, under the changes of calls that have not been run yet.

import path from "node:path";
import { stringAt } from "../base/json/value.ts";
import { isInside } from "../base/paths.ts";
import { entityFolder, ID_FIELDS, idOfFile, placeOf, storeFile, type TrackedEntity } from "../forge/entities.ts";
import { folded, Listing } from "./listing.ts";
import { MISSING, type Stored, type StoreSource, storedFrom, UNKNOWN_SOURCE } from "./source.ts";

/** Parsed records take several times their size, so only this many are kept. */
const MOST_CACHED = 2000;

export class StoreView {
  #source: StoreSource;
  readonly #cached = new Map<string, Stored>();
  /** Records are held as bytes, which lie outside the heap that a large batch must fit in. */
  readonly #assumed = new Map<string, Buffer | Stored>();
  readonly #listings = new Map<string, Listing>();
  readonly #emptied = new Set<string>();

  constructor(source: StoreSource) {
    this.#source = source;
  }

  get isUnknown(): boolean {
    return this.#source === UNKNOWN_SOURCE;
  }

  read(file: string): Stored {
    const assumed = this.#assumed.get(file);
    if (assumed) return Buffer.isBuffer(assumed) ? storedFrom(assumed) : assumed;
    if (this.#emptied.has(path.dirname(file))) return MISSING;
    const stored = this.#cached.get(file) ?? this.#readExactly(file);
    if (this.#cached.size >= MOST_CACHED) this.#cached.clear();
    this.#cached.set(file, stored);
    return stored;
  }

  list(folder: string): Listing {
    let listing = this.#listings.get(folder);
    if (!listing) {
      listing = new Listing(this.#emptied.has(folder) ? [] : this.#source.list(folder));
      this.#listings.set(folder, listing);
    }
    return listing;
  }

  /** Whether a listing that has been read already shows the file. That spares reading the file. */
  isListed(file: string): boolean {
    return this.#listings.get(path.dirname(file))?.names.has(path.basename(file)) ?? false;
  }

  isEmpty(folder: string): boolean {
    const { names, isWhole } = this.list(folder);
    return isWhole && names.size === 0;
  }

  names(folder: string): string[] {
    return [...this.list(folder).names].sort();
  }

  ids(entity: TrackedEntity): string[] {
    return this.names(entityFolder(entity)).flatMap((name) => idOfFile(name) ?? []);
  }

  /** From now on the file reads as given. */
  assume(file: string, stored: Stored): void {
    if (!stored.record || !this.#cached.get(file)?.record) {
      const listing = this.list(path.dirname(file));
      const name = path.basename(file);
      if (stored.record || stored.state === "unreadable") listing.add(name);
      else listing.delete(name);
      this.#cached.delete(file);
    }
    this.#assumed.set(file, stored.record ? Buffer.from(JSON.stringify(stored.record)) : stored);
  }

  assumeEmptied(folder: string): void {
    for (const file of this.#assumed.keys()) if (isInside(file, folder)) this.#assumed.delete(file);
    this.#cached.clear();
    this.#listings.delete(folder);
    this.#emptied.add(folder);
  }

  /** From now on nothing is known, since something else may have changed any record. */
  forget(): void {
    for (const known of [this.#cached, this.#assumed, this.#listings, this.#emptied]) known.clear();
    this.#source = UNKNOWN_SOURCE;
  }

  /** A file system that folds names answers with another record's file. That counts as missing, as it does elsewhere. */
  #readExactly(file: string): Stored {
    const stored = this.#source.read(file);
    const place = placeOf(file);
    if (place?.id === undefined || stored.state === "missing" || stored.state === "unknown") return stored;
    const held = stringAt(stored.record, [ID_FIELDS[place.kind] ?? ""]) ?? "";
    if (held === place.id) return stored;
    const listing = this.list(path.dirname(file));
    const name = path.basename(file);
    if (listing.isWhole)
      return !listing.names.has(name) && listing.spellingsEverHeld(name).length > 0 ? MISSING : stored;
    return folded(held) === folded(place.id)
      ? { ...MISSING, twin: path.basename(storeFile(place.kind, held, "")) }
      : stored;
  }
}
