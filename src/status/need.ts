// A need is one item under "Needs you": a finding that is still true of a record, and a command that deals with it.
// For a misdeed, that is what it was, in words, and the command that takes back that misdeed and nothing else.

import path from "node:path";
import { fieldChanges, isSameValue, type JsonPath, type Patch, patched, valueAt } from "../base/json.ts";
import { counted, hasControls, listed, quote, shellLine, showName } from "../base/text.ts";
import { ALLOW_TRAILER, CONSENT, forcedMoveCommand } from "../check/consent.ts";
import { isBlocked } from "../check/judge.ts";
import { judgeFromStarts } from "../commits/commit-diff.ts";
import { type RecordName, recordNameOf, recordText } from "../forge/entities.ts";
import { TOOL_NAME } from "../forge/project.ts";
import { placeInGit } from "../git/checkout.ts";
import { readGitFile } from "../git/tree.ts";
import type { Author } from "../history/author.ts";
import type { Settled } from "../history/format.ts";
import { isUndo, isUndoneIn } from "../history/items.ts";
import { patchWords, setTarget } from "../report/as-set.ts";
import { recordArguments, subjectOfFile } from "../report/changes.ts";
import { type Content, recordIn, statusIn } from "../store/source.ts";
import { uncommittedEditOf } from "../timeline/edits.ts";
import type { Step, Timeline } from "../timeline/step.ts";
import { type Misdeed, machineFor, stillEmptied } from "./misdeeds.ts";
import { type LiveWorktree, subjectIn } from "./worktrees.ts";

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
function withCommitIfNeeded(advice: Advice, worktree: LiveWorktree, file: string, result: Buffer | undefined): Advice {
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
  const result = Buffer.from(recordText({ ...recordIn(content), status }));
  return withCommitIfNeeded({ action, command }, worktree, file, result);
}

const DAY_MS = 86_400_000;

export function daysSince(time: number): number {
  return Math.floor((Date.now() - time) / DAY_MS);
}

const FIELDS_NAMED = 3;

/** Such as "from draft to committed, skipping 6 steps". */
function moveText({ file, before, after }: Misdeed, { view }: LiveWorktree): string {
  const [from = "", to = ""] = [statusIn(before), statusIn(after)];
  const machine = machineFor(file, view);
  const skipped = (machine?.isPast(to, from) && machine.route(from, to)?.slice(1, -1)) || [];
  const move = `from ${showName(from)} to ${showName(to)}`;
  return skipped.length > 0 ? `${move}, skipping ${counted(skipped.length, "step")}` : move;
}

function whatHappened(misdeed: Misdeed, worktree: LiveWorktree, content: Content): string {
  const { step, deletion, before } = misdeed;
  switch (misdeed.type) {
    case "deletion":
      return `was deleted${step.kind === "edit" ? " outside the guard" : ""}`;
    case "write-back":
      return "was written back after someone else had deleted it";
    case "replacement":
      return `was replaced by other work, and had been ${quote(recordIn(before)?.title)}`;
    case "fault":
      return `was ${before ? "edited" : "created outside the guard"}: ${misdeed.faults[0]?.reason}`;
    case "removal": {
      const fields = stillEmptied(misdeed, content).map((path) => showName(path.join(".")));
      const cause =
        { edit: "an edit", commit: "a commit" }[step.kind as string] ?? (step.isForced ? "a forced write" : "a write");
      return `lost its ${listed(fields, FIELDS_NAMED)} by ${cause}`;
    }
    case "move": {
      const verb = { edit: "edited", commit: "moved by a commit" }[step.kind as string] ?? "forced";
      return `was ${deletion ? "deleted and written again, which moved it" : verb} ${moveText(misdeed, worktree)}`;
    }
  }
}

function topicOf({ type, step }: Misdeed): Topic {
  if (step.kind !== "entry") return "outside";
  return type === "move" || type === "write-back" || step.isForced ? "forced" : "removed";
}

/** What gives the record back the values that the misdeed changed. A value that has been set again since stays. */
function patchOf(misdeed: Misdeed, content: Content): Patch {
  const [before, after, now] = [misdeed.before, misdeed.after, content].map((one) => recordIn(one));
  const isHeld = (path: JsonPath): boolean =>
    isSameValue(valueAt(now, path), valueAt(after, path)) || (path[0] === "status" && misdeed.type !== "fault");
  const changed = fieldChanges(before, after).map(({ path }) => path);
  const paths = misdeed.type === "removal" ? stillEmptied(misdeed, content) : changed.filter(isHeld);
  return paths.map((path) => ({ path, value: valueAt(before, path) }));
}

