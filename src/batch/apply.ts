// Runs the calls of a batch that has been judged. If one fails or a signal arrives, all of them are rolled back.

import fs from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { type Captured, runCaptured } from "../base/child.ts";
import { type JsonObject, objectFrom, patched } from "../base/json/value.ts";
import { Failure, printWarnings } from "../base/output.ts";
import { readBytesIfFile, versionOf } from "../base/paths.ts";
import { Spool } from "../base/spool.ts";
import { messageOf } from "../base/text/message.ts";
import { READING_VERBS } from "../check/call/verbs.ts";
import { recordText } from "../forge/defaults.ts";
import type { Project } from "../forge/project.ts";
import { commandFor, runsInThisProcess, type Tool } from "../forge/real-tool.ts";
import type { Undone } from "../report/undone.ts";
import { diskSource } from "../store/source.ts";
import { nestedCallEnv } from "../transaction/nested-call.ts";
import type { Transaction } from "../transaction/transaction.ts";
import { inProcessRunner } from "./in-process.ts";
import type { BatchPlan, PlannedCall } from "./plan.ts";
import { progressBar } from "./progress-bar.ts";

const INTERRUPTIONS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const DRAW_EVERY_MS = 40;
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

function writeRecord(file: string, record: JsonObject): void {
  fs.writeFileSync(file, recordText(record, [readBytesIfFile(file)]));
}

/** Throws if a `set`'s file has not changed. A real tool may exit 0 after writing nothing, or writing another file. */
function confirmWritten({ setsFile }: PlannedCall, versionBefore: string, { store }: Project): void {
  if (setsFile && versionOf(`${store}/${setsFile}`) === versionBefore)
    throw new Error(`store-cli reported success, but left ${setsFile} as it was.`);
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
  let drawAt = 0;
  try {
    for (const call of plan.plannedCalls) {
      const { line, expects, onlyAppends, setsFile, isDirect } = call;
      const record = recordToWrite(call, project);
      const argv = record ? call.argv.with(PAYLOAD_AT, JSON.stringify(record)) : call.argv;
      if (interruption.aborted) break;
      if (Date.now() >= drawAt) {
        bar.show(done);
        drawAt = Date.now() + DRAW_EVERY_MS;
      }
      // The runner cannot collect the output of a program that the script starts, so such a verb runs as a child.
      const inProcess = READING_VERBS[argv[0] ?? ""]?.startsProgram ? undefined : runner;
      journal?.expect(expects, { onlyAppends, isInOtherProcess: !inProcess && !isDirect });
      const versionBefore = setsFile ? versionOf(`${project.store}/${setsFile}`) : "";
      let captured = SILENT_SUCCESS;
      if (isDirect) {
        if (record && setsFile) writeRecord(`${project.store}/${setsFile}`, record);
      } else if (tool) {
        captured = await (inProcess?.run(argv) ?? runAsChild(argv, tool, project, batch, interruption));
      }
      const result = { ...captured, line };
      if (result.exitCode !== 0) return { outputs: [], failedAt: result };
      confirmWritten(call, versionBefore, project);
      journal?.noteResults();
      if (result.stdout || result.stderr) outputs.push(result);
      done += 1;
    }
    return { outputs };
  } finally {
    runner?.close();
    bar.clear();
    // Node delivers a signal only when its event loop polls. After two turns it has surely polled, so a signal that
    // came during the last call is seen before the batch is committed.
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
