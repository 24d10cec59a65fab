// The names in one folder. They can also be looked up as on macOS, where T1.json and t1.json are the same file.

/** Returns the form in which macOS compares a name: in lower case, and with one Unicode spelling for each accent. */
export function folded(name: string): string {
  // The first call of normalize loads Unicode tables, which an ASCII name does not need.
  return (/[^ -~]/.test(name) ? name.normalize() : name).toLowerCase();
}

export class Listing {
  /**
   * It is false for a folder that is too large to list. The listing then has only the names that were given to `add`.
   */
  readonly isWhole: boolean;
  readonly #names: Set<string>;
  /** The names by their folded form, built when first needed. A deleted name stays in its group. */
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
    // The groups are built first, so that spellingsEverHeld still finds the name.
    this.#grouped();
    this.#names.delete(name);
  }

  /** Lists the names in the folder that differ from this one at most by case or Unicode form. */
  spellingsOf(name: string): string[] {
    return this.spellingsEverHeld(name).filter((spelling) => this.#names.has(spelling));
  }

  /** Like spellingsOf, but includes deleted names. A deletion may only be assumed, with the file still on the disk. */
  spellingsEverHeld(name: string): string[] {
    const key = folded(name);
    const isFirstLookup = this.#lookups === 0 && !this.#groups;
    this.#lookups += 1;
    // Most calls look up only one name, which is new. One search of the joined names is quicker than grouping them.
    if (isFirstLookup && !folded([...this.#names].join("/")).includes(key)) return [];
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
