// Runs other programs through execa. The build makes this file a bundle of its own, because execa takes longer to load
// than a whole guarded call takes to run.

import { setTimeout as delay } from "node:timers/promises";
import { execa, type Options } from "execa";
import type { Ending } from "./output.ts";

const RELAYED_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;
/** How long to wait for the idle process of relaySignals to die. */
const GROUP_SIGNAL_WAIT_MS = 100;

type CommandLine = [file: string, args: string[]];

export interface Captured extends Ending {
  stdout: string;
  stderr: string;
}

/**
 * Passes signals on to a child, unless the child has received them too. Returns the function that stops doing so.
 *
 * Ctrl-C signals the whole process group, child included, while `kill` signals this process alone. Node cannot tell
 * which it was, since a listener gets only the signal's name: https://nodejs.org/api/process.html#signal-events
 * So this starts an idle process in the same group, which dies only if the whole group was signalled.
 */
function relaySignals(send: (signal: NodeJS.Signals) => void): () => void {
  const startIdleProcess = (): ReturnType<typeof execa> =>
    execa("/bin/sh", ["-c", "ulimit -c 0; read _"], {
      stdio: ["pipe", "ignore", "ignore"],
      reject: false,
      cleanup: false,
    });
  let idle = startIdleProcess();
  let isStopped = false;
  const relay = async (signal: NodeJS.Signals): Promise<void> => {
    const watched = idle;
    // A sandbox may have refused to start the idle process, which then has no pid.
    const hasDied = watched.then(() => watched.pid !== undefined);
    const reachedGroup = await Promise.race([hasDied, delay(GROUP_SIGNAL_WAIT_MS, false)]);
    if (!reachedGroup) send(signal);
    else if (watched === idle && !isStopped) idle = startIdleProcess();
  };
  for (const signal of RELAYED_SIGNALS) process.on(signal, relay);
  return () => {
    isStopped = true;
    for (const signal of RELAYED_SIGNALS) process.off(signal, relay);
    if (idle.pid !== undefined) idle.kill("SIGKILL");
  };
}

/** Runs a program on this process's own input and output. If it cannot start, `code` says why, such as ENOENT. */
export async function runAttached(
  [file, args]: CommandLine,
  env: NodeJS.ProcessEnv,
): Promise<Ending & { code?: string }> {
  const stopRelay = relaySignals((signal) => child.kill(signal));
  const child = execa(file, args, {
    stdio: "inherit",
    env,
    extendEnv: false,
    reject: false,
    cleanup: false,
    forceKillAfterDelay: false,
  });
  const { exitCode, signal, code } = await child;
  stopRelay();
  return { exitCode, signal, code };
}

/** Runs a program and returns what it printed. One that cannot start has no exit code, and the reason as stderr. */
export async function runCaptured(
  [file, args]: CommandLine,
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
