// Writes a list of file changes as one transaction and one entry, without the real tool. `undo`, `recover` and `scan
// --fix` write in this way.

import fs from "node:fs";
import path from "node:path";
import { Failure, printWarnings } from "../base/output.ts";
import { linkStatOf, readBytesIfFile } from "../base/paths.ts";
import { makeSharedFolder, shareLikeParent } from "../base/sharing.ts";
import { messageOf } from "../base/text/message.ts";
import type { ProjectView } from "../check/project-view.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import type { Journal } from "./journal.ts";
import { enclosingTool } from "./nested-call.ts";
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
  const { plan, transaction } = beginTransaction(
    view,
    { ...work, kind: "batch", enclosing: enclosingTool(store) },
    judge,
  );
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
