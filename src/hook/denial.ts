// Writes the text with which the hook denies a tool use: a reason for each blocked step, and a fix where there is one.

import path from "node:path";
import { packagePath } from "../base/runtime.ts";
import { hasControls, shellLine } from "../base/text/message.ts";
import { MOST_REASONS, subjectOf } from "../check/change.ts";
import { findProjectScript, TOOL_NAME } from "../forge/project.ts";
import { recoveryHints } from "../lost/recover-first.ts";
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
import type { DiscardVerdict } from "./discard/judge.ts";
import type { EditVerdict } from "./edits/judge.ts";
import type { ToolUse } from "./payload.ts";
import type { JudgedStep } from "./simulate.ts";

const STOPPED_EARLY: Line = [
  "more",
  `The check stopped at ${MOST_REASONS} blocked calls, so later ones may be wrong too.`,
];

/** How the agent's shell starts store-guard. */
function guardProgram(hasShims: boolean): string {
  return hasShims ? "store-guard" : packagePath("shims/store-guard");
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

export function missingSnapshotText(verdict: DiscardVerdict): string {
  const lines = renderLines(discardLines(verdict, true), PLAIN);
  return `${blockMessage([], PLAIN)}${lines}Nothing was run. Until you have done one of those, the same command would be blocked again\n`;
}

export function denialText(use: ToolUse, blocked: readonly JudgedStep[], hasShims: boolean): string {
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
