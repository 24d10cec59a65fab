// Runs a batch, which is many calls that land together or not at all. `store-guard set` is run as a batch too.
//
// Under the lock, plan.ts judges all of the calls. If none is blocked, they run in one transaction, which becomes one
// entry in the history. If one fails or a signal arrives, all of them are rolled back.
//
// Forge's script runs many times in this process, each time as if it were the main module of a new one, because starting
// Node for every call would make a large batch very slow.

import fs from "node:fs";
import nodeModule from "node:module";
import path from "node:path";
import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import { asFunctionBody, MODULE_PARAMETERS, type ModuleFunction } from "../base/cache.ts";
import { type Captured, runCaptured } from "../base/child.ts";
import { type JsonObject, objectFrom, patched } from "../base/json.ts";
import {
  EXIT_BLOCKED,
  exitBySignal,
  Failure,
  isFailure,
  isTerminal,
  print,
  printWarnings,
  type SetupFailure,
  STDERR,
} from "../base/output.ts";
import { readBytesIfFile, versionOf } from "../base/paths.ts";
import { mapped, Spool } from "../base/spool.ts";
import { messageOf } from "../base/text.ts";
import type { ProjectView } from "../check/project-view.ts";
import { READING_VERBS } from "../check/verbs.ts";
import { recordText } from "../forge/entities.ts";
import { commandFor, type Project, runsInThisProcess, type Tool } from "../forge/project.ts";
import { jsonWithRecovery, recoveryHints } from "../lost/recover-first.ts";
import { linesWithRecovery } from "../report/block.ts";
import type { Undone } from "../report/changes.ts";
import { isAuditMode, logDecisions } from "../report/log.ts";
import { diskSource } from "../store/source.ts";
import { nestedCallEnv } from "../transaction/nested-call.ts";
import { beginTransaction, type Transaction, type Work } from "../transaction/transaction.ts";
import { BatchPlan, type PlannedCall, type PlanOptions, type Refusal, type Request } from "./plan.ts";

export interface BatchOutcome {
  plan: BatchPlan;
  /** The plan's refusals, each with a hint to `recover` if its record has lost work. */
  refusals(): Iterable<Refusal>;
  /** Warnings about the project or the lock. */
  notices: readonly string[];
  /** Absent for a dry run and for a batch that was blocked. */
  applied?: Applied;
  /** The history entry that the batch became. A batch that changed nothing or was rolled back has none. */
  entry?: number;
}

export interface BatchJob extends Omit<Work, "kind">, PlanOptions {
  /** Gives the calls. It must be repeatable, because a batch may be judged both before and after the lock is taken. */
  requests(): Iterable<Request>;
  isDryRun: boolean;
}

/** Adds a hint to each refusal whose record has lost work. The search for lost work is slow, so it runs only once. */
function refusalsOf({ refusals }: BatchPlan, view: ProjectView): () => Iterable<Refusal> {
  const files = new Set<string>();
  for (const { file } of refusals) if (file !== undefined) files.add(file);
  const hints = recoveryHints(view, files);
  return () =>
    mapped(refusals, (refusal) => {
      const hint = hints.get(refusal.file ?? "");
      const cause = hint === undefined ? refusal.cause : "lost work";
      return { ...jsonWithRecovery(refusal, hint), cause, text: linesWithRecovery(refusal.text, hint) };
    });
}

export async function runBatch(job: BatchJob, view: ProjectView, tool: Tool | SetupFailure): Promise<BatchOutcome> {
  const judge = (current: ProjectView): BatchPlan => {
    const plan = new BatchPlan(current.withFullListings(), { ...job, lacksTool: isFailure(tool) });
    for (const request of job.requests()) plan.add(request);
    if (isFailure(tool) && plan.needsTool && !job.isDryRun && !plan.isRefused) throw new Failure(tool.message);
    return plan;
  };
  if (job.isDryRun) {
    const plan = judge(view);
    if (isAuditMode(process.env)) logDecisions(view.project, job.door, plan.logRecords);
    return { plan, refusals: refusalsOf(plan, view), notices: [...view.notices] };
  }
  const { plan, transaction } = beginTransaction(view, { ...job, kind: "batch" }, judge);
  const realTool = isFailure(tool) ? undefined : tool;
  const applied = plan.isRefused ? undefined : await applyBatch(plan, transaction, realTool, view.project);
  const refusals = refusalsOf(plan, view);
  return { plan, refusals, applied, entry: transaction.entry, notices: [...view.notices, ...transaction.warnings] };
}

