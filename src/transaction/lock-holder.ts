// Says who holds the lock, and whether that process is still alive. All the facts are in the name of the lock's file:
// lock.<pid>.<work>.<boot>.<pid namespace>.<machine>.<random word>.

import childProcess from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fingerprint } from "../base/cache.ts";
import { errorCode, readTextIfFile, statOf, uniqueWord } from "../base/paths.ts";

export const LOCK_PREFIX = "lock.";
const NOT_KNOWN = "unknown";
/** This much of a boot id or a namespace's number tells it from the others, and keeps the file's name short. */
const ID_LENGTH = 12;

export interface Holder {
  pid: number;
  /** The verb or command that the holder is running. */
  work: string;
  /** On Linux this changes at each restart, and all containers share it. Elsewhere it is the same as `machine`. */
  boot: string;
  /** The holder's pid namespace. A container has its own, and its pids mean other processes outside it. */
  pidSpace: string;
  /** Identifies the installed system, and stays the same after a restart. */
  machine: string;
}

function idFromProc(read: () => string): string {
  if (process.platform !== "linux") return process.platform;
  try {
    return read().slice(0, ID_LENGTH);
  } catch {
    return NOT_KNOWN;
  }
}

/**
 * /var is created once, when the system is installed. Linux machines that were cloned from one disk differ in
 * /etc/hostname. A Mac has no such file, and its host name will not do, since it changes with the network.
 */
function machineName(): string {
  const stats = statOf("/var");
  if (!stats) return NOT_KNOWN;
  return `machine-${fingerprint(`${stats.ino}:${stats.birthtimeMs}${readTextIfFile("/etc/hostname") ?? ""}`)}`;
}

export function thisProcess(work: string): Holder {
  const machine = machineName();
  const boot =
    process.platform === "linux"
      ? idFromProc(() => fs.readFileSync("/proc/sys/kernel/random/boot_id", "utf8").replaceAll("-", ""))
      : machine;
  return {
    pid: process.pid,
    work,
    boot,
    pidSpace: idFromProc(() => fs.readlinkSync("/proc/self/ns/pid").slice("pid:[".length, -1)),
    machine,
  };
}

/** The facts go into the name and the file stays empty, so that the lock can be taken on a full disk. */
export function lockName({ pid, work, boot, pidSpace, machine }: Holder): string {
  return `${LOCK_PREFIX}${pid}.${work}.${boot}.${pidSpace}.${machine}.${uniqueWord()}`;
}

export function holderOf(name: string): Holder {
  const [, pid, work = NOT_KNOWN, boot = NOT_KNOWN, pidSpace = NOT_KNOWN, machine = NOT_KNOWN] = name.split(".");
  return { pid: Number(pid), work, boot, pidSpace, machine };
}

/**
 * Creates an executable file and holds it open for writing. Linux refuses to execute such a file, with ETXTBSY, until
 * it is closed or its process dies. That holds across containers, so it shows whether a process lives where a pid
 * cannot.
 */
export function openBusyFile(file: string): number {
  return fs.openSync(file, "wx", 0o755);
}

/** Returns the error's code, if there is one. Only empty files are passed here, so nothing runs. */
function tryToExecute(file: string): string | undefined {
  return errorCode(childProcess.spawnSync(file, { stdio: "ignore", env: {} }).error);
}

/** Whether no process has the file open for writing. Returns false where this system cannot tell. */
function isClosedByAll(file: string): boolean {
  if (process.platform !== "linux" || statOf(file)?.size !== 0) return false;
  const outcome = tryToExecute(file);
  if (outcome !== undefined && outcome !== "ENOEXEC") return false;
  // Some file systems never report ETXTBSY. The answer counts only if a file that is known to be open does report it.
  const control = path.join(path.dirname(file), `control.${uniqueWord()}`);
  const descriptor = openBusyFile(control);
  try {
    return tryToExecute(control) === "ETXTBSY";
  } finally {
    fs.closeSync(descriptor);
    fs.rmSync(control, { force: true });
  }
}

function isGone(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return errorCode(error) === "ESRCH";
  }
}

function predatesBoot(file: string): boolean {
  try {
    return (statOf(file)?.mtimeMs ?? Infinity) < Date.now() - os.uptime() * 1000;
  } catch {
    // The macOS sandboxes of Codex and Claude Code refuse to tell the time of the boot.
    return false;
  }
}

function areKnownAndEqual(one: string, other: string): boolean {
  return one === other && one !== NOT_KNOWN;
}

/**
 * Whether the process that made a lock's file is provably dead. The lock's age is no proof, so a slow holder keeps it.
 * `mayProbe` allows the test with `isClosedByAll`, which is slow because it starts processes.
 */
export function isHolderDead(file: string, self: Holder, { mayProbe }: { mayProbe: boolean }): boolean {
  const { pid, boot, pidSpace, machine } = holderOf(path.basename(file));
  // Nothing that can be seen from here says anything about a process on another machine.
  if (!areKnownAndEqual(boot, self.boot) && !areKnownAndEqual(machine, self.machine)) return false;
  // The holder ran before a restart, so its pid cannot be looked up.
  if (boot !== self.boot && boot !== NOT_KNOWN && self.boot !== NOT_KNOWN) return predatesBoot(file);
  // Outside Linux, `boot` stays the same after a restart, and another process may have the holder's pid by now.
  if (process.platform !== "linux" && predatesBoot(file)) return true;
  if (areKnownAndEqual(pidSpace, self.pidSpace) && isGone(pid)) return true;
  return mayProbe && isClosedByAll(file);
}
