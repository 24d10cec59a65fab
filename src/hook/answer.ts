// The hook's answer to a tool use that may change the store.

import path from "node:path";
import { describeFault } from "../base/failure.ts";
import { printWarnings } from "../base/output.ts";
import { packagePath } from "../base/package-files.ts";
import { isFolder } from "../base/paths.ts";
import { hasControls, showName } from "../base/text/escape.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import { isBlocked } from "../check/judge.ts";
import { MOST_REASONS, subjectOf } from "../check/rules/rule.ts";
import { serverFolder } from "../forge/mcp-server.ts";
import { findProject } from "../forge/project.ts";
import { findProjectScript, TOOL_NAME } from "../forge/real-tool.ts";
import { authorInHook } from "../history/author.ts";
import { linkHistories, linkLogs } from "../history/git-links.ts";
import { asStoreToolInput, blockMessage, type Line, problemLines, renderLines, shellSpeller } from "../report/block.ts";
import { blockCause } from "../report/causes.ts";
import { changeRecord, faultRecord, isAuditMode, verdictRecord, writeLog } from "../report/log.ts";
import { manyCallsText, NO_MESSAGES } from "../report/many-calls.ts";
import { PLAIN } from "../report/paint.ts";
import { linesWithRecovery, recoveryHints } from "../report/recover-first.ts";
import { decideOnWipe } from "./discard/decision.ts";
import type { DiscardVerdict } from "./discard/judge.ts";
import { snapshotBefore } from "./discard/snapshot.ts";
import { ForeseenChanges } from "./edits/foreseen.ts";
import type { EditVerdict } from "./edits/judge.ts";
import { noteAllowed } from "./edits/note-allowed.ts";
import type { Caller, ToolUse } from "./payload.ts";
import { followShell } from "./shell/follow.ts";
import type { ShellStep } from "./shell/steps.ts";
import { type Simulated, simulate } from "./simulate.ts";

const STOPPED_EARLY: Line = [
  "more",
  `The check stopped at ${MOST_REASONS} blocked calls, so later ones may be wrong too.`,
];

/**
 * The last line of a denial. goose appends ". Do not retry", so the line has no full stop, and it ends on the one thing
 * that must not be retried.
 */
function closingLine(use: ToolUse, lines: readonly Line[]): string {
  const isEdit = use.type === "edit";
  const effect = isEdit ? "The file was not changed." : "Nothing in this command was run.";
  const hasFix = lines.some(([label]) => label === "fix");
  const welcome = hasFix ? "A corrected call is welcome, such as the fix above" : "You may try another way";
  return `${effect} ${welcome}, but the same ${isEdit ? "edit" : "command"} would be blocked again`;
}

function stepsOf(use: ToolUse): ShellStep[] {
  if (use.type === "shell") return followShell(use.command, use.cwd);
  if (use.type === "unread")
    throw new Error(`the input of ${showName(use.tool)} names the store, in a shape that the hook does not know`);
  const plain = { cwd: use.cwd, isConditional: false, isConcurrent: false, isAudit: false };
  if (use.type === "edit") return use.edits.map((edit) => ({ type: "edit", edit, ...plain }));
  return [
    { type: "call", argv: use.argv, opening: "", ...plain, cwd: serverFolder(process.env, use.cwd), isByServer: true },
  ];
}

/** An edit has no call to start its fix as. `hasShims` says whether the agent's shell has store-cli and store-guard. */
function editLines(verdict: EditVerdict, { project, step }: Simulated, hasShims: boolean): Line[] {
  const script = hasShims ? undefined : findProjectScript(project, process.env);
  if (script)
    return problemLines(
      verdict,
      shellSpeller(() => shellLine(["node", path.relative(step.cwd ?? project.base, script.file)])),
    );
  const { asSet } = verdict;
  return problemLines(
    asSet ? { ...verdict, fix: asSet } : verdict,
    shellSpeller(() => (asSet ? "store-guard" : TOOL_NAME)),
  );
}

function guardCommandFor(hasShims: boolean): string {
  return hasShims ? "store-guard" : packagePath("shims/store-guard");
}

/**
 * The hint for each denied step whose record has lost work. Only the project of the first such step is searched,
 * so that the hook answers in time.
 */
