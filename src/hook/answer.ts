// The hook's answer to a tool use that may change the store. It judges each step of the tool use, and then either
// denies the whole of it, or allows it after recording what is needed to take it back.
//
// A wipe, such as `git reset --hard` or `rm -r`, is denied only if it is sure to lose uncommitted changes to records.
// A wrong denial stops good work, whereas a needless snapshot costs only time. So any other command that might throw
// away files of a store is allowed after a snapshot, from which `store-guard recover` can bring them back.

import path from "node:path";
import { describeFault, printWarnings } from "../base/output.ts";
import { isFolder } from "../base/paths.ts";
import { hasControls, messageOf, shellLine, showName } from "../base/text.ts";
import { readCall } from "../check/call.ts";
import { isAboutReview, MOST_REASONS, subjectOf } from "../check/change.ts";
import { isBlocked, type Problem } from "../check/judge.ts";
import { serverFolder } from "../forge/mcp-server.ts";
import { findProject, findProjectScript, type Project, TOOL_NAME } from "../forge/project.ts";
import { findCheckout } from "../git/checkout.ts";
import { withGitTimeLimit } from "../git/run.ts";
import { type Author, announceCaller, authorInHook } from "../history/author.ts";
import { beginHistories, linkHistories, linkLogs } from "../history/git-links.ts";
import { guardProgram, recoveryHints } from "../lost/recover-first.ts";
import {
  asStoreToolInput,
  blockMessage,
  type Line,
  linesWithRecovery,
  problemLines,
  renderLines,
  shellSpeller,
} from "../report/block.ts";
import { blockCause, manyCallsText, NO_MESSAGES } from "../report/causes.ts";
import { PLAIN } from "../report/display.ts";
import { changeRecord, faultRecord, isAuditMode, verdictRecord, writeLog } from "../report/log.ts";
import { UNKNOWN_REMOVAL } from "./discard/command.ts";
import type { DiscardVerdict } from "./discard/judge.ts";
import { snapshotBefore } from "./discard/snapshot.ts";
import type { Sender, ToolUse } from "./payload.ts";
import { ForeseenChanges } from "./planned-files.ts";
import { followShell } from "./shell/follow.ts";
import type { Circumstances, ShellStep } from "./shell/steps.ts";
import { type EditVerdict, type JudgedStep, simulate } from "./simulate.ts";

/** A git that is this slow is done without. The snapshot then holds committed files too, but it is taken in time. */
const MOST_SNAPSHOT_GIT_MS = 2000;

const STOPPED_EARLY: Line = [
  "more",
  `The check stopped at ${MOST_REASONS} blocked calls, so later ones may be wrong too.`,
];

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

/** Logs each block, and picks the warnings to print. In audit mode every verdict is logged, and nothing is blocked. */
function review(judgedSteps: Iterable<JudgedStep>, author: Author): { blocked: JudgedStep[]; warnings: string[] } {
  const blocked: JudgedStep[] = [];
  // A status move is unchecked if the hook does not know this Forge's table of moves.
  let uncheckedMove: Problem | undefined;
  // No other door sees an edit, so it falls to the hook to say that one takes a record past a review.
  const skippedReviews: Problem[] = [];
  for (const judged of judgedSteps) {
    const { step, verdict, project } = judged;
    const isAudit = isAuditMode(process.env) || step.isAudit;
    uncheckedMove ??= verdict.warnings.find(({ code }) => code === "unchecked-move");
    if (!isAudit && !("call" in verdict)) skippedReviews.push(...verdict.warnings.filter(isAboutReview));
    if (isAudit || isBlocked(verdict)) {
      const record = "call" in verdict ? verdictRecord(verdict, isAudit) : changeRecord(step.type, verdict, isAudit);
      writeLog({ project, door: "hook", isAudit, author }, record);
    }
    if (!isAudit && isBlocked(verdict)) blocked.push(judged);
    if (blocked.length >= MOST_REASONS) break;
  }
  const problems = [uncheckedMove, ...skippedReviews.slice(0, MOST_REASONS)];
  return { blocked, warnings: problems.flatMap((problem) => problem?.reason ?? []) };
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
    if (!sender || isAudit || !steps.some(({ type }) => type === "risk")) return undefined;
    const command = use.type === "shell" ? use.command : "";
    const snapshot = (): DiscardVerdict | undefined => snapshotBefore(command, steps, sessionFolder);
    const verdict = withGitTimeLimit(MOST_SNAPSHOT_GIT_MS, snapshot, "do-without-git");
    if (!verdict) return undefined;
    writeLog({ project: verdict.project, door: "hook", isAudit, author }, changeRecord("discard", verdict, isAudit));
    return missingSnapshotText(verdict);
  };
  try {
    steps = stepsOf(use);
    const foreseen = new ForeseenChanges();
    const { blocked, warnings } = review(simulate(steps, sessionFolder, foreseen), author);
    if (blocked.length > 0) return denialText(use, blocked, hasShims);

    const denial = takeSnapshot();
    if (denial) return denial;
    announceToServer(use, author);
    if (sender && !isAudit) foreseen.leaveNotes(author, sender.tool, use.cwd);
    printWarnings(warnings);
    return undefined;
  } catch (error) {
    writeLog({ project, door: "hook", isAudit, author }, faultRecord(describeFault(error)));
    // The tool use goes ahead unjudged, as when git has run out of time or lacks an object.
    const denial = takeSnapshot();
    if (denial) return denial;
    throw error;
  }
}