/** The exit code for a batch. If a signal interrupted the batch, this ends the process with that signal instead. */
export function exitCodeOf({ plan, applied }: BatchOutcome): number {
  if (applied?.signal) exitBySignal(applied.signal);
  if (plan.isRefused) return EXIT_BLOCKED;
  // A dry run fails if the real run would.
  const hasFailed = applied ? applied.undone !== undefined : plan.willFail !== undefined;
  return hasFailed ? 1 : 0;
}

const INTERRUPTIONS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** The index of the JSON in the argv of `write <entity> <json>`. */
const PAYLOAD_AT = 2;
/** The result of a call that the guard carried out itself, without the real tool. */
const SILENT_SUCCESS: Captured = { exitCode: 0, signal: undefined, stdout: "", stderr: "" };

export interface Output extends Captured {
  line: number;
}

export interface Applied {
  /** What the real tool printed, for each call that printed anything. */
  outputs: Iterable<Output>;
  /** The call that the real tool refused. */
  failedAt?: Output;
  signal?: NodeJS.Signals;
  /** What was rolled back, after a failure or a signal. */
  undone?: Undone;
}

function runAsChild(
  argv: readonly string[],
  tool: Tool,
  { store }: Project,
  batch: Transaction,
  interruption: AbortSignal,
): Promise<Captured> {
  const env = nestedCallEnv(tool, argv, store, batch.lock?.file);
  return runCaptured(commandFor(tool, argv), { env, cancelSignal: interruption });
}

/** The record that a `set` must write: its patch, applied to what the file holds now. Undefined for any other call. */
function recordToWrite({ argv, setPatch }: PlannedCall, { store }: Project): JsonObject | undefined {
  if (!setPatch) return undefined;
  const planned = objectFrom(argv[PAYLOAD_AT]);
  const stored = diskSource(store).read(setPatch.file).record;
  if (!stored) return planned;
  // The status stays as it was planned, because the `set` may change it with a separate update-status after this write.
  return patched(stored, [...setPatch.patch, { path: ["status"], value: planned?.status }]);
}

async function runCalls(
  plan: BatchPlan,
  batch: Transaction,
  tool: Tool | undefined,
  project: Project,
  interruption: AbortSignal,
): Promise<Applied> {
  const { journal } = batch;
  const outputs = new Spool<Output>();
  const bar = progressBar(plan.plannedCalls.length);
  const runner =
    tool && plan.needsTool && runsInThisProcess(tool) ? await inProcessRunner(tool.file, interruption) : undefined;
  let done = 0;
  try {
    for (const call of plan.plannedCalls) {
      const { line, expects, onlyAppends, setsFile, isDirect } = call;
      const record = recordToWrite(call, project);
      const argv = record ? call.argv.with(PAYLOAD_AT, JSON.stringify(record)) : call.argv;
      if (interruption.aborted) break;
      bar?.show(done);
      // The runner cannot collect the output of a program that the script starts, so such a verb runs as a child.
      const inProcess = READING_VERBS[argv[0] ?? ""]?.startsProgram ? undefined : runner;
      journal?.expect(expects, { onlyAppends, isInOtherProcess: !inProcess && !isDirect });
      const target = setsFile && `${project.store}/${setsFile}`;
      const versionBefore = target && versionOf(target);
      let captured = SILENT_SUCCESS;
      if (isDirect) {
        if (record && target) fs.writeFileSync(target, recordText(record, [readBytesIfFile(target)]));
      } else if (tool) {
        captured = await (inProcess?.run(argv) ?? runAsChild(argv, tool, project, batch, interruption));
      }
      const result = { ...captured, line };
      if (result.exitCode !== 0) return { outputs: [], failedAt: result };
      // A real tool may exit 0 after writing nothing, or after writing another file.
      if (target && versionOf(target) === versionBefore)
        throw new Error(`store-cli reported success, but left ${setsFile} as it was.`);
      journal?.noteResults();
      if (result.stdout || result.stderr) outputs.push(result);
      done += 1;
    }
    return { outputs };
  } finally {
    runner?.close();
    bar?.clear();
    // Node delivers a signal only when its event loop polls. After two turns it has surely polled, so a signal that
    // came during the last call is seen before the batch is committed.
    // See https://docs.libuv.org/en/v1.x/design.html#the-i-o-loop
    await nextTurn().then(() => nextTurn());
  }
}

