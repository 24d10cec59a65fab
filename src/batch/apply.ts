// Applies a checked batch through the real tool: all of it, or after a failure or an interruption none.

import fs from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { type Captured, runCaptured } from "../base/child.ts";
import { Failure } from "../base/failure.ts";
import { patched } from "../base/json/patch.ts";
import { type JsonObject, objectFrom } from "../base/json/value.ts";
import { printWarnings } from "../base/output.ts";
import { readBytesIfFile, versionOf } from "../base/paths.ts";
import { Spool } from "../base/spool.ts";
import { messageOf } from "../base/text/phrases.ts";
import { READING_VERBS } from "../check/call/verbs.ts";
import { recordText } from "../forge/defaults.ts";
import type { Project } from "../forge/project.ts";
import { commandFor, runsInThisProcess, type Tool } from "../forge/real-tool.ts";
import type { Undone } from "../report/undone.ts";
import { diskSource } from "../store/source.ts";
import { nestedCallEnv } from "../transaction/nested-call.ts";
import type { Transaction } from "../transaction/transaction.ts";
import { inProcessRunner } from "./in-process.ts";
import type { BatchPlan, Step } from "./plan.ts";
import { progressBar } from "./progress-bar.ts";

const INTERRUPTIONS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const DRAW_EVERY_MS = 40;
const WRITTEN: Captured = { exitCode: 0, signal: undefined, stdout: "", stderr: "" };

export interface Output extends Captured {
  line: number;
}

export interface Applied {
  /** What the real tool printed, for each call that printed anything. */
  outputs: Iterable<Output>;
  failedAt?: Output;
  signal?: NodeJS.Signals;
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

/** The record that a `set` is to leave, from what its file holds by now. */
function recordNow({ argv, again }: Step, { store }: Project): JsonObject | undefined {
  const [planned, stored] = again ? [objectFrom(argv[2]), diskSource(store).read(again.file).record] : [];
  // The planned status stands, since a later step of the same `set` may be the one that moves it.
  return again && stored ? patched(stored, [...again.patch, { path: ["status"], value: planned?.status }]) : planned;
}

function writeRecord(file: string, record: JsonObject): void {
  fs.writeFileSync(file, recordText(record, [readBytesIfFile(file)]));
}

/** A tool may exit 0 having written nothing, or to another file. */
function confirmWritten({ setsFile }: Step, stamp: string, { store }: Project): void {
  if (setsFile && versionOf(`${store}/${setsFile}`) === stamp)
    throw new Error(`store-cli reported success, but left ${setsFile} as it was.`);
}

async function runSteps(
  plan: BatchPlan,
  batch: Transaction,
  tool: Tool | undefined,
  project: Project,
  interruption: AbortSignal,
): Promise<Applied> {
  const { journal } = batch;
  const [outputs, bar] = [new Spool<Output>(), progressBar(plan.steps.length)];
  const runner =
    tool && plan.needsTool && runsInThisProcess(tool) ? await inProcessRunner(tool.file, interruption) : undefined;
  let [done, drawAt] = [0, 0];
  try {
    for (const step of plan.steps) {
      const { line, expects, onlyAppends, setsFile } = step;
      const record = recordNow(step, project);
      const argv = record ? step.argv.with(2, JSON.stringify(record)) : step.argv;
      if (interruption.aborted) break;
      if (Date.now() >= drawAt) {
        bar.show(done);
        drawAt = Date.now() + DRAW_EVERY_MS;
      }
      // A program that the script starts would print past the runner.
      const here = READING_VERBS[argv[0] ?? ""]?.startsProgram ? undefined : runner;
      journal?.expect(expects, { onlyAppends, isInOtherProcess: !here && !step.isDirect });
      const stamp = setsFile ? versionOf(`${project.store}/${setsFile}`) : "";
      if (step.isDirect && record && setsFile) writeRecord(`${project.store}/${setsFile}`, record);
      const run =
        step.isDirect || !tool ? WRITTEN : (here?.run(argv) ?? runAsChild(argv, tool, project, batch, interruption));
      const result = { ...(await run), line };
      if (result.exitCode !== 0) return { outputs: [], failedAt: result };
      confirmWritten(step, stamp, project);
      journal?.noteResults();
      if (result.stdout || result.stderr) outputs.push(result);
      done += 1;
    }
    return { outputs };
  } finally {
    runner?.close();
    bar.clear();
    // Twice, so that the loop has polled for a signal that came during the last call.
    await nextTurn().then(() => nextTurn());
  }
}

export async function applyBatch(
  plan: BatchPlan,
  batch: Transaction,
  tool: Tool | undefined,
  project: Project,
): Promise<Applied> {
  const controller = new AbortController();
  const interrupt = (signal: NodeJS.Signals): void => controller.abort(signal);
  // The listeners stay through the undo, which a second Ctrl-C must not cut short.
  for (const signal of INTERRUPTIONS) process.on(signal, interrupt);
  try {
    const applied = await runSteps(plan, batch, tool, project, controller.signal).catch((error) => {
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
