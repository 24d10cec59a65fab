// The preload for Forge's other tools, and for any script that loads its store library. What they write is not known
// beforehand, so a transaction begins at a write into the store, and its changes are judged when it ends. For one of
// Forge's tools that is at its exit. Any other script may run for hours, so each of its writes is a transaction.

import path from "node:path";
import { exitWith } from "../base/exit.ts";
import { describeFault, EXIT_BLOCKED, isFailure } from "../base/failure.ts";
import { isTerminal, print, printWarnings, STDERR } from "../base/output.ts";
import { isFile, realPathOf } from "../base/paths.ts";
import { claimThisProcess, runtimeProblem } from "../base/runtime.ts";
import { commandText } from "../base/text/shell-quote.ts";
import { FORCEABLE_RULES, forcedFilesOf, type Problem } from "../check/judge.ts";
import { judgeFileChange } from "../check/judge-file.ts";
import { ProjectView } from "../check/project-view.ts";
import { sourcesFor } from "../check/sources.ts";
import { CONSENT, hasConsent } from "../forge/force.ts";
import { serverFolder } from "../forge/mcp-server.ts";
import { findProject, findRoot, type Project } from "../forge/project.ts";
import { findProjectScript, SCRIPT_NAME, withExportedMoves } from "../forge/real-tool.ts";
import { blockMessage, type Line, problemLines } from "../report/block.ts";
import { changeRecord, isAuditMode, type LogRecord, logDecisions } from "../report/log.ts";
import { manyWarningsText } from "../report/many-calls.ts";
import { paintFor } from "../report/paint.ts";
import { describeUndone, undoAdvice } from "../report/undone.ts";
import { storedFrom } from "../store/source.ts";
import { fileChanges } from "../transaction/file-changes.ts";
import {
  interceptAsyncWritesToo,
  interceptWrites,
  rememberReads,
  stopIntercepting,
  withoutIntercepting,
} from "../transaction/intercept-writes.ts";
import type { Journal } from "../transaction/journal.ts";
import { enclosingTool, shareLockWithChildren } from "../transaction/nested-call.ts";
import type { Reads } from "../transaction/stale-write.ts";
import { beginTransaction, type Plan, type Transaction, type Work } from "../transaction/transaction.ts";

/** A script that keeps a file open gives the lock back after this long. */
const LONGEST_HOLD_MS = 1000;

interface RunPlan extends Plan {
  logRecords: LogRecord[];
  forcedFiles: Set<string>;
}

/** Ends the open transaction, if there is one. Returns whether its changes stand. */
let endOpenRun: (() => boolean) | undefined;

const script = process.argv[1] ?? "node";
const toolBeside = `${path.dirname(realPathOf(path.resolve(script)))}/${SCRIPT_NAME}`;
const isForgeTool = isFile(toolBeside);
const reads: Reads = { contents: new Map(), yields: isForgeTool };
const views = new Map<Project, ProjectView>();

function judgeRun({ notes }: Journal, view: ProjectView, plan: RunPlan): Problem[] {
  const blocks: Problem[] = [];
  const warnings: Problem[] = [];
  for (const { file, before, after } of fileChanges(view.project.store, notes)) {
    const judgement = judgeFileChange(file, storedFrom(before), after, view, {
      rules: FORCEABLE_RULES,
      spansSeveralWrites: true,
      isForced: hasConsent(process.env),
    });
    const record = changeRecord(path.basename(script), judgement, false);
    if (record) plan.logRecords.push(record);
    for (const forced of forcedFilesOf(judgement)) plan.forcedFiles.add(forced);
    warnings.push(...judgement.warnings);
    blocks.push(...judgement.blocks);
  }
  if (warnings.length > 0) print(STDERR, manyWarningsText(warnings));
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
  const undone = transaction.rollBack();
  const stands = isForgeTool
    ? "All of its changes to the store were taken back"
    : "That write was taken back, and the earlier ones stay";
  const hint = "Change these records with store-guard set, which keeps their status and summaries.";
  const caution = isTerminal(STDERR) ? `To do this on purpose, run it again with ${CONSENT}.` : undefined;
  const lines = problemLines({
    blocks: blocks.map(({ rule, reason }, at) => ({ rule, reason, hint, caution: at === 0 ? caution : undefined })),
    restAt: "store-guard log",
  });
  const outcome: Line = [
    "hint",
    `${stands}: ${describeUndone(undone)}.${isForgeTool ? " What it wrote outside the store stays." : ""}${undoAdvice(undone)}`,
  ];
  print(
    STDERR,
    blockMessage(
      lines.toSpliced(
        lines.findIndex(([label]) => label === "hint"),
        0,
        outcome,
      ),
      paintFor(STDERR),
    ),
  );
  printWarnings(transaction.warnings);
  return false;
}

function viewOf(project: Project): ProjectView {
  const known = views.get(project);
  if (known) return known;
  const found = isForgeTool
    ? { file: toolBeside, origin: "the tool's folder" }
    : findProjectScript(project, process.env);
  const view = new ProjectView(project, sourcesFor(project, found && withExportedMoves(found, project)));
  views.set(project, view);
  return view;
}

function beginRun(project: Project, projects: readonly Project[]): Journal | undefined {
  const command = commandText([path.basename(script), ...process.argv.slice(2)]);
  const work: Work = {
    door: "tool",
    name: "tool",
    command,
    kind: "script",
    enclosing: enclosingTool(project.store),
    reads,
  };
  const { transaction } = beginTransaction(viewOf(project), work, () => ({ isRefused: false }));
  const { journal, lock } = transaction;
  printWarnings(transaction.warnings.splice(0));
  const stopSharing = lock && shareLockWithChildren(lock.file);
  const giveLockBack = (): void => {
    if (endOpenRun?.() === false) process.exit(EXIT_BLOCKED);
    beginAtNextWrite(projects);
  };
  const timer = isForgeTool ? undefined : setTimeout(giveLockBack, LONGEST_HOLD_MS).unref();
  endOpenRun = (): boolean => {
    endOpenRun = undefined;
    clearTimeout(timer);
    stopSharing?.();
    return withoutIntercepting(() => endRun(transaction, viewOf(project).reread()));
  };
  if (!isForgeTool) interceptWrites({ projects: [project], journal: () => journal, onIdle: giveLockBack });
  return journal;
}

function beginAtNextWrite(projects: readonly Project[]): void {
  const journal = (project: Project): Journal | undefined => {
    try {
      return beginRun(project, projects);
    } catch (error) {
      if (isFailure(error)) exitWith(error, "store-guard");
      printWarnings([describeFault(error)]);
      return void stopIntercepting();
    }
  };
  interceptWrites({ projects, journal });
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
  beginAtNextWrite([...roots].map(findProject));
  rememberReads(reads);
  interceptAsyncWritesToo();
}