async function applyBatch(
  plan: BatchPlan,
  batch: Transaction,
  tool: Tool | undefined,
  project: Project,
): Promise<Applied> {
  const controller = new AbortController();
  const interrupt = (signal: NodeJS.Signals): void => controller.abort(signal);
  // The listeners stay until any rollback has finished, so that a second Ctrl-C cannot cut it short.
  for (const signal of INTERRUPTIONS) process.on(signal, interrupt);
  try {
    const applied = await runCalls(plan, batch, tool, project, controller.signal).catch((error) => {
      batch.rollBack();
      printWarnings(batch.warnings);
      throw new Failure(`the batch was undone: ${messageOf(error)}`);
    });
    if (!applied.failedAt && !controller.signal.aborted) await batch.journal?.file?.freeSpaceInParallel();
    const signal: NodeJS.Signals | undefined = controller.signal.reason;
    if (signal) return { outputs: [], signal, undone: batch.rollBack() };
    if (applied.failedAt) return { ...applied, undone: batch.rollBack() };
    batch.commit(plan);
    return applied;
  } finally {
    for (const signal of INTERRUPTIONS) process.off(signal, interrupt);
  }
}

const BAR_WIDTH = 40;
const DRAW_EVERY_MS = 40;
const CLEAR_LINE = "\r\u001b[K";

interface ProgressBar {
  show(done: number): void;
  clear(): void;
}

/** Shows how many of the calls have run, on stderr. There is no bar without a terminal. */
function progressBar(total: number): ProgressBar | undefined {
  if (!isTerminal(STDERR) || process.env.TERM === "dumb") return undefined;
  let drawAt = 0;
  return {
    show(done: number): void {
      if (Date.now() < drawAt) return;
      const bar = "█".repeat((BAR_WIDTH * done) / total).padEnd(BAR_WIDTH, "░");
      print(STDERR, `${CLEAR_LINE}${bar} ${done}/${total} calls`);
      drawAt = Date.now() + DRAW_EVERY_MS;
    },
    clear: () => print(STDERR, CLEAR_LINE),
  };
}

export interface Runner {
  run(argv: readonly string[]): Promise<Captured>;
  close(): void;
}

type Listener = (...args: unknown[]) => void;

/**
 * Compiles the script once, as a function that can be called many times. Node's own loader does it, so import() works.
 */
function compileMain(filename: string): ModuleFunction {
  const holder = new nodeModule.Module(filename) as NodeJS.Module & { _compile(code: string, filename: string): void };
  const source = asFunctionBody(fs.readFileSync(filename, "utf8"));
  holder._compile(`module.exports = function (${MODULE_PARAMETERS}) {${source}\n}`, filename);
  return holder.exports;
}

