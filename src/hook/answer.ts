// The hook's answer to a tool use that may change the store. It judges each step of the tool use, and then either
// denies the whole of it, or allows it after recording what is needed to take it back.
//
// A wipe, such as `git reset --hard` or `rm -r`, is denied only if it is sure to lose uncommitted changes to records.
// A wrong denial stops good work, whereas a needless snapshot costs only time. So any other command that might throw
// away files of a store is allowed after a snapshot, from which `store-guard recover` can bring them back.

import { describeFault, printWarnings } from "../base/output.ts";
import { isFolder } from "../base/paths.ts";
import { messageOf, showName } from "../base/text/message.ts";
import { readCall } from "../check/call.ts";
import { isAboutReview, MOST_REASONS } from "../check/change.ts";
import { isBlocked } from "../check/judge.ts";
import { serverFolder } from "../forge/mcp-server.ts";
import { findProject, type Project } from "../forge/project.ts";
import { findCheckout } from "../git/checkout.ts";
import { withGitTimeLimit } from "../git/run.ts";
import { type Author, authorInHook } from "../history/author.ts";
import { beginHistories, linkHistories, linkLogs } from "../history/git-links.ts";
import { announceCaller } from "../history/server-callers.ts";
import { changeRecord, faultRecord, isAuditMode, verdictRecord, writeLog } from "../report/log.ts";
import { denialText, missingSnapshotText } from "./denial.ts";
import { UNKNOWN_REMOVAL } from "./discard/command.ts";
import type { DiscardVerdict } from "./discard/judge.ts";
import { snapshotBefore } from "./discard/snapshot.ts";
import { ForeseenChanges, noteAllowed } from "./edits/foreseen.ts";
import type { Sender, ToolUse } from "./payload.ts";
import { followShell } from "./shell/follow.ts";
import type { Circumstances, ShellStep } from "./shell/steps.ts";
import { type JudgedStep, simulate } from "./simulate.ts";

/** A git that is this slow is done without. The snapshot then holds committed files too, but it is taken in time. */
const MOST_SNAPSHOT_GIT_MS = 2000;

interface Review {
  /** The steps that a rule blocks. One is enough to deny the tool use. */
  blocked: JudgedStep[];
  /** What the steps will do to the store's files if they are allowed. */
  foreseen: ForeseenChanges;
  /**
   * The warning that a status move could not be checked, because the hook does not know this Forge's table of moves.
   */
  uncheckedMove?: string;
  /** The warnings that an edit takes a record past a review. No other door sees an edit, so the hook prints them. */
  skippedReviews: string[];
}

/** Describes any tool use as the steps of a shell command, so that all tools are judged by the same code. */
function stepsOf(use: ToolUse): ShellStep[] {
  const circumstances: Circumstances = { cwd: use.cwd, isConditional: false, isConcurrent: false, isAudit: false };
  switch (use.type) {
    case "shell":
      return followShell(use.command, use.cwd);
    case "edit":
      return use.edits.map((edit) => ({ type: "edit", edit, ...circumstances }));
    case "store": {
      const cwd = serverFolder(process.env, use.cwd);
      return [{ type: "call", argv: use.argv, opening: "", ...circumstances, cwd, isByServer: true }];
    }
    case "server-tool":
      return [];
    case "remove-worktree": {
      const top = use.cwd && findCheckout(use.cwd)?.top;
      const discarding = { type: "remove-worktree", name: top ?? ".", isForced: true, isByTool: true } as const;
      return [
        { type: "risk", reach: UNKNOWN_REMOVAL, cwd: use.cwd },
        { type: "discard", command: { program: [], args: [], folder: ".", discarding }, ...circumstances },
      ];
    }
    case "unread":
      throw new Error(`the input of ${showName(use.tool)} names the store, in a shape that the hook does not know`);
  }
}

