// Collects what an allowed tool call will do to the store's files, so that it can become the session's entry.

import fs from "node:fs";
import path from "node:path";
import {
  filesMatching,
  isFolder,
  isInside,
  linkStatOf,
  readBytesIfFile,
  realPathOf,
  withContents,
} from "../../base/paths.ts";
import { placeOf } from "../../forge/entities.ts";
import type { Located } from "../../forge/locate.ts";
import type { Project } from "../../forge/project.ts";
import { type FileChange, isSameContent } from "../../store/file-change.ts";
import type { PlannedContent } from "./planned-files.ts";

export interface StoreChanges {
  changes: FileChange[];
  removesFolders?: boolean;
}

/** What an undo needs, beyond the content, to bring a removed file back as it was. */
function factsOfRemoved(place: string): Pick<FileChange, "mode" | "link"> {
  const stats = linkStatOf(place);
  if (stats?.isSymbolicLink()) return { link: fs.readlinkSync(place) };
  return { mode: stats && stats.mode & 0o7777 };
}

export class ForeseenChanges {
  /** The stores from which a git command may remove files that cannot be foreseen. */
  readonly storesAtRisk = new Set<string>();
  /** For each store, the net change to each of its files. */
  readonly #stores = new Map<string, { changes: Map<string, FileChange>; removesFolders?: boolean }>();

  /** `old` is what the file holds when the step is reached, and `result` what the step makes of it. */
  add({ project: { store }, file }: Located, old: PlannedContent, result: PlannedContent): void {
    if (result === "computed" || result === "unsure") return;
    const place = `${store}/${file}`;
    const foreseen = this.#stores.get(store) ?? { changes: new Map<string, FileChange>() };
    const earlier = foreseen.changes.get(file);
    const before = earlier ? earlier.before : readBytesIfFile(place);
    // An earlier program may change the file first, and an undo must not take that back as the session's edit.
    if (old === "unsure" && result !== "removed" && before) return;
    const change = result === "removed" ? { after: undefined, ...factsOfRemoved(place) } : { after: result };
    foreseen.changes.set(file, { file, before, ...change });
    this.#stores.set(store, foreseen);
  }

  /** A recursive `rm` of a path or pattern. Removing the store itself, or all that is in it, is a wipe and no edit. */
  addRemoval(project: Project, target: string): void {
    const store = realPathOf(project.store);
    const pattern = path.join(realPathOf(path.dirname(target)), path.basename(target));
    if (!isInside(pattern, store) || pattern === store || pattern === `${store}/*`) return;
    const removed = filesMatching(pattern);
    for (const place of removed.flatMap(withContents)) {
      const file = path.relative(store, place);
      if (placeOf(file)) this.add({ project, file }, "unsure", "removed");
    }
    const foreseen = this.#stores.get(project.store);
    if (foreseen && removed.some(isFolder)) foreseen.removesFolders = true;
  }

  /** The stores that will change. */
  *byStore(): Generator<[store: string, StoreChanges]> {
    for (const [store, { changes: all, removesFolders }] of this.#stores) {
      const changes = [...all.values()].filter(({ before, after }) => !isSameContent(before, after));
      // A call that may yet be declined must not create a store.
      if (changes.length > 0 && isFolder(store)) yield [store, { changes, removesFolders }];
    }
  }
}
