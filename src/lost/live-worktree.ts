// Reads the uncommitted work of another worktree that still exists, for `recover --worktree`.

import fs from "node:fs";
import path from "node:path";
import { isFolder } from "../base/paths.ts";
import { placeOf } from "../forge/entities.ts";
import { blobId } from "../git/tree.ts";
import type { ChangesByFile } from "./recorded.ts";
import { readPresent, timeOfLastChange } from "./store-files.ts";
import { openStoreRepository } from "./store-repository.ts";

/**
 * Gives one change for each file that differs from that worktree's HEAD, as if an entry had made it. The worktree's
 * history is not used, so hand edits that have no entry are included. `store` is that worktree's store.
 */
export function uncommittedChanges(store: string, wants: (file: string) => boolean): ChangesByFile {
  const changes: ChangesByFile = new Map();
  const repository = openStoreRepository(store);
  if (!repository) return changes;
  const { head, commit, branch } = repository;
  const onDisk = isFolder(store) ? (fs.readdirSync(store, { recursive: true }) as string[]) : [];
  const conflictedOrSparse = repository.conflictedOrSparseFiles();
  const files = [...new Set([...head.entries.keys(), ...onDisk])].filter((file) => {
    if (!placeOf(file) || !wants(file) || conflictedOrSparse.has(file)) return false;
    const content = readPresent(store, file);
    const id = head.entries.get(file)?.id;
    // A missing file is a deletion only if its folder is still there. After `rm -r` of the folder, it was wiped, and a
    // wipe must not be repeated here.
    if (!content) return id !== undefined && isFolder(path.dirname(`${store}/${file}`));
    return id === undefined || id !== blobId(content, id);
  });
  head.fetch(files);
  for (const file of files) {
    const occasion = { time: Math.floor(timeOfLastChange(store, file)), commit, branch };
    changes.set(file, [{ occasion, change: { file, before: head.read(file), after: readPresent(store, file) } }]);
  }
  return changes;
}
