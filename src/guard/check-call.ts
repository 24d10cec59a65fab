// Begins the transaction of one writing call, and reports its verdict. The real tool runs after this returns.

import { describeFault } from "../base/failure.ts";
import { isTerminal, print, STDERR, STDOUT } from "../base/output.ts";
import { loadBundle } from "../base/package-files.ts";
import { commandText, shellLine } from "../base/text/shell-quote.ts";
import type { Call } from "../check/call/call.ts";
import { readCall } from "../check/call/read-call.ts";
import { expectedFiles, onlyAppends } from "../check/change.ts";
import type { Verdict } from "../check/decide.ts";
import { decide } from "../check/decide.ts";
import { forcedFile, isBlocked } from "../check/judge.ts";
import { ProjectView, sourcesFor } from "../check/project-view.ts";
import { isStartedByServer, SERVER_LOCK_WAIT_SECONDS } from "../forge/mcp-server.ts";
import type { Project } from "../forge/project.ts";
import type { Tool } from "../forge/real-tool.ts";
import { runsInThisProcess, TOOL_NAME } from "../forge/real-tool.ts";
import type { Line } from "../report/block.ts";
import { asStoreToolInput, renderLines, shellSpeller, verdictLines, warningLines } from "../report/block.ts";
import type { Door } from "../report/log.ts";
import { faultRecord, isAuditMode, verdictRecord } from "../report/log.ts";
import { paintFor } from "../report/paint.ts";
import type { Plan, Work } from "./transaction.ts";
import { Transaction } from "./transaction.ts";
import { saveWaitingInput, withSavedInput } from "./waiting-input.ts";

export interface WriteRequest {
  door: Door;
  argv: readonly string[];
  project: Project;
  tool: Tool | undefined;
  /** The words that the caller put before the arguments. */
  opening(): string[];
}

export interface CheckedCall {
  isBlocked: boolean;
  /** The arguments for the real tool. */
  argv: readonly string[];
  lockFile?: string;
  /** Ends the transaction. It is called when this process exits, if not before. */
  finish?(exitCode: number | undefined): void;
}

interface CallPlan extends Plan {
  verdict?: Verdict;
  fault?: string;
}

/** An exception in a rule is caught here, so that the call still gets its lock and its journal. */
function planCall(call: Call, view: ProjectView, isAudit: boolean): CallPlan {
  try {
    const verdict = decide(call, view);
    const record = verdictRecord(verdict, isAudit);
    return {
      verdict,
      isRefused: !isAudit && isBlocked(verdict),
      logRecords: record ? [record] : [],
      forcedFiles: new Set(forcedFile(verdict)),
    };
  } catch (error) {
    const fault = describeFault(error);
    return { fault, isRefused: false, logRecords: [faultRecord(fault)] };
  }
}

function printMessage(lines: readonly Line[]): void {
  const isWarning = lines[0]?.[0] === "warning";
  if (lines.length > 0) print(isWarning && isStartedByServer() ? STDOUT : STDERR, renderLines(lines, paintFor(STDERR)));
}

function report(request: WriteRequest, { verdict, fault }: CallPlan, notices: string[]): void {
  if (verdict && !isBlocked(verdict) && verdict.warnings.length + notices.length === 0) return;
  const spell = isStartedByServer() ? asStoreToolInput : shellSpeller(() => shellLine(request.opening()));
  const lines = verdict
    ? verdictLines(verdict, spell, notices, isBlocked(verdict) && isTerminal(STDERR))
    : warningLines([], [fault ?? "", ...notices]);
  printMessage(lines);
}

export function checkCall(request: WriteRequest): CheckedCall {
  const { door, argv, project, tool } = request;
  const call = readCall(argv);
  if (!call) return { isBlocked: false, argv };
  const isAudit = isAuditMode(process.env);
  const view = new ProjectView(project, sourcesFor(project, tool));
  const enclosing = process.env.STORE_GUARD_MARK
    ? loadBundle("nested-call").readEnclosingCall(argv, project.store)
    : undefined;
  const writes = tool !== undefined && !isAudit && !call.isDryRun;
  if (writes) saveWaitingInput(call, view);

  const ownScope = enclosing?.lockFile || enclosing?.isChecked ? "nested" : "call";
  const work: Work = {
    door,
    name: call.name,
    command: commandText([TOOL_NAME, ...argv]),
    scope: writes ? ownScope : "none",
    longestWait: isStartedByServer() ? SERVER_LOCK_WAIT_SECONDS : undefined,
    isRecordedOutside: Boolean(enclosing?.chain.length),
  };
  const transaction = new Transaction<CallPlan>(view, work, (locked) =>
    enclosing?.isChecked ? { isRefused: false, logRecords: [] } : planCall(call, locked, isAudit),
  );
  const { plan, journal, lock, warnings } = transaction;
  if (!isAudit) report(request, plan, [...view.notices, ...warnings]);
  if (plan.isRefused) return { isBlocked: true, argv };

  const finish = (exitCode: number | undefined): void => {
    const late = transaction.commit(exitCode === 0);
    if (late.length > 0) printMessage(warningLines([], late));
  };
  process.prependListener("exit", finish);
  const change = plan.verdict?.change;
  const isInOtherProcess = !runsInThisProcess(tool);
  if (change) journal?.expect(expectedFiles(change, project), { onlyAppends: onlyAppends(change), isInOtherProcess });
  return { isBlocked: false, argv: withSavedInput(call, view), lockFile: lock?.file, finish };
}
