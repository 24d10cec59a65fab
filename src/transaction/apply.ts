// Makes a list of changes as one transaction, for the commands that write without the real tool, such as `undo`.
//
// `applyFileChanges` works out the changes under the lock. Changes that take long to work out go through `prepare` and
// `applyPrepared` instead. The lock is then held only to confirm that they still hold and to write them.

import fs from "node:fs";
import path from "node:path";
import { Failure, printWarnings } from "../base/output.ts";
import { linkStatOf, makeSharedFolder, readBytesIfFile, shareLikeParent } from "../base/paths.ts";
import { messageOf } from "../base/text.ts";
import type { ProjectView } from "../check/project-view.ts";
import { gitPositionOf } from "../git/reflog.ts";
import { newestEntryNumber } from "../history/append.ts";
import { historyOf, readEntries } from "../history/read.ts";
import { type FileChange, isSameContent } from "../store/source.ts";
import { hasJournal } from "../store/work-folder.ts";
import type { Journal } from "./journal.ts";
import { beginTransaction, isUndoOrRecovery, type Plan, type Work } from "./transaction.ts";

export interface ChangePlan extends Plan {
  /** In each, `before` is what the file holds now, and `after` is what it is to hold. */
  changes: FileChange[];
  /** Folders to remove afterwards if they are empty, outermost first. */
  emptiedFolders?: readonly string[];
}

const OWNER_MAY_WRITE = 0o200;
const GROUP_AND_OTHERS_MAY_WRITE = 0o022;

/**
 * The mode for a deleted file that is created again, perhaps by another user. The group, and likewise all others, may
 * write it if they may read it and may write to its folder. A read-only file stays read-only.
 */
function sharedMode(mode: number, folderMode: number): number {
  if (!(mode & OWNER_MAY_WRITE)) return mode;
  // Shifting by one turns each permission to read into the matching permission to write.
  return mode | (folderMode & (mode >> 1) & GROUP_AND_OTHERS_MAY_WRITE);
}

/**
 * A deleted symlink is made again only if its target still has the wanted content. Otherwise a plain file takes its
 * place, since writing the content through the link could change a file outside the store.
 */
function targetHolds(file: string, link: string, content: Buffer): boolean {
  const target = path.resolve(path.dirname(file), link);
  return (readBytesIfFile(target) ?? Buffer.alloc(0)).equals(content);
}

/** The calls of node:fs here are intercepted, and so journalled. Only symlinkSync is not. */
function applyChange(store: string, journal: Journal, { file: name, before, after, mode, link }: FileChange): void {
  const file = path.resolve(store, name);
  // An editor or git takes no lock, and may have written since the change was worked out.
  if (!isSameContent(readBytesIfFile(file), before))
    throw new Error(`${name} was changed meanwhile by another program. Run this again.`);
  if (!after) {
    fs.unlinkSync(file);
    return;
  }
  makeSharedFolder(path.dirname(file));
  if (!before && link !== undefined && targetHolds(file, link, after)) {
    journal.willWrite(file);
    fs.symlinkSync(link, file);
    return;
  }
  fs.writeFileSync(file, after);
  if (before) return;
  const fileMode = mode ?? fs.statSync(file).mode;
  shareLikeParent(file, (folderMode) => sharedMode(fileMode, folderMode));
}

function removeIfEmpty(folder: string): void {
  if (linkStatOf(folder)?.isDirectory() && fs.readdirSync(folder).length === 0) fs.rmdirSync(folder);
}

/**
 * Calls `judge` under the lock for the plan, and makes either all of its changes or none. Warnings are added to the
 * view's notices.
 */
export function applyFileChanges<Judged extends ChangePlan>(
  view: ProjectView,
  work: Omit<Work, "kind">,
  judge: (view: ProjectView, hasRolledBack: boolean) => Judged,
): { plan: Judged; entry?: number } {
  const { store } = view.project;
  const { plan, transaction } = beginTransaction(view, { ...work, kind: "batch" }, judge);
  const { journal, warnings } = transaction;
  try {
    if (journal) {
      for (const change of plan.changes) applyChange(store, journal, change);
      for (const name of plan.emptiedFolders?.toReversed() ?? []) removeIfEmpty(path.resolve(store, name));
      journal.noteResults();
      transaction.record(plan);
      // Without an entry, what the undo or recovery overwrote would be gone for good. The last warning says what failed.
      if (isUndoOrRecovery(plan) && !transaction.entry) throw new Error(warnings.pop());
    }
  } catch (error) {
    transaction.rollBack();
    printWarnings(warnings);
    throw new Failure(`the ${work.name} failed, and nothing was changed: ${messageOf(error)}`);
  }
  transaction.commit(plan);
  for (const warning of warnings) view.notices.add(warning);
  return { plan, entry: transaction.entry };
}

const MOST_TRIES = 3;

/** A plan, with the history's newest entry and HEAD's commit as they were just before the plan was worked out. */
export interface Prepared<Plan> {
  plan: Plan;
  newestEntry: number;
  commit: string | undefined;
}

/**
 * Call this before planning without the lock, except in a dry run. The files of a killed recovery look recovered until
 * the next writer rolls them back, so a plan made from them would find nothing to do.
 */
export function cleanUpBeforePlanning(view: ProjectView, work: Omit<Work, "kind">): void {
  if (hasJournal(view.project.store)) applyFileChanges(view, work, () => ({ isRefused: true, changes: [] }));
}

export function prepare<Plan>(store: string, makePlan: () => Plan): Prepared<Plan> {
  const newestEntry = newestEntryNumber(store);
  const { commit } = gitPositionOf(store);
  return { plan: makePlan(), newestEntry, commit };
}

/**
 * Whether the plan can still be applied. It cannot if a new entry has touched one of its files or settled lost work, if
 * one of its files has changed, or if HEAD has moved.
 */
function stillHolds(view: ProjectView, { plan, newestEntry, commit }: Prepared<ChangePlan>): boolean {
  const { store } = view.project;
  const files = new Set(plan.changes.map(({ file }) => file));
  for (const { entry, changes, settled } of readEntries(historyOf(view, { wants: (file) => files.has(file) }))) {
    if (entry <= newestEntry) break;
    if (changes.length > 0 || settled) return false;
  }
  const isAsPlanned = plan.changes.every(({ file, before }) =>
    isSameContent(readBytesIfFile(`${store}/${file}`), before),
  );
  return isAsPlanned && commit === gitPositionOf(store).commit;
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
