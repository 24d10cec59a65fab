// The preload's entry point for Forge's other tools, such as seed-store.cjs, and for any script that loads Forge's
// store library.
//
// What such a program will write is not known beforehand. So a transaction, called a run here, begins at its first
// write into the store. The changes are judged when the run ends, and are rolled back if a rule blocks them. One of
// Forge's tools has a single run, which ends when it exits. Any other script may work for hours, so each of its writes
// is a run of its own, and the lock is released in between.

import path from "node:path";
import {
  describeFault,
  EXIT_BLOCKED,
  exitWith,
  isFailure,
  isTerminal,
  print,
  printWarnings,
  STDERR,
} from "../base/output.ts";
import { isFile, realPathOf } from "../base/paths.ts";
import { claimThisProcess, runtimeProblem } from "../base/runtime.ts";
import { commandText } from "../base/text.ts";
import { CONSENT, hasConsent } from "../check/consent.ts";
import { FORCEABLE_RULES, forcedFilesOf, judgeFileChange, type Problem } from "../check/judge.ts";
import { isAgentCalling, ProjectView, sourcesFor } from "../check/project-view.ts";
import { serverFolder, WRITING_SCRIPTS } from "../forge/mcp-server.ts";
import {
  findProject,
  findProjectScript,
  findRoot,
  type Project,
  SCRIPT_NAME,
  withExportedMoves,
} from "../forge/project.ts";
import { adoptCaller } from "../history/author.ts";
import { blockMessage, type Line, problemLines } from "../report/block.ts";
import { manyWarningsText } from "../report/causes.ts";
import { describeUndone, type Undone, undoAdvice } from "../report/changes.ts";
import { paintFor } from "../report/display.ts";
import { changeRecord, isAuditMode, type LogRecord, logDecisions } from "../report/log.ts";
import { storedFrom } from "../store/source.ts";
import {
  interceptAsyncWritesToo,
  interceptWrites,
  rememberReads,
  stopIntercepting,
  withoutIntercepting,
} from "../transaction/intercept-writes.ts";
import type { Journal, Reads } from "../transaction/journal.ts";
import { shareLockWithChildren } from "../transaction/nested-call.ts";
import { fileChanges } from "../transaction/path-notes.ts";
import { beginTransaction, type Plan, type Transaction, type Work } from "../transaction/transaction.ts";

/** If a script keeps a store file open, its run is ended after this long, so that other writers get the lock. */
const LONGEST_HOLD_MS = 1000;

interface RunPlan extends Plan {
  logRecords: LogRecord[];
  forcedFiles: Set<string>;
}

type RunOutcome = "committed" | "rolled back";

/** Ends the run that is open. It is undefined between runs. */
let endOpenRun: (() => RunOutcome) | undefined;

const script = process.argv[1] ?? "node";
const toolBeside = `${path.dirname(realPathOf(path.resolve(script)))}/${SCRIPT_NAME}`;
/** Forge's tools are recognised by being in the same folder as its store-cli.cjs. */
const isForgeTool = isFile(toolBeside);
const reads: Reads = { contents: new Map(), otherWriterWins: isForgeTool };
const views = new Map<Project, ProjectView>();

/** Judges each file that the run changed, prints the warnings, and returns the blocks. It also fills in `plan`. */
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

/** The message for a run that was rolled back: the reasons, then what was taken back, then what to do instead. */
function rolledBackMessage(blocks: readonly Problem[], undone: Undone): string {
  const hint = "Change these records with store-guard set, which keeps their status and summaries.";
  const caution =
    isTerminal(STDERR) && !isAgentCalling() ? `To do this on purpose, run it again with ${CONSENT}.` : undefined;
  const lines = problemLines({
    blocks: blocks.map(({ rule, reason }, at) => ({ rule, reason, hint, caution: at === 0 ? caution : undefined })),
    fullListCommand: "store-guard log",
  });
  const takenBack = isForgeTool
    ? `All of its changes to the store were taken back: ${describeUndone(undone)}. What it wrote outside the store stays.`
    : `That write was taken back, and the earlier ones stay: ${describeUndone(undone)}.`;
  const outcome: Line = ["hint", `${takenBack}${undoAdvice(undone)}`];
  const firstHint = lines.findIndex(([label]) => label === "hint");
  return blockMessage(lines.toSpliced(firstHint, 0, outcome), paintFor(STDERR));
}

function endRun(transaction: Transaction, view: ProjectView): RunOutcome {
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
    return "committed";
  }
  logDecisions(view.project, "tool", plan.logRecords);
  const undone = transaction.rollBack();
  print(STDERR, rolledBackMessage(blocks, undone));
  printWarnings(transaction.warnings);
  return "rolled back";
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

/** Begins a run in the project that is about to be written to. `projects` are all those that are being watched. */
function beginRun(project: Project, projects: readonly Project[]): Journal | undefined {
  const command = commandText([path.basename(script), ...process.argv.slice(2)]);
  const work: Work = { door: "tool", name: "tool", command, kind: "script", reads };
  const { transaction } = beginTransaction(viewOf(project), work, () => ({ isRefused: false }));
  const { journal, lock } = transaction;
  printWarnings(transaction.warnings.splice(0));
  const stopSharing = lock && shareLockWithChildren(lock.file);
  const endRunAndWatchAgain = (): void => {
    if (endOpenRun?.() === "rolled back") process.exit(EXIT_BLOCKED);
    beginAtNextWrite(projects);
  };
  const timer = isForgeTool ? undefined : setTimeout(endRunAndWatchAgain, LONGEST_HOLD_MS).unref();
  endOpenRun = (): RunOutcome => {
    endOpenRun = undefined;
    clearTimeout(timer);
    stopSharing?.();
    return withoutIntercepting(() => endRun(transaction, viewOf(project).reread()));
  };
  if (!isForgeTool) interceptWrites({ projects: [project], journal: () => journal, onIdle: endRunAndWatchAgain });
  return journal;
}

function beginAtNextWrite(projects: readonly Project[]): void {
  const journal = (project: Project): Journal | undefined => {
    try {
      return beginRun(project, projects);
    } catch (error) {
      if (isFailure(error)) exitWith(error, "store-guard");
      printWarnings([describeFault(error)]);
      stopIntercepting();
      return undefined;
    }
  };
  interceptWrites({ projects, journal });
}

/**
 * Ends the open run after all of the process's `exit` listeners have run. It wraps process.emit because a listener
 * added here would run before the script's own, and so would miss what they write.
 */
function endAfterExitListeners(): void {
  const emit = process.emit as (event: string, ...args: unknown[]) => boolean;
  const emitThenEnd = (event: string, ...args: unknown[]): boolean => {
    try {
      return emit.call(process, event, ...args);
    } finally {
      if (event === "exit" && endOpenRun?.() === "rolled back") process.exitCode = EXIT_BLOCKED;
    }
  };
  process.emit = emitThenEnd as typeof process.emit;
}

if (claimThisProcess() && !isAuditMode(process.env) && !runtimeProblem()) {
  // Most tools write to the project of the working folder. Some write to the project that the agent was started in, or
  // to the one that they are installed in.
  const folders = [process.cwd(), serverFolder(process.env, undefined), path.dirname(script)];
  const roots = new Set(folders.flatMap((folder) => (folder && findRoot(path.resolve(folder))) ?? []));
  const projects = [...roots].map(findProject);
  if (projects[0] && WRITING_SCRIPTS.includes(path.basename(script))) adoptCaller(projects[0].store, []);
  endAfterExitListeners();
  beginAtNextWrite(projects);
  rememberReads(reads);
  interceptAsyncWritesToo();
}
