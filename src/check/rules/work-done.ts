// What sessions have done to a record, in this worktree and in the repository's others.

import { type Claims, type ClaimsSource, readClaims } from "../../history/claims.ts";
import { type WorktreeHistory, worktreeHistories } from "../../history/git-links.ts";
import { diskSource } from "../../store/source.ts";
import type { StoreView } from "../../store/view.ts";
import type { ProjectView } from "../project-view.ts";

/** For each history that a view has asked about, the claims on all its records once those have been read. */
const historiesAsked = new WeakMap<StoreView, Map<string, Map<string, Claims> | undefined>>();
const worktreesOfView = new WeakMap<StoreView, WorktreeHistory[]>();

/** A batch asks about many records. From its second question on, one reading of a history answers all. */
export function claimsOn(file: string, view: ProjectView, source: ClaimsSource = view.project): Claims | undefined {
  const asked = historiesAsked.get(view.store) ?? new Map<string, Map<string, Claims> | undefined>();
  historiesAsked.set(view.store, asked);
  const key = source.folder ?? source.store;
  const all = asked.get(key) ?? (asked.has(key) ? readClaims(source) : undefined);
  asked.set(key, all);
  return (all ?? readClaims(source, file)).get(file);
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
