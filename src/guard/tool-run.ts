// The preload for Forge's other tools, and for any script that loads its store library. What they write is not known
// beforehand, so a transaction begins at the first write into the store, and its changes are judged when it ends.

import path from "node:path";
import { describeFault, EXIT_BLOCKED, isFailure } from "../base/failure.ts";
import { isTerminal, print, printWarnings, STDERR } from "../base/output.ts";
import { isFile } from "../base/paths.ts";
import { claimThisProcess, runtimeProblem } from "../base/runtime.ts";
import { commandText } from "../base/text/shell-quote.ts";
import { changeOfFile } from "../check/change.ts";
import type { Problem } from "../check/judge.ts";
import { FORCEABLE_RULES, forcedFile, judgeChange } from "../check/judge.ts";
import { ProjectView, sourcesFor } from "../check/project-view.ts";
import { CONSENT, hasConsent } from "../forge/force.ts";
import { serverFolder } from "../forge/mcp-server.ts";
import type { Project } from "../forge/project.ts";
import { findProject, findRoot } from "../forge/project.ts";
import { findProjectScript, identified, SCRIPT_NAME } from "../forge/real-tool.ts";
import { problemLines, renderLines } from "../report/block.ts";
import type { LogRecord } from "../report/log.ts";
import { changeRecord, isAuditMode, writeLog } from "../report/log.ts";
import { paintFor } from "../report/paint.ts";
import { fileChanges } from "../store/file-changes.ts";
import { interceptAsyncWritesToo, interceptWrites, stopIntercepting } from "../store/intercept-writes.ts";
import type { Journal } from "../store/journal.ts";
import { describeUndone } from "../store/roll-back.ts";
import { storedFrom } from "../store/source.ts";
import { exitWith } from "./exit.ts";
import { readEnclosingCall, shareLockWithChildren } from "./nested-call.ts";
import type { Plan, Work } from "./transaction.ts";
import { Transaction } from "./transaction.ts";

/** A program that is not Forge's own may run for hours, so it keeps the lock only this long, or until it next waits. */
const LONGEST_HOLD_MS = 1000;

interface RunPlan extends Plan {
  logRecords: LogRecord[];
  forcedFiles: Set<string>;
}

/** Ends the open transaction, if there is one. Returns whether its changes stand. */
let endOpenRun: (() => boolean) | undefined;

const script = process.argv[1] ?? "node";

function judgeRun({ notes }: Journal, view: ProjectView, plan: RunPlan): Problem[] {
  const blocks: Problem[] = [];
  for (const { file, before, after } of fileChanges(view.project.store, notes)) {
    const change = before && after && changeOfFile(file, storedFrom(before), after);
    if (!change) continue;
    const judgement = judgeChange({ ...change, isSummed: true }, view, FORCEABLE_RULES, hasConsent(process.env));
    const record = changeRecord(path.basename(script), judgement, false);
    if (record) plan.logRecords.push(record);
    for (const forced of forcedFile(judgement)) plan.forcedFiles.add(forced);
    printWarnings(judgement.warnings.map(({ reason }) => reason));
    blocks.push(...judgement.blocks);
  }
  return blocks;
}

/** Returns whether the changes stand. */
function endRun(transaction: Transaction<RunPlan>, view: ProjectView): boolean {
  let blocks: Problem[] = [];
  try {
    if (transaction.journal) blocks = judgeRun(transaction.journal, view, transaction.plan);
  } catch (error) {
    printWarnings([describeFault(error)]);
  }
  if (blocks.length === 0) {
    printWarnings(transaction.commit());
    return true;
  }
  for (const record of transaction.plan.logRecords)
    writeLog({ project: view.project, door: "tool", isAudit: false }, record);
  const undone = `What ${path.basename(script)} wrote to the store under this lock was taken back: ${describeUndone(transaction.rollBack())}.`;
  const hint = isTerminal(STDERR) ? `${undone} To do this on purpose, set ${CONSENT}.` : undone;
  const lines = problemLines({ blocks: blocks.map(({ rule, reason }) => ({ rule, reason, hint })) });
  print(STDERR, renderLines([["block", "true"], ...lines], paintFor(STDERR)));
  return false;
}

function beginRun(project: Project): Journal | undefined {
  const beside = `${path.dirname(script)}/${SCRIPT_NAME}`;
  const found = isFile(beside)
    ? { file: beside, origin: "the tool's folder" }
    : findProjectScript(project, process.env);
  const view = new ProjectView(project, sourcesFor(project, found && identified(found, project)));
  const enclosing = readEnclosingCall([], project.store);
  const command = commandText([path.basename(script), ...process.argv.slice(2)]);
  const work: Work = { door: "tool", name: "tool", command, scope: enclosing.lockFile ? "nested" : "tool" };
  const transaction = new Transaction<RunPlan>(view, work, () => ({
    isRefused: false,
    logRecords: [],
    forcedFiles: new Set(),
  }));
  printWarnings(transaction.warnings);
  const stopSharing = transaction.lock && shareLockWithChildren(transaction.lock.file);

  endOpenRun = (): boolean => {
    endOpenRun = undefined;
    stopSharing?.();
    return endRun(transaction, view);
  };
  const giveLockBack = (): void => {
    if (endOpenRun?.() === false) process.exit(EXIT_BLOCKED);
    beginAtFirstWrite([project]);
  };
  if (!isFile(beside)) setTimeout(giveLockBack, LONGEST_HOLD_MS).unref();
  return transaction.journal;
}

function beginAtFirstWrite(projects: readonly Project[]): void {
  interceptWrites(projects, (project) => {
    try {
      return beginRun(project);
    } catch (error) {
      if (isFailure(error)) exitWith(error, "store-guard");
      printWarnings([describeFault(error)]);
      return void stopIntercepting();
    }
  });
}

/** A listener of the guard's own would miss what the script writes in one of its own. */
function endAfterExitListeners(): void {
  const emit = process.emit as (event: string, ...args: unknown[]) => boolean;
  const emitThenEnd = (event: string, ...args: unknown[]): boolean => {
    try {
      return emit.call(process, event, ...args);
    } finally {
      if (event === "exit" && endOpenRun?.() === false) process.exitCode = EXIT_BLOCKED;
    }
  };
  process.emit = emitThenEnd as typeof process.emit;
}

if (claimThisProcess() && !isAuditMode(process.env) && !runtimeProblem()) {
  // Most tools write to the working folder's project, and some to the agent's or to the one that holds them.
  const folders = [process.cwd(), serverFolder(process.env, undefined), path.dirname(script)];
  const roots = new Set(folders.flatMap((folder) => (folder && findRoot(path.resolve(folder))) ?? []));
  endAfterExitListeners();
  beginAtFirstWrite([...roots].map(findProject));
  interceptAsyncWritesToo();
}