function recoveryHintsFor(denied: readonly Simulated[], hasShims: boolean): Map<Simulated, string | undefined> {
  const onRecords = denied.flatMap((step) => {
    const file = step.verdict.change?.file;
    return file !== undefined && "view" in step ? [{ step, file, view: step.view }] : [];
  });
  const view = onRecords[0]?.view;
  if (!view) return new Map();
  const inProject = onRecords.filter(({ step }) => step.project.store === view.project.store);
  const hints = recoveryHints(view, new Set(inProject.map(({ file }) => file)), guardCommandFor(hasShims));
  return new Map(inProject.map(({ step, file }) => [step, hints.get(file)]));
}

function linesOf(use: ToolUse, denied: Simulated, hasShims: boolean): Line[] {
  const { step, verdict } = denied;
  if (step.type === "discard") {
    const fixText = (verdict as DiscardVerdict).spellFix(guardCommandFor(hasShims));
    return problemLines({ ...verdict, fix: [] }, () => (hasControls(fixText ?? "") ? undefined : fixText));
  }
  if (step.type === "edit") return editLines(verdict, denied, hasShims);
  return problemLines(verdict, use.type === "store" ? asStoreToolInput : shellSpeller(() => step.opening));
}

/**
 * The reason to deny, or undefined to allow. Warnings are left to the door that a call then passes, except the one that
 * says what the hook itself could not check.
 * With a `caller`, the edits that are allowed are noted as theirs.
 */
export function answer(use: ToolUse, hasShims: boolean, caller?: Caller): string | undefined {
  const sessionFolder = use.cwd && isFolder(use.cwd) ? use.cwd : process.cwd();
  const denied: Simulated[] = [];
  const foreseen = new ForeseenChanges();
  let uncheckedMove: string | undefined;
  const author = authorInHook(caller ?? {}, process.env);
  const sessionProject = findProject(sessionFolder);
  // The agent's sandbox may have kept its calls from linking the history and the log.
  linkHistories(sessionProject.store);
  linkLogs(sessionProject);
  try {
    const steps = stepsOf(use);
    for (const simulated of simulate(steps, sessionFolder, foreseen)) {
      const { step, verdict, project } = simulated;
      const isAudit = isAuditMode(process.env) || step.isAudit;
      uncheckedMove ??= verdict.warnings.find(({ code }) => code === "unchecked-move")?.reason;
      if (isAudit || isBlocked(verdict)) {
        writeLog(
          { project, door: "hook", isAudit, author },
          "call" in verdict ? verdictRecord(verdict, isAudit) : changeRecord(step.type, verdict, isAudit),
        );
      }
      if (!isAudit && isBlocked(verdict) && denied.push(simulated) >= MOST_REASONS) break;
    }
    if (caller && !isAuditMode(process.env)) {
      const isDenied = denied.length > 0;
      if (use.type === "shell" && decideOnWipe(use.command, sessionFolder, isDenied) === "snapshot")
        snapshotBefore(use.command, steps, sessionFolder);
      if (!isDenied) noteAllowed(use, caller, foreseen);
    }
  } catch (error) {
    writeLog(
      { project: sessionProject, door: "hook", isAudit: isAuditMode(process.env), author },
      faultRecord(describeFault(error)),
    );
    throw error;
  }
  if (denied.length === 0) {
    if (uncheckedMove) printWarnings([uncheckedMove]);
    return undefined;
  }
  const hints = recoveryHintsFor(denied, hasShims);
  const messages = denied.map((one) => ({
    lines: linesWithRecovery(linesOf(use, one, hasShims), hints.get(one)),
    cause: hints.get(one) === undefined ? blockCause(one.verdict) : "lost work",
    place: one.verdict.change && subjectOf(one.verdict.change),
  }));
  const blocks = manyCallsText({ count: messages.length, read: () => messages }, NO_MESSAGES, "", PLAIN);
  const unchecked = denied.length >= MOST_REASONS ? renderLines([STOPPED_EARLY], PLAIN) : "";
  const closing = closingLine(
    use,
    messages.flatMap(({ lines }) => lines),
  );
  return `${blockMessage([], PLAIN)}${blocks}${unchecked}${closing}\n`;
}
