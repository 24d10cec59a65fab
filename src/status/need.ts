// A need is one item under "Needs you": a finding that is still true of a record, and a command that deals with it.

import path from "node:path";
import { shellLine } from "../base/text/message.ts";
import { isBlocked } from "../check/judge.ts";
import { ALLOW_TRAILER, forcedMoveCommand } from "../check/operator-advice.ts";
import { judgeFromStarts } from "../commits/commit-diff.ts";
import { type RecordName, recordNameOf, recordText } from "../forge/entities.ts";
import { TOOL_NAME } from "../forge/project.ts";
import { placeInGit } from "../git/checkout.ts";
import { readGitFile } from "../git/tree.ts";
import type { Author } from "../history/author.ts";
import type { Settled } from "../history/format.ts";
import { recordArguments, subjectOfFile } from "../report/changes.ts";
import { statusIn, storedFrom } from "../store/source.ts";
import type { LiveWorktree } from "./worktrees.ts";

/**
 * Each topic, with the kind under which JSON gives it. Needs are listed in this order, and their commands can be run in
 * it. An undo of a record comes before any recovery, which would become that record's newest change.
 */
export const KIND_OF_TOPIC = {
  outside: "outside",
  fault: "outside",
  removed: "lost",
  lost: "lost",
  elsewhere: "lost",
  forced: "forced",
  unreviewed: "forced",
  waiting: "waiting",
} as const;

export type Topic = keyof typeof KIND_OF_TOPIC;

export interface Advice {
  /** What the command does, such as "Take it back". */
  action: string;
  /** The command as it is typed inside the need's worktree. commandIn makes it work from where the user stands. */
  command: string;
}

export interface Need extends Advice {
  topic: Topic;
  /** The files that it is about, named from inside the store. */
  files: string[];
  /** Where the command acts. */
  worktree: LiveWorktree;
  /** When it happened, in milliseconds since 1970, if that is known. */
  time: number | undefined;
  /** Such as "task T5 has been blocked for 2 days". */
  problem: string;
  /** Who made the change, if an entry has it. */
  author?: Author;
  /** What tells this finding from a later one on the same record. A dismissal stores its digest. */
  identity?: unknown;
  isStalled?: boolean;
  /** For lost work, the marks that dismiss it, which `recover` reads too. */
  marks?: Settled[];
}

export function dismissCommand(file: string): string {
  return shellLine(["store-guard", "status", "--dismiss", ...recordArguments(file)]);
}

/** The path by which git is given a file of the store, in a command for that worktree. */
export function pathForGit({ view, base, isOwn }: LiveWorktree, file: string): string {
  return path.relative(isOwn ? process.cwd() : base, `${view.project.store}/${file}`);
}

/**
 * Adds a commit to advice that leaves `result` in the file, if CI would otherwise refuse the change from HEAD. Only a
 * trailer can carry the operator's consent there.
 */
export function withCommitIfNeeded(
  advice: Advice,
  worktree: LiveWorktree,
  file: string,
  result: Buffer | undefined,
): Advice {
  const { view } = worktree;
  const { top, repoPath } = placeInGit(view.project.store, file);
  const committed = readGitFile(top, "HEAD", `./${repoPath}`);
  if (!committed || !isBlocked(judgeFromStarts(file, [committed], result, view))) return advice;
  const subject = subjectOfFile(file);
  const trailer = `${ALLOW_TRAILER}: the operator put ${subject} right`;
  const commit = [
    "git",
    "commit",
    "-m",
    `Put ${subject} right`,
    "--trailer",
    trailer,
    "--",
    pathForGit(worktree, file),
  ];
  return { action: `${advice.action}, and commit that`, command: `${advice.command} && ${shellLine(commit)}` };
}

/** The command has --force only where Forge would refuse the move. */
export function moveAdvice(
  action: string,
  worktree: LiveWorktree,
  { file, content }: { file: string; content: Buffer | undefined },
  status: string,
): Advice {
  const { entity, id } = recordNameOf(file) as RecordName;
  const command = worktree.view.machine(entity)?.isLegal(statusIn(content), status)
    ? shellLine([TOOL_NAME, "update-status", entity, id, "status", status])
    : forcedMoveCommand(entity, id, status);
  const result = Buffer.from(recordText({ ...storedFrom(content).record, status }));
  return withCommitIfNeeded({ action, command }, worktree, file, result);
}

const DAY_MS = 86_400_000;

export function daysSince(time: number): number {
  return Math.floor((Date.now() - time) / DAY_MS);
}
