// Begins the transaction of one writing call, and reports its verdict. The real tool runs after this returns.

import { exitWith } from "../base/exit.ts";
import { describeFault, EXIT_BLOCKED, isFailure } from "../base/failure.ts";
import { isTerminal, print, printWarnings, STDERR, STDOUT } from "../base/output.ts";
import { commandText, shellLine } from "../base/text/shell-quote.ts";
import type { Call } from "../check/call/call.ts";
import { readCall } from "../check/call/read-call.ts";
import { expectedFiles, onlyAppends } from "../check/change.ts";
import { decide, type Verdict } from "../check/decide.ts";
import { forcedFilesOf, isBlocked } from "../check/judge.ts";
import { ProjectView } from "../check/project-view.ts";
import { sourcesFor } from "../check/sources.ts";
import { isStartedByServer, SERVER_LOCK_WAIT_SECONDS } from "../forge/mcp-server.ts";
import type { Project } from "../forge/project.ts";
import { runsInThisProcess, TOOL_NAME, type Tool } from "../forge/real-tool.ts";
import { asStoreToolInput, shellSpeller, verdictMessage } from "../report/block.ts";
import { type Door, faultRecord, isAuditMode, logDecisions, verdictRecord } from "../report/log.ts";
import { paintFor } from "../report/paint.ts";
import { recoveryHint } from "../report/recover-first.ts";
import { readEnclosingCall } from "../transaction/nested-call.ts";
import { beginTransaction, type Plan, type Work } from "../transaction/transaction.ts";
import { saveWaitingInput, withSavedInput } from "./waiting-input.ts";

export interface WriteRequest {
  door: Door;
  argv: readonly string[];
  project: Project;
  tool: Tool | undefined;
  /** The words that the caller put before the arguments. */
  typedCommand(): string[];
}

export interface CheckedCall {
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
      forcedFiles: new Set(forcedFilesOf(verdict)),
    };
  } catch (error) {
    const fault = describeFault(error);
    return { fault, isRefused: false, logRecords: [faultRecord(fault)] };
  }
}

/** Forge's MCP server gives its model only the stdout of a call that succeeds. */
function warningOutput(): number {
  return isStartedByServer() ? STDOUT : STDERR;
}

function report(
  { typedCommand }: WriteRequest,
  { verdict, fault, isRefused }: CallPlan,
  view: ProjectView,
  warnings: readonly string[] = [],
): void {
  const recovery = isRefused ? recoveryHint(view, verdict) : undefined;
  const notices = [...view.notices, ...warnings];
  if (fault) notices.unshift(fault);
  if (isAuditMode(process.env) || (!isRefused && !verdict?.warnings.length && notices.length === 0)) return;
  const spell = isStartedByServer() ? asStoreToolInput : shellSpeller(() => shellLine(typedCommand()));
  const message = verdictMessage(verdict, spell, notices, paintFor(STDERR), {
    offersForce: isRefused && isTerminal(STDERR),
    recovery,
  });
  print(isRefused ? STDERR : warningOutput(), message);
  if (isRefused) process.exit(EXIT_BLOCKED);
}

function checkCall(request: WriteRequest, call: Call): CheckedCall {
  const { door, argv, project, tool } = request;
  const isAudit = isAuditMode(process.env);
  const view = new ProjectView(project, sourcesFor(project, tool));
  const outer = process.env.STORE_GUARD_MARK ? readEnclosingCall(argv, project.store) : undefined;
  const judge = (current: ProjectView): CallPlan =>
    outer?.isChecked ? { isRefused: false } : planCall(call, current, isAudit);
  if (!tool || isAudit || call.isDryRun) {
    const plan = judge(view);
    logDecisions(project, door, plan.logRecords ?? []);
    report(request, plan, view);
    return { argv };
  }

  saveWaitingInput(call, view);
  const work: Work = {
    door,
    name: call.name,
    command: commandText([TOOL_NAME, ...argv]),
    kind: "call",
    longestWait: isStartedByServer() ? SERVER_LOCK_WAIT_SECONDS : undefined,
    enclosing: outer?.lockFile || outer?.isChecked ? { records: outer.chain.length > 0 } : undefined,
  };
  const { plan, transaction } = beginTransaction(view, work, judge);
  report(request, plan, view, transaction.warnings.splice(0));
  const finish = (exitCode: number | undefined): void => {
    transaction.commit(plan, { hasLanded: exitCode === 0 });
    printWarnings(transaction.warnings.splice(0), warningOutput());
  };
  process.prependListener("exit", finish);
  const change = plan.verdict?.change;
  const isInOtherProcess = !runsInThisProcess(tool);
  if (change)
    transaction.journal?.expect(expectedFiles(change, project), { onlyAppends: onlyAppends(change), isInOtherProcess });
  return { argv: withSavedInput(call, view), lockFile: transaction.lock?.file, finish };
}

/** Ends the process if the call is blocked. If the checks throw, it warns, and the real tool still runs. */
export function guardCall(request: WriteRequest): CheckedCall {
  try {
    const call = readCall(request.argv);
    if (call) return checkCall(request, call);
  } catch (error) {
    if (isFailure(error)) exitWith(error);
    printWarnings([describeFault(error)]);
  }
  return { argv: request.argv };
}
