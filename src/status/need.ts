// Something that a person should deal with.

import type { Author } from "../history/author.ts";
import type { Worktree } from "./worktrees.ts";

/**
 * The order in which they are listed, and in which their commands can be run. An outside edit comes first, because
 * a recovery of the same record would become the newest change, and an undo would then take that back instead.
 */
export const NEED_KINDS = ["outside", "lost", "forced", "waiting"] as const;
export type NeedKind = (typeof NEED_KINDS)[number];

export interface Need {
  kind: NeedKind;
  files: string[];
  /** Where the command acts. */
  worktree: Worktree;
  /** When it happened, in milliseconds since 1970, if that is known. */
  time: number | undefined;
  problem: string;
  author?: Author;
  /** What the command does, such as "Take it back". */
  action: string;
  /** It must be run in `worktree`. */
  command: string;
}
