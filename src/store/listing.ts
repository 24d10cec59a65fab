// The names in one folder, which can be looked up as a file system that ignores case would.

/** A name as macOS compares it. */
export function folded(name: string): string {
  // The first normalize loads Unicode tables, which a plain name does not need.
  return (/[^ -~]/.test(name) ? name.normalize() : name).toLowerCase();
}

export class Listing {
  /** False for a folder too large to list: then only the names that earlier calls added are here. */
  readonly isWhole: boolean;
  readonly #names: Set<string>;
  /** By their folded form. A name that has been deleted stays here. */
  #groups: Map<string, Set<string>> | undefined;
  #lookups = 0;

  constructor(names: readonly string[] | undefined) {
    this.isWhole = names !== undefined;
    this.#names = new Set(names);
  }

  get names(): ReadonlySet<string> {
    return this.#names;
  }

  add(name: string): void {
    this.#names.add(name);
    this.#group(name);
  }

  delete(name: string): void {
    this.#grouped();
    this.#names.delete(name);
  }

  /** The names that fold to the same as this one, itself included. */
  spellingsOf(name: string): string[] {
    return this.spellingsEverHeld(name).filter((spelling) => this.#names.has(spelling));
  }

  /** As `spellingsOf`, with the deleted names too: their files may still be on the disk. */
  spellingsEverHeld(name: string): string[] {
    const key = folded(name);
    // A single call mostly asks once, about a new name. One search then spares grouping every name.
    if (this.#lookups++ === 0 && !this.#groups && !folded([...this.#names].join("/")).includes(key)) return [];
    return [...(this.#grouped().get(key) ?? [])];
  }

  #grouped(): Map<string, Set<string>> {
    if (!this.#groups) {
      this.#groups = new Map();
      for (const name of this.#names) this.#group(name);
    }
    return this.#groups;
  }

  #group(name: string): void {
    const groups = this.#grouped();
    const key = folded(name);
    groups.set(key, (groups.get(key) ?? new Set<string>()).add(name));
  }
}
