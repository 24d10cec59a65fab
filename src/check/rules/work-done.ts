// Tells the rules `claim` and `gate` what sessions have done to a record, in this worktree and in the others.

import { type Claims, type ClaimsSource, readClaims } from "../../history/claims.ts";
import { type WorktreeHistory, worktreeHistories } from "../../history/git-links.ts";
import { diskSource } from "../../store/source.ts";
import type { StoreView } from "../../store/view.ts";
import type { ProjectView } from "../project-view.ts";

/**
 * What has been read of a history: only the claims on one record, which are not kept, or those on all by their files.
 */
type ReadSoFar = "one record" | Map<string, Claims>;

/** For each view, what has been read of each worktree's history. */
const historiesRead = new WeakMap<StoreView, Map<string, ReadSoFar>>();
const worktreesOfView = new WeakMap<StoreView, WorktreeHistory[]>();

/**
 * Which sessions created a record and moved its status. A single call asks about one record, so the first question
 * reads only that record's claims. A batch asks about many, so the second question reads and keeps them all.
 */
export function claimsOn(file: string, view: ProjectView, source: ClaimsSource = view.project): Claims | undefined {
  const histories = historiesRead.get(view.store) ?? new Map<string, ReadSoFar>();
  historiesRead.set(view.store, histories);
  const key = source.folder ?? source.store;
  const read = histories.get(key);
  if (read === undefined) {
    histories.set(key, "one record");
    return readClaims(source, file).get(file);
  }
  const all = read === "one record" ? readClaims(source) : read;
  histories.set(key, all);
  return all.get(file);
}

/** The repository's other worktrees, removed ones too. */
export function otherWorktrees({ project, store }: ProjectView): WorktreeHistory[] {
  const others = worktreesOfView.get(store) ?? worktreeHistories(project).slice(1);
  worktreesOfView.set(store, others);
  return others;
}

/** The record's status in another worktree. For a removed one, it is the last status that was set there. */
export function statusIn(worktree: WorktreeHistory, file: string, view: ProjectView): unknown {
  if (worktree.removedAt !== undefined) return claimsOn(file, view, worktree)?.moves[0]?.to;
  return diskSource(worktree.store).read(file).record?.status;
}
