// Applies a checked batch: all of it, or after a failure or an interruption none.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Failure } from "../base/failure.ts";
import { messageOf } from "../base/text/phrases.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { Tool } from "../forge/real-tool.ts";
import type { Captured } from "../guard/child.ts";
import { progressBar } from "../report/progress-bar.ts";
import { Journal, type Undone, undo } from "../store/journal.ts";
import type { Lock } from "../store/lock.ts";
import { JOURNAL_NAME } from "../store/work-folder.ts";
import type { Step } from "./plan.ts";
import { openRunner, type Workings } from "./runners.ts";

const INTERRUPTIONS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** Signals are heard, and the bar is drawn, only between stretches of work this long. */
const STRETCH_MS = 40;

export interface Applied {
  /** What the real tool printed, for each call that printed anything. */
  outputs: (Captured & { line: number })[];
  failedAt?: Captured & { line: number };
  signal?: NodeJS.Signals;
  undone?: Undone;
}

async function runSteps(steps: readonly Step[], workings: Workings): Promise<Applied> {
  const [runner, bar] = [openRunner(workings), progressBar(steps.length)];
  const outputs: Applied["outputs"] = [];
  let pauseAt = 0;
  try {
    for (const [index, step] of steps.entries()) {
      if (Date.now() >= pauseAt) {
        bar.show(index);
        await nextTurn();
        pauseAt = Date.now() + STRETCH_MS;
      }
      if (workings.interruption.aborted) break;
      const result = { ...(await runner.run(step)), line: step.line };
      if (result.exitCode !== 0) return { outputs, failedAt: result };
      if (result.stdout || result.stderr) outputs.push(result);
    }
    return { outputs };
  } finally {
    runner.close();
    bar.clear();
    // Twice, so that the loop has polled for a signal that came during the last stretch.
    await nextTurn().then(() => nextTurn());
  }
}

function undoOrFail(store: string, journalFile: string, draftFolder: string | undefined): Undone {
  try {
    return undo(store, journalFile, draftFolder);
  } catch (error) {
    throw new Failure(
      `the batch failed and could not be undone (${messageOf(error)}). The next guarded write tries again, from ${journalFile}`,
    );
  }
}

export async function applyBatch(
  steps: readonly Step[],
  view: ProjectView,
  tool: Tool,
  lock: Lock | undefined,
): Promise<Applied> {
  const { store } = view.project;
  const folder = lock && path.dirname(lock.file);
  // Without a lock there is no work folder, and only this process can undo the batch.
  const journalFile = folder
    ? path.join(folder, JOURNAL_NAME)
    : path.join(os.tmpdir(), `store-guard-${crypto.randomUUID()}`);
  const journal = new Journal(store, journalFile);
  const controller = new AbortController();
  const interrupt = (signal: NodeJS.Signals): void => controller.abort(signal);
  // They stay through the undo, which a second Ctrl-C must not cut short.
  for (const signal of INTERRUPTIONS) process.on(signal, interrupt);
  try {
    const applied = await runSteps(steps, { view, tool, lock, journal, interruption: controller.signal }).catch(
      (error) => {
        undoOrFail(store, journalFile, folder);
        throw new Failure(`the batch was undone: ${messageOf(error)}`);
      },
    );
    const signal: NodeJS.Signals | undefined = controller.signal.reason;
    if (signal || applied.failedAt) {
      return {
        outputs: [],
        signal,
        failedAt: signal ? undefined : applied.failedAt,
        undone: undoOrFail(store, journalFile, folder),
      };
    }
    fs.unlinkSync(journalFile);
    return applied;
  } finally {
    journal.close();
    for (const signal of INTERRUPTIONS) process.off(signal, interrupt);
  }
}