function undoOfRecord(file: string): string {
  return shellLine(["store-guard", "undo", ...recordArguments(file)]);
}

/** The undo that takes back just this misdeed, if there is one. `timeline` must be that of the misdeed's worktree. */
function undoCommand(misdeed: Misdeed, timeline: Timeline): string | undefined {
  const { file, step, deletion, type } = misdeed;
  const isCancelled = ({ kind, entry }: Step): boolean =>
    kind === "entry" && !!entry && (isUndo(entry) || isUndoneIn(entry, file));
  const later = timeline.steps.slice(timeline.steps.indexOf(step) + 1);
  const ofRecord = undoOfRecord(file);
  const hasOwnMove = type === "removal" && statusIn(misdeed.before) !== statusIn(misdeed.after);
  const taken = deletion && type !== "write-back" ? [step, deletion] : [step];
  if (hasOwnMove || recordArguments(file).length === 0) return undefined;
  if (taken.some(({ kind }) => kind !== "entry")) {
    // An undo of the record takes back all of its uncommitted edits together, or else its newest change.
    const isUncommitted = uncommittedEditOf(timeline) !== undefined;
    const isNewest = later.every(({ kind }) => kind === "edit" && isUncommitted && type !== "removal");
    return isNewest && taken.length === 1 && step.kind === "edit" ? ofRecord : undefined;
  }
  const standing = later.filter((one) => !isCancelled(one));
  const isWhole = !step.before || !step.after;
  if (standing.some(({ keys }) => isWhole || keys.some((key) => step.keys.includes(key)))) return undefined;
  // An undo of an entry that changed other records would take those back too.
  if (taken.every(({ entry }) => entry?.fileCount === 1))
    return taken.map(({ entry }) => `store-guard undo ${entry?.id}`).join(" && ");
  return standing.length === 0 && isWhole ? taken.map(() => ofRecord).join(" && ") : undefined;
}

function adviceOn(misdeed: Misdeed, worktree: LiveWorktree, timeline: Timeline): Advice & { result: Content } {
  const { file, before, type } = misdeed;
  const { content } = timeline;
  const record = recordIn(content);
  const patch = record && before ? patchOf(misdeed, content) : undefined;
  const result = record && patch ? Buffer.from(recordText(patched(record, patch))) : before;
  const withCommit = (advice: Advice): Advice & { result: Content } => ({
    ...withCommitIfNeeded(advice, worktree, file, result),
    result,
  });

  const undo = timeline.steps.includes(misdeed.step) ? undoCommand(misdeed, timeline) : undefined;
  const undoAction = { deletion: "Bring it back", replacement: "Put the first one back, in place of the new one" }[
    type as string
  ];
  const action = before ? (undoAction ?? "Take it back") : "Delete it";
  if (undo) return withCommit({ action, command: undo });
  const name = recordNameOf(file);
  // An undo of the creation would be in conflict with the later changes, which go with the record.
  if (!before && name) return withCommit({ action, command: shellLine([TOOL_NAME, "delete", name.entity, name.id]) });
  if (!patch) return withCommit({ action: "Take back its newest change", command: undoOfRecord(file) });
  const status = statusIn(before);
  if (status && patch.every(({ path }) => path[0] === "status"))
    return { ...moveAdvice("Move it back", worktree, timeline, status), result };
  const words = [setTarget(file), patchWords(patch)];
  const command = shellLine(["store-guard", "set", ...words.flatMap((some) => some ?? []), "--force"]);
  // Control characters are escaped in print, so a command that holds one would not work when copied.
  if (words.every(Boolean) && !hasControls(command))
    return withCommit({ action: undoAction ?? "Put back what it had", command: `${CONSENT} ${command}` });
  const history = shellLine(["store-guard", "history", ...recordArguments(file), "--all"]);
  return { action: "Put it right by hand. To see what it had", command: history, result };
}

export function identityOfMisdeed({ type, step, before, after }: Misdeed): unknown {
  return [type, step.entry?.time, fieldChanges(recordIn(before), recordIn(after))];
}

/** `timeline` is that of the copy which shows the misdeed. `result` is what that copy holds once the command has run. */
export function repairOf(misdeed: Misdeed, worktree: LiveWorktree, timeline: Timeline): Need & { result: Content } {
  const { file, step, madeIn } = misdeed;
  const entry = step.kind === "entry" ? step.entry : undefined;
  return {
    topic: topicOf(misdeed),
    files: [file],
    worktree,
    time: step.time,
    problem: `${subjectIn(file, madeIn)} ${whatHappened(misdeed, worktree, timeline.content)}`,
    author: entry,
    identity: identityOfMisdeed(misdeed),
    ...adviceOn(misdeed, worktree, timeline),
  };
}
