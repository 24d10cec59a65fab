// Tells whether an entry was made on the branch that is checked out now.

import type { Project } from "../forge/project.ts";
import { type Head as CheckedOut, findCheckout, headOf } from "../git/checkout.ts";
import type { HistoryItem } from "../history/items.ts";

export type Head = CheckedOut | { type: "no-repository" };

export function currentHead({ store }: Project): Head {
  const checkout = findCheckout(store);
  return checkout ? headOf(checkout) : { type: "no-repository" };
}

/** An entry that does not say where it was made, as those of version 1.1 do not, counts as made here. */
export function wasMadeOn(head: Head, { branch }: HistoryItem): boolean {
  if (branch === undefined) return true;
  return branch === null ? head.type === "detached" : head.type === "branch" && head.name === branch;
}
