// Tells whether an entry was made on the branch that is checked out now.

import type { Project } from "../forge/project.ts";
import { branchOf, findCheckout } from "../git/checkout.ts";
import type { TimelineItem } from "../history/timeline.ts";

export type Head = { type: "branch"; name: string } | { type: "detached" } | { type: "no-repository" };

export function currentHead({ store }: Project): Head {
  const checkout = findCheckout(store);
  if (!checkout) return { type: "no-repository" };
  const name = branchOf(checkout);
  return name === null ? { type: "detached" } : { type: "branch", name };
}

/** An entry that does not say where it was made, as those of version 1.1 do not, counts as made here. */
export function wasMadeOn(head: Head, { branch }: TimelineItem): boolean {
  if (branch === undefined) return true;
  if (branch === null) return head.type === "detached";
  return head.type === "branch" && head.name === branch;
}
