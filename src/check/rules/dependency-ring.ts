// Part of the rule `reference`. It finds a ring: a task that depends on itself, directly or through other tasks.

import { recordFile, staysInFolder } from "../../forge/entities.ts";
import { linkedIds } from "../../forge/links.ts";
import type { StoreView } from "../../store/view.ts";

/** A call follows this many tasks at most, so that its cost does not grow with the store. */
const MOST_FOLLOWED = 1000;

/** For each view that is being scanned, the tasks from which no ring can be reached. They need no second search. */
const ringFreeOfStores = new WeakMap<StoreView, Set<string>>();

/** A task on the route that the search is following. */
interface Visit {
  id: string;
  /** Its dependencies that have yet to be followed. */
  pending: string[];
  /** None of the dependencies followed so far leads to a ring. */
  isRingFree: boolean;
}

function ringFreeTasks(store: StoreView): Set<string> {
  const tasks = ringFreeOfStores.get(store) ?? new Set<string>();
  ringFreeOfStores.set(store, tasks);
  return tasks;
}

/**
 * Searches depth first for a ring through the task, and returns it as, for example, `["T1", "T2", "T1"]`.
 *
 * `isStored` means that `dependencies` are the stored ones, as in a scan. The search then has no limit, and what it
 * learns is kept for the store's other tasks.
 */
export function ringThrough(
  id: string,
  dependencies: readonly string[],
  store: StoreView,
  { isStored }: { isStored: boolean },
): string[] | undefined {
  const ringFree = isStored ? ringFreeTasks(store) : new Set<string>();
  const seen = new Set([id]);
  const route: Visit[] = [{ id, pending: [...dependencies], isRingFree: true }];
  for (let current = route.at(-1); current; current = route.at(-1)) {
    if (!isStored && seen.size > MOST_FOLLOWED) break;
    const next = current.pending.pop();
    if (next === id) return [...route.map((visit) => visit.id), id];
    if (next === undefined) {
      route.pop();
      const dependent = route.at(-1);
      if (current.isRingFree) ringFree.add(current.id);
      else if (dependent) dependent.isRingFree = false;
    } else if (seen.has(next)) {
      // A task that was seen and is not ring-free is on, or leads to, a ring of other tasks.
      current.isRingFree &&= ringFree.has(next);
    } else if (!ringFree.has(next) && staysInFolder(next)) {
      seen.add(next);
      const { record } = store.read(recordFile("task", next));
      route.push({ id: next, pending: linkedIds(record, "dependencies"), isRingFree: true });
    }
  }
  return undefined;
}
