// One git version of the store, as a source for the rules.

import type { Judgement } from "../../check/judge.ts";
import type { ProjectView } from "../../check/project-view.ts";
import { placeOf, recordFile, staysInFolder } from "../../forge/entities.ts";
import { linkedIds } from "../../forge/links.ts";
import type { Stored } from "../../store/source.ts";
import { NOT_KNOWN, storedFrom } from "../../store/source.ts";
import { StoreView } from "../../store/view.ts";
import type { GitObjects, TreeEntry } from "./git-objects.ts";

/** The rules read at once and git answers later. So they run again, until all that they asked for has been fetched. */
export class GitStore {
  readonly top: TreeEntry | undefined;
  readonly #objects: GitObjects;
  readonly #view: ProjectView;
  readonly #files = new Map<string, Stored>();
  readonly #folders = new Map<string, string[]>();
  readonly #wanted = { files: new Set<string>(), folders: new Set<string>() };
  #store: StoreView;

  constructor(objects: GitObjects, top: TreeEntry | undefined, view: ProjectView) {
    [this.#objects, this.top, this.#view] = [objects, top, view];
    this.#store = this.#freshStore();
  }

  bytes(file: string): Promise<Buffer | undefined> {
    return this.#objects.fileAt(this.top, file);
  }

  async judge(rules: (view: ProjectView) => Judgement): Promise<Judgement> {
    const { files, folders } = this.#wanted;
    for (;;) {
      const judgement = rules(this.#view.over(this.#store));
      if (files.size + folders.size === 0) return judgement;
      for (const folder of folders)
        this.#folders.set(folder, [
          ...(await this.#objects.tree(await this.#objects.entryAt(this.top, folder))).keys(),
        ]);
      // A Set's loop also visits what is added to it, so a task's whole chain of dependencies comes in one round.
      for (const file of files) await this.#fetch(file);
      files.clear();
      folders.clear();
      this.#store = this.#freshStore();
    }
  }

  async #fetch(file: string): Promise<void> {
    const entry = await this.#objects.entryAt(this.top, file);
    const stored = entry && entry.type !== "file" ? NOT_KNOWN : storedFrom(await this.bytes(file));
    this.#files.set(file, stored);
    const dependencies =
      placeOf(file)?.kind === "task" ? linkedIds(stored.record, "dependencies").filter(staysInFolder) : [];
    for (const next of dependencies.map((id) => recordFile("task", id)))
      if (!this.#files.has(next)) this.#wanted.files.add(next);
  }

  #freshStore(): StoreView {
    const { files, folders } = this.#wanted;
    return new StoreView({
      read: (file) => this.#files.get(file) ?? (files.add(file) && NOT_KNOWN),
      list: (folder) => this.#folders.get(folder) ?? (folders.add(folder) && []),
    });
  }
}
