// The two ways to run a batch's calls through the real tool, each with its changes noted in the journal.
import path from "node:path";
import { loadBundle } from "../base/bundles.ts";
import { messageOf } from "../base/text/phrases.ts";
import type { Change } from "../check/call/call.ts";
import { READING_VERBS } from "../check/call/verbs.ts";
import type { ProjectView } from "../check/project-view.ts";
import { eventFolder } from "../forge/entities.ts";
import { DEFAULT_STORE, type Project } from "../forge/project.ts";
import { scriptOf, type Tool } from "../forge/real-tool.ts";
import type { Script } from "../forge/script.ts";
import type { Captured } from "../guard/child.ts";
import { nestedCallEnv } from "../guard/nested-call.ts";
import { makeWritesWhole } from "../store/intercept-writes.ts";
import type { Journal } from "../store/journal.ts";
import type { Lock } from "../store/lock.ts";
import type { Step } from "./plan.ts";

export interface Runner {
  run(step: Step): Captured | Promise<Captured>;
  close(): void;
}

export interface Workings {
  view: ProjectView;
  tool: Tool;
  lock: Lock | undefined;
  journal: Journal;
  interruption: AbortSignal;
}

/** Runs the script to its end or its first process.exit, and keeps it from ending this process. */
function runContained(script: Script, argv: readonly string[]): Captured {
  const result: Captured = { exitCode: undefined, signal: undefined, stdout: "", stderr: "" };
  const { exit, stdout, stderr } = process;
  const writers = [stdout.write, stderr.write] as const;
  const collect =
    (stream: "stdout" | "stderr") =>
    (text: unknown): boolean => {
      // The script catches what process.exit throws and prints it, which is none of its output.
      if (result.exitCode === undefined) result[stream] += String(text);
      return true;
    };
  [stdout.write, stderr.write] = [collect("stdout"), collect("stderr")];
  process.exit = (code?: unknown): never => {
    result.exitCode ??= Number(code ?? process.exitCode ?? 0);
    throw new Error("exit");
  };
  try {
    script.run(argv);
    result.exitCode ??= Number(process.exitCode ?? 0);
  } catch (error) {
    if (result.exitCode === undefined) result.stderr += messageOf(error);
    result.exitCode ??= 1;
  }
  [process.exit, stdout.write, stderr.write] = [exit, ...writers];
  process.exitCode = undefined;
  process.removeAllListeners("uncaughtException");
  return result;
}

/** Another process cannot be watched, so the journal gets the files that the call is expected to change. */
function expectedFiles(change: Change | undefined, { store, base }: Project): string[] {
  const purged = change?.action === "purge" ? eventFolder(String(change.folder?.value)) : undefined;
  const stores = new Set([store, change?.action === "log" ? path.join(base, DEFAULT_STORE) : store]);
  const names = [change?.file, change?.alsoRemoves, purged].filter((name) => name !== undefined);
  return [...stores].flatMap((folder) => names.map((name) => path.join(folder, name)));
}

function runAsChild(
  { argv, verdict }: Step,
  { view: { project }, tool, lock, journal, interruption }: Workings,
): Promise<Captured> {
  const { commandFor, runCaptured } = loadBundle<typeof import("../guard/child.ts")>("child");
  const env = nestedCallEnv(tool, argv, project.store, lock?.file);
  return journal.around(expectedFiles(verdict?.change, project), () =>
    runCaptured(commandFor(tool, argv), { env, cancelSignal: interruption }),
  );
}

export function openRunner(workings: Workings): Runner {
  const { view, tool, lock, journal } = workings;
  const script = tool.kind === "forge" ? scriptOf(tool, view.sources.cache) : undefined;
  if (!script?.isSynchronous) return { run: (step) => runAsChild(step, workings), close: () => {} };
  return {
    // A program that the script starts would print past runContained.
    run: (step) =>
      READING_VERBS[step.argv[0] ?? ""]?.startsProgram ? runAsChild(step, workings) : runContained(script, step.argv),
    close: makeWritesWhole(view.project, lock && path.dirname(lock.file), journal),
  };
}
