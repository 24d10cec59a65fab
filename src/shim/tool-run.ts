// The preload for Forge's other tools, and for any script that loads its store library. What they write is not known
// beforehand, so a transaction begins at the first write into the store, and its changes are judged when it ends.

import path from "node:path";
import { exitWith } from "../base/exit.ts";
import { describeFault, EXIT_BLOCKED, isFailure } from "../base/failure.ts";
import { isTerminal, print, printWarnings, STDERR } from "../base/output.ts";
import { isFile } from "../base/paths.ts";
import { claimThisProcess, runtimeProblem } from "../base/runtime.ts";
import { commandText } from "../base/text/shell-quote.ts";
import { FORCEABLE_RULES, forcedFile, type Problem } from "../check/judge.ts";
import { judgeFileChange } from "../check/judge-file.ts";
import { ProjectView } from "../check/project-view.ts";
import { sourcesFor } from "../check/sources.ts";
import { CONSENT, hasConsent } from "../forge/force.ts";
import { serverFolder } from "../forge/mcp-server.ts";
import { findProject, findRoot, type Project } from "../forge/project.ts";
import { findProjectScript, SCRIPT_NAME, withExportedMoves } from "../forge/real-tool.ts";
import { blockMessage, problemLines } from "../report/block.ts";
import { changeRecord, isAuditMode, type LogRecord, logDecisions } from "../report/log.ts";
import { paintFor } from "../report/paint.ts";
import { describeUndone } from "../report/undone.ts";
import { storedFrom } from "../store/source.ts";
import { fileChanges } from "../transaction/file-changes.ts";
import { interceptAsyncWritesToo, interceptWrites, stopIntercepting } from "../transaction/intercept-writes.ts";
import type { Journal } from "../transaction/journal.ts";
import { readEnclosingCall, shareLockWithChildren } from "../transaction/nested-call.ts";
import { beginTransaction, type Plan, type Transaction, type Work } from "../transaction/transaction.ts";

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
    const judgement = judgeFileChange(file, storedFrom(before), after, view, {
      rules: FORCEABLE_RULES,
      isSummed: true,
      isForced: hasConsent(process.env),
    });
    const record = changeRecord(path.basename(script), judgement, false);
    if (record) plan.logRecords.push(record);
    for (const forced of forcedFile(judgement)) plan.forcedFiles.add(forced);
    printWarnings(judgement.warnings.map(({ reason }) => reason));
    blocks.push(...judgement.blocks);
  }
  return blocks;
}

/** Returns whether the changes stand. */
function endRun(transaction: Transaction, view: ProjectView): boolean {
  const plan: RunPlan = { isRefused: false, logRecords: [], forcedFiles: new Set() };
  let blocks: Problem[] = [];
  try {
    if (transaction.journal) blocks = judgeRun(transaction.journal, view, plan);
  } catch (error) {
    printWarnings([describeFault(error)]);
  }
  if (blocks.length === 0) {
    transaction.commit(plan);
    printWarnings(transaction.warnings);
    return true;
  }
  logDecisions(view.project, "tool", plan.logRecords);
  const undone = `What ${path.basename(script)} wrote to the store under this lock was taken back: ${describeUndone(transaction.rollBack())}.`;
  const hint = isTerminal(STDERR) ? `${undone} To do this on purpose, set ${CONSENT}.` : undone;
  const lines = problemLines({ blocks: blocks.map(({ rule, reason }) => ({ rule, reason, hint })) });
  print(STDERR, blockMessage(lines, paintFor(STDERR)));
  printWarnings(transaction.warnings);
  return false;
}

function beginRun(project: Project): Journal | undefined {
  const beside = `${path.dirname(script)}/${SCRIPT_NAME}`;
  const found = isFile(beside)
    ? { file: beside, origin: "the tool's folder" }
    : findProjectScript(project, process.env);
  const view = new ProjectView(project, sourcesFor(project, found && withExportedMoves(found, project)));
  const enclosing = readEnclosingCall([], project.store);
  const command = commandText([path.basename(script), ...process.argv.slice(2)]);
  const work: Work = {
    door: "tool",
    name: "tool",
    command,
    kind: "script",
    enclosing: enclosing.lockFile ? { records: false } : undefined,
  };
  const { transaction } = beginTransaction(view, work, () => ({ isRefused: false }));
  printWarnings(transaction.warnings.splice(0));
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
