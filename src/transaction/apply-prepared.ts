// Applies changes that take long to work out. They are worked out without the lock, so that other writers need not
// wait, and the lock is held only to confirm that they still hold and to write them.

import { Failure } from "../base/output.ts";
import { readBytesIfFile } from "../base/paths.ts";
import type { ProjectView } from "../check/project-view.ts";
import { commitOf, findCheckout } from "../git/checkout.ts";
import { newestEntryNumber } from "../history/append.ts";
import { historyOf, readEntries } from "../history/read.ts";
import { isSameContent } from "../store/file-change.ts";
import { applyFileChanges, type ChangePlan } from "./apply-changes.ts";
import type { Work } from "./transaction.ts";
import { journalIn } from "./unfinished.ts";

const MOST_TRIES = 3;

/** A plan, with the history's newest entry and HEAD's commit as they were just before the plan was worked out. */
export interface Prepared<Plan> {
  plan: Plan;
  newestEntry: number;
  commit: string | undefined;
}

function currentCommit(store: string): string | undefined {
  const checkout = findCheckout(store);
  return checkout && commitOf(checkout);
}

/**
 * Call this before planning without the lock, except in a dry run. The files of a killed recovery look recovered until
 * the next writer rolls them back, so a plan made from them would find nothing to do.
 */
export function cleanUpBeforePlanning(view: ProjectView, work: Omit<Work, "kind">): void {
  if (journalIn(view.project.store)) applyFileChanges(view, work, () => ({ isRefused: true, changes: [] }));
}

export function prepare<Plan>(store: string, makePlan: () => Plan): Prepared<Plan> {
  const newestEntry = newestEntryNumber(store);
  const commit = currentCommit(store);
  return { plan: makePlan(), newestEntry, commit };
}

/**
 * Whether the plan can still be applied. It cannot if a new entry has touched one of its files or settled lost work, if
 * one of its files has changed, or if HEAD has moved.
 */
function stillHolds(view: ProjectView, { plan, newestEntry, commit }: Prepared<ChangePlan>): boolean {
  const { store } = view.project;
  const files = new Set(plan.changes.map(({ file }) => file));
  for (const { entry, changes, settled } of readEntries({ ...historyOf(view), wants: (file) => files.has(file) })) {
    if (entry <= newestEntry) break;
    if (changes.length > 0 || settled) return false;
  }
  const isAsPlanned = plan.changes.every(({ file, before }) =>
    isSameContent(readBytesIfFile(`${store}/${file}`), before),
  );
  return isAsPlanned && commit === currentCommit(store);
}

/**
 * Applies the `first` plan. If the store has changed under it, `makePlan` is called for a new one, and may throw to
 * give up. A plan that is refused is returned with no entry, and the lock is not taken for it.
 */
export function applyPrepared<Plan extends ChangePlan>(
  view: ProjectView,
  work: Omit<Work, "kind">,
  first: Prepared<Plan>,
  makePlan: () => Plan,
): { plan: Plan; entry?: number } {
  let prepared = first;
  for (let tries = 1; !prepared.plan.isRefused; tries += 1) {
    const applied = applyFileChanges(view, work, (_, hasRolledBack) => ({
      ...prepared.plan,
      isRefused: hasRolledBack || !stillHolds(view, prepared),
    }));
    if (!applied.plan.isRefused) return applied;
    if (tries === MOST_TRIES)
      throw new Failure("other writers keep changing the same records, so nothing was changed. Run this again.");
    prepared = prepare(view.project.store, makePlan);
  }
  return { plan: prepared.plan };
}
