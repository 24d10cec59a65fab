// The store as the rules see it: what is on disk, under the changes of calls that have not been run yet.
import fs from "node:fs";
import path from "node:path";
import { type JsonObject, objectFrom } from "../base/json/value.ts";
import { errorCode, isInside, mayAccess, statOf } from "../base/paths.ts";
import { readText } from "../base/text/decode.ts";
import { entityFolder, idOfFile, type TrackedEntity } from "../forge/entities.ts";

export type Stored =
  { state: "found"; record: JsonObject } | { state: "missing" | "unreadable" | "unknown"; record?: undefined };

export const MISSING: Stored = { state: "missing" };
export const NOT_KNOWN: Stored = { state: "unknown" };

export function isMissingOrUnreadable({ state }: Stored): boolean {
  return state === "missing" || state === "unreadable";
}

export interface Listing {
  /** File names, grouped by their lower-case form. */
  names: Map<string, Set<string>>;
  /** False for a folder too large to list: then only the names that earlier calls added are here. */
  isWhole: boolean;
}

/** In bytes, about a thousand names. No call lists a larger folder, so that its cost does not grow with the store. */
const LARGEST_LISTED_FOLDER = 32 * 1024;

function readStored(file: string): Stored {
  try {
    const stats = fs.statSync(file, { throwIfNoEntry: false });
    if (!stats) return MISSING;
    const record = stats.isFile() ? objectFrom(readText(file)) : undefined;
    return record ? { state: "found", record } : { state: "unreadable" };
  } catch (error) {
    return errorCode(error) === "ENOTDIR" ? MISSING : { state: "unreadable" };
  }
}

function addName({ names }: Listing, name: string): void {
  const key = name.toLowerCase();
  names.set(key, (names.get(key) ?? new Set<string>()).add(name));
}

function readListing(folder: string, largest: number): Listing {
  const stats = statOf(folder);
  const listing: Listing = { names: new Map(), isWhole: (stats?.size ?? 0) <= largest };
  const isReadable = listing.isWhole && stats?.isDirectory() && mayAccess(folder, fs.constants.R_OK);
  for (const name of isReadable ? fs.readdirSync(folder) : []) addName(listing, name);
  return listing;
}

/** Files and folders are named relative to the store. */
export class StoreView {
  readonly #folder: string;
  readonly #largestListed: number;
  readonly #records = new Map<string, Stored>();
  readonly #listings = new Map<string, Listing>();
  readonly #emptied = new Set<string>();
  #isForgotten = false;

  constructor(folder: string, largestListed: number = LARGEST_LISTED_FOLDER) {
    this.#folder = folder;
    this.#largestListed = largestListed;
  }

  get isForgotten(): boolean {
    return this.#isForgotten;
  }

  read(file: string): Stored {
    const stored = this.peek(file);
    this.#records.set(file, stored);
    return stored;
  }

  /** As read, but without keeping the answer. */
  peek(file: string): Stored {
    const known = this.#records.get(file);
    if (known) return known;
    if (this.#isForgotten) return NOT_KNOWN;
    return this.#emptied.has(path.dirname(file)) ? MISSING : readStored(`${this.#folder}/${file}`);
  }

  list(folder: string): Listing {
    let listing = this.#listings.get(folder);
    if (!listing) {
      const isOnDisk = !this.#isForgotten && !this.#emptied.has(folder);
      listing = isOnDisk
        ? readListing(`${this.#folder}/${folder}`, this.#largestListed)
        : { names: new Map(), isWhole: true };
      this.#listings.set(folder, listing);
    }
    return listing;
  }

  names(folder: string): string[] {
    return [...this.list(folder).names.values()].flatMap((names) => [...names]).sort();
  }

  ids(entity: TrackedEntity): string[] {
    return this.names(entityFolder(entity)).flatMap((name) => idOfFile(name) ?? []);
  }

  /** From now on the file reads as given. */
  assume(file: string, stored: Stored): void {
    const [listing, name] = [this.list(path.dirname(file)), path.basename(file)];
    if (stored.state === "found") addName(listing, name);
    else listing.names.get(name.toLowerCase())?.delete(name);
    this.#records.set(file, stored);
  }

  assumeEmptied(folder: string): void {
    for (const file of this.#records.keys()) if (isInside(file, folder)) this.#records.delete(file);
    this.#listings.delete(folder);
    this.#emptied.add(folder);
  }

  /** From now on nothing is known, since something else may have changed any record. */
  forget(): void {
    this.#records.clear();
    this.#listings.clear();
    this.#isForgotten = true;
  }
}
