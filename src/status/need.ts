// A need is one item under "Needs you": something that a person should deal with, and a command for it.

import type { Author } from "../history/author.ts";
import type { Worktree } from "./worktrees.ts";

/**
 * Needs are listed in this order, and their commands can be run in it. An outside edit comes first, because
 * a recovery of the same record would become the newest change, and an undo would then take that back instead.
 */
export const NEED_KINDS = ["outside", "lost", "forced", "waiting"] as const;
export type NeedKind = (typeof NEED_KINDS)[number];

export interface Need {
  kind: NeedKind;
  /** The files that it is about, named from inside the store. */
  files: string[];
  /** Where the command acts. */
  worktree: Worktree;
  /** When it happened, in milliseconds since 1970, if that is known. */
  time: number | undefined;
  /** Such as "task T5 has been blocked for 2 days". */
  problem: string;
  /** Who forced the change. Other kinds of need have no author. */
  author?: Author;
  /** What the command does, such as "Take it back". */
  action: string;
  /** The command as it is typed inside `worktree`. commandIn makes it work from where the user stands. */
  command: string;
}
