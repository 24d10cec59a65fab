// The way of one write, such as `store-cli update-status task T1 status planned`, through the shim or the preload.
//
// 1. `checkWrite` finds the project and the real tool.
// 2. `guardCall` takes the store's lock, and asks check/decide.ts for a verdict. A blocked call exits here.
// 3. Otherwise both return, with the lock held and a transaction open, and the real tool runs. shim.ts starts it, or
//    under the preload Node does. The transaction saves each file's old content before the tool changes it.
// 4. When the process exits, `finish` adds the entry to the history and releases the lock.
//
// The build makes one bundle of this file and its imports, so that a write loads them with one read of V8's code cache.

import path from "node:path";
import {
  debug,
  describeFault,
  EXIT_BLOCKED,
  isFailure,
  isTerminal,
  print,
  printWarnings,
  STDERR,
  STDOUT,
} from "../base/output.ts";
import { isFile, programsOnPath } from "../base/paths.ts";
import { commandLineOf } from "../base/runtime.ts";
import { commandText, shellLine } from "../base/text.ts";
import { readCall } from "../check/call.ts";
import { expectedFiles, onlyAppends } from "../check/change.ts";
import { decide, type Verdict } from "../check/decide.ts";
import { forcedFilesOf, isBlocked } from "../check/judge.ts";
import { ProjectView, sourcesFor } from "../check/project-view.ts";
import type { Call } from "../check/verbs.ts";
import { isStartedByServer, SERVER_LOCK_WAIT_SECONDS } from "../forge/mcp-server.ts";
import { findProject, runsInThisProcess, SCRIPT_NAME, TOOL_NAME, withExportedMoves } from "../forge/project.ts";
import { adoptCaller } from "../history/author.ts";
import { recoveryHint } from "../lost/recover-first.ts";
import { asStoreToolInput, shellSpeller, verdictMessage } from "../report/block.ts";
import { paintFor } from "../report/display.ts";
import { faultRecord, isAuditMode, logDecisions, verdictRecord } from "../report/log.ts";
import { readEnclosingCall } from "../transaction/nested-call.ts";
import { beginTransaction, type Plan, type Work } from "../transaction/transaction.ts";
import { type FoundTool, findToolForShim } from "./find-tool.ts";
import { saveWaitingInput, withSavedInput } from "./waiting-input.ts";

export interface WriteRequest {
  door: "shim" | "preload";
  /** The path by which the shim was started, or under the preload the script that Node is about to run. */
  program: string;
  argv: readonly string[];
}

export interface AllowedCall extends FoundTool {
  /** The arguments for the real tool. Where the call names a pipe that the guard has read, they name a copy instead. */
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

/** Returns undefined if the preload finds that the script is not Forge's store-cli. */
export function checkWrite(request: WriteRequest): AllowedCall | undefined {
  const { door, program, argv } = request;
  const found = door === "shim" ? findToolForShim(argv) : recogniseScript(program);
  const call = found && readCall(argv);
  return call ? guardCall(request, call, found) : found && { ...found, argv };
}

function guardCall(request: WriteRequest, call: Call, found: FoundTool): AllowedCall {
  const { door, argv } = request;
  const { project } = found;
  const tool = isFailure(found.tool) ? undefined : found.tool;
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
    return { ...found, argv };
  }

  saveWaitingInput(call, view);
  const work: Work = {
    door,
    name: call.name,
    command: commandText([TOOL_NAME, ...argv]),
    kind: "call",
    longestWait: isStartedByServer() ? SERVER_LOCK_WAIT_SECONDS : undefined,
    enclosing: outer?.lockFile || outer?.isChecked ? { writesEntry: outer.chain.length > 0 } : undefined,
  };
  // The call is judged under the lock, so that no other writer changes the record between the verdict and the write.
  const { plan, transaction } = beginTransaction(view, work, judge);
  reportAndExitIfBlocked(request, plan, view, transaction.warnings.splice(0));

  const finish = (exitCode: number | undefined): void => {
    transaction.commit(plan, { hasSucceeded: exitCode === 0 });
    printWarnings(transaction.warnings.splice(0), warningOutput());
  };
  // Forge's script may finish its work later or call process.exit, so only the exit is sure to follow its writes.
  process.prependListener("exit", finish);

  // The journal cannot intercept every write, such as a child process's, so it saves the expected files beforehand.
  const change = plan.verdict?.change;
  const isInOtherProcess = !runsInThisProcess(tool);
  if (change)
    transaction.journal?.expect(expectedFiles(change, project), { onlyAppends: onlyAppends(change), isInOtherProcess });
  return { ...found, argv: withSavedInput(call, view), lockFile: transaction.lock?.file, finish };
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
  request: WriteRequest,
  { verdict, fault, isRefused }: CallPlan,
  view: ProjectView,
  warnings: readonly string[] = [],
): void {
  const recovery = isRefused ? recoveryHint(view, verdict) : undefined;
  const notices = [...view.notices, ...warnings];
  if (fault) notices.unshift(fault);
  const hasMessage = isRefused || Boolean(verdict?.warnings.length) || notices.length > 0;
  if (!hasMessage || isAuditMode(process.env)) return;
  const spell = isStartedByServer() ? asStoreToolInput : shellSpeller(() => shellLine(commandAsTyped(request)));
  const message = verdictMessage(verdict, spell, notices, paintFor(STDERR), {
    offersForce: isRefused && isTerminal(STDERR) && !view.sources.isForAgent(),
    recovery,
  });
  print(isRefused ? STDERR : warningOutput(), message);
  if (isRefused) process.exit(EXIT_BLOCKED);
}

/** Forge's store-cli is recognised by the table of status moves that it exports. */
function recogniseScript(script: string): FoundTool | undefined {
  const project = findProject(process.cwd());
  debug("real tool", `${script}, from the command line`);
  const tool = withExportedMoves({ file: script, origin: "the command line" }, project);
  if (tool.moves) return { project, tool };
  const isNamedLikeForge = script.endsWith(`/${SCRIPT_NAME}`) && isFile(script);
  // The shim sets this variable for a tool that it starts, and has checked the call already.
  const isUnderShim = Boolean(process.env.STORE_GUARD_MARK);
  if (isNamedLikeForge && !isUnderShim)
    printWarnings([
      `${script} does not export isLegalTransition as Forge's does, so this call runs unchecked. Reinstall Forge's tools, or upgrade store-guard.`,
    ]);
  return undefined;
}

/** The words that the caller typed before the arguments, such as `store-cli`. A suggested call starts with them. */
function commandAsTyped({ door, program, argv }: WriteRequest): string[] {
  if (door === "shim")
    return [programsOnPath(TOOL_NAME, process.env.PATH)[0] === path.resolve(program) ? TOOL_NAME : program];
  // Node makes the script's path absolute. Only Linux still shows it as it was typed, so others get the absolute path.
  const words = commandLineOf(process.pid).slice(0, -argv.length);
  return path.resolve(words.at(-1) ?? "") === program ? words : [process.argv0, program];
}
