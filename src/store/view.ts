// The store as the rules see it. The calls of a batch or of a shell command are all judged before any of them runs,
// so the view can assume what earlier calls will write, and lays that over what its source holds.

import path from "node:path";
import { stringAt } from "../base/json.ts";
import { isInside } from "../base/paths.ts";
import { type EntityWithStatus, entityFolder, ID_FIELDS, idOfFile, placeOf, storeFile } from "../forge/entities.ts";
import { folded, Listing } from "./listing.ts";
import { MISSING, type Stored, type StoreSource, storedFrom, UNKNOWN_SOURCE } from "./source.ts";

/** Parsed records take several times their size, so only this many are kept. */
const MOST_CACHED = 2000;

export class StoreView {
  #source: StoreSource;
  readonly #cached = new Map<string, Stored>();
  /**
   * What earlier calls will leave at each path. Records are held in Buffers, which do not count towards the heap's
   * limit, so that a large batch fits in memory.
   */
  readonly #assumed = new Map<string, Buffer | Stored>();
  readonly #listings = new Map<string, Listing>();
  /** The folders that an earlier call will have emptied, as `purge-events` does. */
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

  /**
   * Whether the file is in a listing that has been read already. If so, a caller knows that it exists without reading
   * it.
   */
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

  ids(entity: EntityWithStatus): string[] {
    return this.names(entityFolder(entity)).flatMap((name) => idOfFile(name) ?? []);
  }

  /** Makes the view answer with `stored` for this file. Nothing is written. */
  assume(file: string, stored: Stored): void {
    // Replacing a record does not change the folder's names, so the folder need not be listed for that.
    const replacesRecord = stored.record && this.#cached.get(file)?.record;
    if (!replacesRecord) {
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

  /** Makes every file read as unknown. It is for use after a command that may have changed any record. */
  forget(): void {
    for (const known of [this.#cached, this.#assumed, this.#listings, this.#emptied]) known.clear();
    this.#source = UNKNOWN_SOURCE;
  }

  /**
   * Reads the file that has exactly this name. Asked for t1.json, a disk that ignores case answers with T1.json. That
   * counts as missing here, so that a call gets the same verdict on macOS as on Linux.
   */
  #readExactly(file: string): Stored {
    const stored = this.#source.read(file);
    const place = placeOf(file);
    if (place?.id === undefined || stored.state === "missing" || stored.state === "unknown") return stored;
    const idInRecord = stringAt(stored.record, [ID_FIELDS[place.kind] ?? ""]) ?? "";
    if (idInRecord === place.id) return stored;

    // Either the record has a wrong id, or the disk has answered with another file.
    const listing = this.list(path.dirname(file));
    const name = path.basename(file);
    if (listing.isWhole) {
      const isOtherFile = !listing.names.has(name) && listing.spellingsEverHeld(name).length > 0;
      return isOtherFile ? MISSING : stored;
    }
    // The folder is too large to list, so the record's id is the only sign of the file's real name.
    if (folded(idInRecord) !== folded(place.id)) return stored;
    return { ...MISSING, twin: path.basename(storeFile(place.kind, idInRecord, "")) };
  }
}