/** Returns a function that starts the script with the given arguments. */
function scriptStarter(file: string): (argv: readonly string[]) => void {
  const filename = fs.realpathSync.native(file);
  const body = compileMain(filename);
  const main = Object.assign(new nodeModule.Module("."), { filename });
  // The script runs only if require.main is its own module, and createRequire takes require.main from here.
  process.mainModule = main;
  const load = nodeModule.createRequire(filename);
  const guardsModules = new Set(Object.keys(load.cache));

  // The script's modules normally stay loaded between calls. But one that reads process.argv while it loads would keep
  // the first call's arguments. So reads of process.argv are watched, and after such a read every call reloads them.
  let currentArgv = process.argv;
  let loadsUnderWay = 0;
  let reloadsModules = false;
  Object.defineProperty(process, "argv", {
    get: () => {
      reloadsModules ||= loadsUnderWay > 0;
      return currentArgv;
    },
    set: (given) => {
      currentArgv = given;
    },
    configurable: true,
  });
  const watchedRequire = (name: string): unknown => {
    loadsUnderWay += 1;
    try {
      return load(name);
    } finally {
      loadsUnderWay -= 1;
    }
  };
  Object.assign(watchedRequire, load);

  return (argv) => {
    if (reloadsModules) {
      for (const name of Object.keys(load.cache)) if (!guardsModules.has(name)) delete load.cache[name];
    }
    currentArgv = [process.execPath, file, ...argv];
    main.exports = {};
    body.call(main.exports, main.exports, watchedRequire, main, filename, path.dirname(filename));
  };
}

/** How many timers, file requests and child processes are under way. Open streams and signal handlers do not count. */
function pendingWork(): number {
  return process.getActiveResourcesInfo().filter((type) => !/^(TTY|Pipe|Signal)Wrap$/.test(type)).length;
}

/** Until the runner is closed, it replaces process.exit and collects all that is written to stdout and stderr. */
async function inProcessRunner(file: string, interruption: AbortSignal): Promise<Runner> {
  const start = scriptStarter(file);
  const { exit, stdout, stderr } = process;
  const writeStdout = stdout.write;
  const writeStderr = stderr.write;
  const ownListeners = process.listeners("exit").length;
  let result: Captured = { exitCode: undefined, signal: undefined, stdout: "", stderr: "" };
  // The replacement for process.exit stops the script by throwing. The script may catch that error and print it, so
  // whatever it prints once it has an exit code is dropped.
  const collect =
    (stream: "stdout" | "stderr") =>
    (text: unknown, ...rest: unknown[]): boolean => {
      if (result.exitCode === undefined) result[stream] += String(text);
      const done = rest.at(-1);
      if (typeof done === "function") process.nextTick(done);
      return true;
    };
  const fail = (error: unknown): void => {
    if (result.exitCode === undefined) result.stderr += messageOf(error);
    result.exitCode ??= 1;
  };
  stdout.write = collect("stdout");
  stderr.write = collect("stderr");
  process.exit = (code?: unknown): never => {
    result.exitCode ??= Number(code ?? process.exitCode ?? 0);
    throw new Error("exit");
  };
  process.setUncaughtExceptionCaptureCallback(fail);
  await nextTurn();
  const idle = pendingWork();

  async function run(argv: readonly string[]): Promise<Captured> {
    result = { exitCode: undefined, signal: undefined, stdout: "", stderr: "" };
    try {
      start(argv);
    } catch (error) {
      fail(error);
    }
    // The script has ended once its promises have settled and nothing that it started is under way.
    await nextTurn();
    while (result.exitCode === undefined && !interruption.aborted && pendingWork() > idle)
      await delay(1).then(() => nextTurn());
    result.exitCode ??= Number(process.exitCode ?? 0);
    // The exit listeners that the script added run now, as they would at the end of its own process.
    for (const listener of process.rawListeners("exit").slice(ownListeners) as Listener[]) {
      process.off("exit", listener);
      listener(result.exitCode);
    }
    process.exitCode = undefined;
    process.removeAllListeners("uncaughtException");
    return result;
  }

  function close(): void {
    process.exit = exit;
    stdout.write = writeStdout;
    stderr.write = writeStderr;
    process.setUncaughtExceptionCaptureCallback(null);
  }
  return { run, close };
}