/**
 * The fix for a blocked call starts with the words that the agent itself used, such as `node tools/store-cli.cjs`.
 * A blocked file edit has no such words, so this chooses a program that the agent's shell can start: store-guard or
 * store-cli where the shims are on its PATH, and otherwise Node with the project's own script.
 */
function editLines(verdict: EditVerdict, { project, step }: JudgedStep, hasShims: boolean): Line[] {
  const linesWithFix = (fix: EditVerdict["fix"], program: string): Line[] => {
    const spell = shellSpeller(() => program);
    return problemLines({ ...verdict, fix }, spell);
  };
  const script = hasShims ? undefined : findProjectScript(project, process.env);
  if (script)
    return linesWithFix(verdict.fix, shellLine(["node", path.relative(step.cwd ?? project.base, script.file)]));
  return verdict.asSet ? linesWithFix(verdict.asSet, "store-guard") : linesWithFix(verdict.fix, TOOL_NAME);
}

/** The fix for a wipe is finished shell text and not a call, so an empty call stands in for it. */
function discardLines(verdict: DiscardVerdict, hasShims: boolean): Line[] {
  const fixText = verdict.spellFix(guardProgram(hasShims));
  // A path with a control character in it could forge a line of the message, so such a fix is left out.
  const printable = hasControls(fixText ?? "") ? undefined : fixText;
  return problemLines({ ...verdict, fix: [] }, () => printable);
}

function linesOf(use: ToolUse, blocked: JudgedStep, hasShims: boolean): Line[] {
  const { step, verdict } = blocked;
  if (step.type === "discard") return discardLines(verdict as DiscardVerdict, hasShims);
  if (step.type === "edit") return editLines(verdict, blocked, hasShims);
  return problemLines(verdict, use.type === "store" ? asStoreToolInput : shellSpeller(() => step.opening));
}

/**
 * For each blocked step whose record has lost work, the advice to run `recover` first. Only the project of the first
 * step on a record is searched, so that the hook answers in time.
 */
function recoveryHintsFor(blocked: readonly JudgedStep[], hasShims: boolean): Map<JudgedStep, string | undefined> {
  const onRecords = blocked.flatMap((judged) => {
    const file = judged.verdict.change?.file;
    return file !== undefined && "view" in judged ? [{ judged, file, view: judged.view }] : [];
  });
  const view = onRecords[0]?.view;
  if (!view) return new Map();
  const inProject = onRecords.filter(({ judged }) => judged.project.store === view.project.store);
  const hints = recoveryHints(view, new Set(inProject.map(({ file }) => file)), guardProgram(hasShims));
  return new Map(inProject.map(({ judged, file }) => [judged, hints.get(file)]));
}

/**
 * The last line of a denial. The agent goose appends ". Do not retry" to it. So the line has no full stop, and it ends
 * on the one thing that must not be retried.
 */
function closingLine(use: ToolUse, lines: readonly Line[]): string {
  if (use.type === "remove-worktree")
    return `The worktree was not removed. Call ${use.tool} again once its work is safe. If a sandbox stops the fix, call it with the action "keep", and then run store-guard recover --worktree`;
  const isEdit = use.type === "edit";
  const effect = isEdit ? "The file was not changed." : "Nothing in this command was run.";
  const hasFix = lines.some(([label]) => label === "fix");
  const welcome = hasFix ? "A corrected call is welcome, such as the fix above" : "You may try another way";
  return `${effect} ${welcome}, but the same ${isEdit ? "edit" : "command"} would be blocked again`;
}

function missingSnapshotText(verdict: DiscardVerdict): string {
  const lines = renderLines(discardLines(verdict, true), PLAIN);
  return `${blockMessage([], PLAIN)}${lines}Nothing was run. Until you have done one of those, the same command would be blocked again\n`;
}

function denialText(use: ToolUse, blocked: readonly JudgedStep[], hasShims: boolean): string {
  const hints = recoveryHintsFor(blocked, hasShims);
  const messages = blocked.map((judged) => ({
    lines: linesWithRecovery(linesOf(use, judged, hasShims), hints.get(judged)),
    cause: hints.get(judged) === undefined ? blockCause(judged.verdict) : "lost work",
    place: judged.verdict.change && subjectOf(judged.verdict.change),
  }));
  const heading = blockMessage([], PLAIN);
  const blocks = manyCallsText({ count: messages.length, read: () => messages }, NO_MESSAGES, "", PLAIN);
  const stoppedEarly = blocked.length >= MOST_REASONS ? renderLines([STOPPED_EARLY], PLAIN) : "";
  const allLines = messages.flatMap(({ lines }) => lines);
  return `${heading}${blocks}${stoppedEarly}${closingLine(use, allLines)}\n`;
}
