// Applies a list of file changes as one transaction and one entry, without the real tool.

import fs from "node:fs";
import path from "node:path";
import { Failure } from "../base/failure.ts";
import { printWarnings } from "../base/output.ts";
import { linkStatOf, readBytesIfFile } from "../base/paths.ts";
import { makeSharedFolder, shareLikeParent } from "../base/sharing.ts";
import { messageOf } from "../base/text/phrases.ts";
import type { ProjectView } from "../check/project-view.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import type { Journal } from "./journal.ts";
import { enclosingTool } from "./nested-call.ts";
import { beginTransaction, type Plan, type Work } from "./transaction.ts";

export interface ChangePlan extends Plan {
  /** From what each file holds now to what it is to hold. */
  changes: FileChange[];
  /** Folders to remove afterwards if they are empty, outermost first. */
  emptiedFolders?: readonly string[];
}

/** A writable file that comes back may be written by whoever may both read it and write to its folder. */
function sharedMode(mode: number): (folderMode: number) => number {
  return (folderMode) => (mode & 0o200 ? mode | (folderMode & (mode >> 1) & 0o022) : mode);
}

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
  // The symlink comes back only while its target is as it was, so that nothing is written outside the store.
  if (
    !before &&
    link !== undefined &&
    (readBytesIfFile(path.resolve(path.dirname(file), link)) ?? Buffer.alloc(0)).equals(after)
  ) {
    journal.willWriteUnwatched(file);
    fs.symlinkSync(link, file);
    return;
  }
  fs.writeFileSync(file, after);
  if (!before) shareLikeParent(file, sharedMode(mode ?? fs.statSync(file).mode));
}

function removeIfEmpty(folder: string): void {
  if (linkStatOf(folder)?.isDirectory() && fs.readdirSync(folder).length === 0) fs.rmdirSync(folder);
}

/** All or nothing. Warnings go to the view's notices. */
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
      // An undo or a recovery may overwrite a change made outside, of which its own entry is then the only copy.
      if ((plan.undoes?.length || plan.settled) && !transaction.entry) throw new Error(warnings.pop());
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