/** Judges the steps and logs each block. In audit mode every verdict is logged, and nothing is blocked. */
function reviewSteps(steps: readonly ShellStep[], sessionFolder: string, author: Author): Review {
  const review: Review = { blocked: [], foreseen: new ForeseenChanges(), skippedReviews: [] };
  for (const judged of simulate(steps, sessionFolder, review.foreseen)) {
    const { step, verdict, project } = judged;
    const isAudit = isAuditMode(process.env) || step.isAudit;
    review.uncheckedMove ??= verdict.warnings.find(({ code }) => code === "unchecked-move")?.reason;
    if (!isAudit && !("call" in verdict))
      review.skippedReviews.push(...verdict.warnings.filter(isAboutReview).map(({ reason }) => reason));
    if (isAudit || isBlocked(verdict)) {
      const record = "call" in verdict ? verdictRecord(verdict, isAudit) : changeRecord(step.type, verdict, isAudit);
      writeLog({ project, door: "hook", isAudit, author }, record);
    }
    if (!isAudit && isBlocked(verdict)) review.blocked.push(judged);
    if (review.blocked.length >= MOST_REASONS) break;
  }
  return review;
}

function snapshotIfMayDiscard(
  use: ToolUse,
  steps: readonly ShellStep[],
  sessionFolder: string,
): DiscardVerdict | undefined {
  if (!steps.some(({ type }) => type === "risk")) return undefined;
  const command = use.type === "shell" ? use.command : "";
  return withGitTimeLimit(MOST_SNAPSHOT_GIT_MS, () => snapshotBefore(command, steps, sessionFolder), "do-without-git");
}

/** Tells the process that Forge's server is about to start which session it works for. */
function announceToServer(use: ToolUse, author: Author): void {
  const willWrite = use.type === "server-tool" || (use.type === "store" && readCall(use.argv));
  if (!willWrite || !author.session) return;
  const { root, store } = findProject(serverFolder(process.env, use.cwd) ?? process.cwd());
  try {
    if (root) announceCaller(store, use.type === "store" ? use.argv : [], author);
  } catch (error) {
    printWarnings([`the history may not name this call's session (${messageOf(error)}).`]);
  }
}

/**
 * The history and the log are hard-linked into .git, so that they outlive a wipe. An agent's sandbox may keep its calls
 * from making those links, so the hook, which runs outside the sandbox, makes them.
 */
export function makeLinks(project: Project): void {
  if (!isAuditMode(process.env)) beginHistories(project.store);
  linkHistories(project.store);
  linkLogs(project);
}

/**
 * Returns the reason to deny the tool use, or undefined to allow it.
 *
 * Warnings about a call are not printed here, because the shim or the preload prints them when it runs.
 * `hasShims` says whether the agent's shell can start store-cli and store-guard by name, which decides how a fix is
 * spelled. Without a `sender` the tool use is only judged: no snapshot is taken and no edit is noted.
 */
export function answer(use: ToolUse, hasShims: boolean, sender?: Sender): string | undefined {
  const sessionFolder = use.cwd && isFolder(use.cwd) ? use.cwd : process.cwd();
  const author = authorInHook(sender ?? {}, process.env);
  const project = findProject(sessionFolder);
  const isAudit = isAuditMode(process.env);
  makeLinks(project);
  let steps: ShellStep[] = [];
  /** Returns the reason to deny the tool use, if its snapshot cannot be taken. */
  const takeSnapshot = (): string | undefined => {
    const verdict = sender && !isAudit ? snapshotIfMayDiscard(use, steps, sessionFolder) : undefined;
    if (verdict)
      writeLog({ project: verdict.project, door: "hook", isAudit, author }, changeRecord("discard", verdict, isAudit));
    return verdict && missingSnapshotText(verdict);
  };
  try {
    steps = stepsOf(use);
    const { blocked, foreseen, uncheckedMove, skippedReviews } = reviewSteps(steps, sessionFolder, author);
    if (blocked.length > 0) return denialText(use, blocked, hasShims);

    const denial = takeSnapshot();
    if (denial) return denial;
    announceToServer(use, author);
    if (sender && !isAudit) noteAllowed(use, sender, foreseen);
    if (uncheckedMove) printWarnings([uncheckedMove]);
    printWarnings(skippedReviews.slice(0, MOST_REASONS));
    return undefined;
  } catch (error) {
    writeLog({ project, door: "hook", isAudit, author }, faultRecord(describeFault(error)));
    // The tool use goes ahead unjudged, as when git has run out of time or lacks an object.
    const denial = takeSnapshot();
    if (denial) return denial;
    throw error;
  }
}
