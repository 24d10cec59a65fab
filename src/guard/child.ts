// Runs other programs through execa. A bundle of its own: loading it takes longer than a whole guarded call.
import fs from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { execa, type Options } from "execa";
import { Failure } from "../base/failure.ts";
import { mayAccess } from "../base/paths.ts";
import { SCRIPT_NAME, type Tool } from "../forge/real-tool.ts";
import type { Ending } from "./ending.ts";

const RELAYED_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;
const EXIT_CANNOT_RUN = 126;

export interface Captured extends Ending {
  stdout: string;
  stderr: string;
}

/** Forge's copies of its script often lack the executable bit. */
export function commandFor({ file }: Tool, argv: readonly string[]): [string, string[]] {
  const needsNode = file.endsWith(SCRIPT_NAME) || (/\.[cm]?js$/.test(file) && !mayAccess(file, fs.constants.X_OK));
  return needsNode ? [process.execPath, [file, ...argv]] : [file, [...argv]];
}

/**
 * Ctrl-C signals the whole process group, child included, while `kill` signals this process alone. Node cannot tell
 * which it was, but an idle process in the same group can: it dies only of the first kind.
 */
function relaySignals(send: (signal: NodeJS.Signals) => void): () => void {
  const startIdleProcess = (): ReturnType<typeof execa> =>
    execa("/bin/sh", ["-c", "ulimit -c 0; read _"], {
      stdio: ["pipe", "ignore", "ignore"],
      reject: false,
      cleanup: false,
    });
  let idle = startIdleProcess();
  let isOver = false;
  const relay = async (signal: NodeJS.Signals): Promise<void> => {
    const watched = idle;
    const reachedGroup = await Promise.race([watched.then(() => true), delay(100, false)]);
    if (!reachedGroup) send(signal);
    else if (watched === idle && !isOver) idle = startIdleProcess();
  };
  for (const signal of RELAYED_SIGNALS) process.on(signal, relay);
  return () => {
    isOver = true;
    for (const signal of RELAYED_SIGNALS) process.off(signal, relay);
    idle.kill("SIGKILL");
  };
}

/** Runs a tool on this process's own input and output. */
export async function runAttached(tool: Tool, argv: readonly string[], env: NodeJS.ProcessEnv): Promise<Ending> {
  const stopRelay = relaySignals((signal) => child.kill(signal));
  const options = {
    stdio: "inherit",
    env,
    extendEnv: false,
    reject: false,
    cleanup: false,
    forceKillAfterDelay: false,
  } as const;
  const child = execa(...commandFor(tool, argv), options);
  const { exitCode, signal, code } = await child;
  stopRelay();
  if (exitCode === undefined && signal === undefined) {
    throw new Failure(`cannot run ${tool.file} (from ${tool.origin}): ${code}. Is it executable?`, EXIT_CANNOT_RUN);
  }
  return { exitCode, signal };
}

/** Runs a program and returns what it printed. One that cannot start has no exit code, and the reason as stderr. */
export async function runCaptured(
  [file, args]: [string, string[]],
  options: Pick<Options, "cwd" | "env" | "input" | "timeout" | "cancelSignal">,
): Promise<Captured> {
  const stdin = options.input === undefined ? "ignore" : "pipe";
  const result = await execa(file, args, {
    ...options,
    stdin,
    extendEnv: false,
    reject: false,
    stripFinalNewline: false,
  });
  const { exitCode, signal, stdout = "", stderr = "", originalMessage = "" } = result;
  return { exitCode, signal, stdout, stderr: stderr || originalMessage };
}
