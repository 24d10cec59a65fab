// Takes one writing call from its verdict to its entry in the history. The shim and the preload both come here.
//
// guardCall exits if the call is blocked. Otherwise it returns with the lock held and a transaction open, and its
// caller runs the real tool. The transaction is committed when the process exits.

import {
  describeFault,
  EXIT_BLOCKED,
  exitWith,
  isFailure,
  isTerminal,
  print,
  printWarnings,
  STDERR,
  STDOUT,
} from "../base/output.ts";
import { commandText, shellLine } from "../base/text/message.ts";
import { type Call, readCall } from "../check/call.ts";
import { expectedFiles, onlyAppends } from "../check/change.ts";
import { decide, type Verdict } from "../check/decide.ts";
import { forcedFilesOf, isBlocked } from "../check/judge.ts";
import { ProjectView, sourcesFor } from "../check/project-view.ts";
import { isStartedByServer, SERVER_LOCK_WAIT_SECONDS } from "../forge/mcp-server.ts";
import type { Project } from "../forge/project.ts";
import { runsInThisProcess, TOOL_NAME, type Tool } from "../forge/real-tool.ts";
import { adoptCaller } from "../history/server-callers.ts";
import { recoveryHint } from "../lost/recover-first.ts";
import { asStoreToolInput, shellSpeller, verdictMessage } from "../report/block.ts";
import { paintFor } from "../report/display.ts";
import { type Door, faultRecord, isAuditMode, logDecisions, verdictRecord } from "../report/log.ts";
import { type EnclosingCall, readEnclosingCall } from "../transaction/nested-call.ts";
import { beginTransaction, type Plan, type Transaction, type Work } from "../transaction/transaction.ts";
import { saveWaitingInput, withSavedInput } from "./waiting-input.ts";

export interface WriteRequest {
  door: Door;
  argv: readonly string[];
  project: Project;
  /** Undefined if the real tool was not found. The call is still judged. */
  tool: Tool | undefined;
  /** The words that the caller typed before the arguments, such as `store-cli`. A suggested call starts with them. */
  typedCommand(): string[];
}

export interface CheckedCall {
  /** The arguments for the real tool. */
  argv: readonly string[];
  /** The lock that is held for this call. A child process is told of it, so that it does not wait for it. */
  lockFile?: string;
  /** Commits the transaction. It runs when this process exits, and a caller may run it earlier. */
  finish?(exitCode: number | undefined): void;
}

interface CallPlan extends Plan {
  /** Absent if a rule threw, or if the shim that started this process has judged the call already. */
  verdict?: Verdict;
  /** The warning to print if a rule threw. */
  fault?: string;
}

/** Judges the call. If a rule throws, the call is allowed with a warning, and still gets its lock and its journal. */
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

/** Warnings go to stderr, except under Forge's MCP server, which shows its model only a successful call's stdout. */
function warningOutput(): number {
  return isStartedByServer() ? STDOUT : STDERR;
}

/** Prints the block or the warnings, if there are any, and exits if the call is blocked. Audit mode prints nothing. */
function reportAndExitIfBlocked(
  { typedCommand }: WriteRequest,
  { verdict, fault, isRefused }: CallPlan,
  view: ProjectView,
  warnings: readonly string[] = [],
): void {
  const recovery = isRefused ? recoveryHint(view, verdict) : undefined;
  const notices = [...view.notices, ...warnings];
  if (fault) notices.unshift(fault);
  const hasMessage = isRefused || Boolean(verdict?.warnings.length) || notices.length > 0;
  if (!hasMessage || isAuditMode(process.env)) return;
  const spell = isStartedByServer() ? asStoreToolInput : shellSpeller(() => shellLine(typedCommand()));
  const message = verdictMessage(verdict, spell, notices, paintFor(STDERR), {
    offersForce: isRefused && isTerminal(STDERR) && !view.sources.isForAgent(),
    recovery,
  });
  print(isRefused ? STDERR : warningOutput(), message);
  if (isRefused) process.exit(EXIT_BLOCKED);
}

/** Describes the call for the lock and the history. */
function workFor({ door, argv }: WriteRequest, call: Call, outer: EnclosingCall | undefined): Work {
  // `outer` describes the guarded process that started this one, if there is one. See transaction/nested-call.ts.
  const isInsideOtherWriter = outer?.lockFile || outer?.isChecked;
  return {
    door,
    name: call.name,
    command: commandText([TOOL_NAME, ...argv]),
    kind: "call",
    longestWait: isStartedByServer() ? SERVER_LOCK_WAIT_SECONDS : undefined,
    enclosing: isInsideOtherWriter ? { writesEntry: outer.chain.length > 0 } : undefined,
  };
}

/**
 * Arranges for the transaction to be committed when this process exits, and returns the function that does it. Forge's
 * script may finish its work later or call process.exit, so no earlier moment is sure to follow its writes.
 */
function commitAtExit(transaction: Transaction, plan: CallPlan): (exitCode: number | undefined) => void {
  const finish = (exitCode: number | undefined): void => {
    transaction.commit(plan, { hasSucceeded: exitCode === 0 });
    printWarnings(transaction.warnings.splice(0), warningOutput());
  };
  process.prependListener("exit", finish);
  return finish;
}

function checkCall(request: WriteRequest, call: Call): CheckedCall {
  const { door, argv, project, tool } = request;
  adoptCaller(project.store, argv);
  const isAudit = isAuditMode(process.env);
  const view = new ProjectView(project, sourcesFor(project, tool));
  // If the real tool is a wrapper, the shim that started it may have judged this same call already.
  const outer = process.env.STORE_GUARD_MARK ? readEnclosingCall(argv, project.store) : undefined;
  const judge = (current: ProjectView): CallPlan =>
    outer?.isChecked ? { isRefused: false } : planCall(call, current, isAudit);

  // These calls get no lock and no transaction. Without a tool, or in a dry run, nothing is written. In audit mode the
  // guard only logs its verdict, and the real tool writes as it would without the guard.
  if (!tool || isAudit || call.isDryRun) {
    const plan = judge(view);
    logDecisions(project, door, plan.logRecords ?? []);
    reportAndExitIfBlocked(request, plan, view);
    return { argv };
  }

  saveWaitingInput(call, view);
  // The call is judged under the lock, so that no other writer changes the record between the verdict and the write.
  const { plan, transaction } = beginTransaction(view, workFor(request, call, outer), judge);
  reportAndExitIfBlocked(request, plan, view, transaction.warnings.splice(0));
  const finish = commitAtExit(transaction, plan);

  // The journal cannot intercept every write, such as a child process's, so it saves the expected files beforehand.
  const change = plan.verdict?.change;
  const isInOtherProcess = !runsInThisProcess(tool);
  if (change)
    transaction.journal?.expect(expectedFiles(change, project), { onlyAppends: onlyAppends(change), isInOtherProcess });
  return { argv: withSavedInput(call, view), lockFile: transaction.lock?.file, finish };
}

/**
 * Checks a call and opens its transaction. The process exits if the call is blocked, or on an expected failure such as
 * a lock that stays busy. Any other error is a fault in the guard: it prints a warning, and the real tool still runs.
 */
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
