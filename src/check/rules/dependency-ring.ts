// Finds a task that waits for itself, directly or by way of others.

import { recordFile, staysInFolder } from "../../forge/entities.ts";
import { linkedIds } from "../../forge/links.ts";
import type { StoreView } from "../../store/view.ts";

/** A call follows this many tasks at most, so that its cost does not grow with the store. */
const MOST_FOLLOWED = 1000;

/** For a store that does not change: the tasks from which no ring can be reached. */
const ringFree = new WeakMap<StoreView, Set<string>>();

/** The ring through the task, from it and back to it. `isStored`: these are the dependencies that the store has. */
export function ringThrough(
  id: string,
  dependencies: readonly string[],
  store: StoreView,
  isStored: boolean,
): string[] | undefined {
  const free = (isStored && ringFree.get(store)) || new Set<string>();
  if (isStored) ringFree.set(store, free);
  const seen = new Set([id]);
  const route = [{ id, left: [...dependencies], isFree: true }];
  for (let top = route.at(-1); top && (isStored || seen.size <= MOST_FOLLOWED); top = route.at(-1)) {
    const next = top.left.pop();
    if (next === id) return [...route.map((step) => step.id), id];
    if (next === undefined) {
      route.pop();
      if (top.isFree) free.add(top.id);
      else Object.assign(route.at(-1) ?? {}, { isFree: false });
    } else if (seen.has(next)) top.isFree &&= free.has(next);
    else if (!free.has(next) && staysInFolder(next)) {
      seen.add(next);
      route.push({
        id: next,
        left: linkedIds(store.read(recordFile("task", next)).record, "dependencies"),
        isFree: true,
      });
    }
  }
  return undefined;
}
