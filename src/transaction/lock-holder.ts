// Who holds the lock, as its file's name tells, and whether that process still lives.

import childProcess from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fingerprint } from "../base/cache.ts";
import { errorCode, statOf, uniqueWord } from "../base/paths.ts";

export const LOCK_PREFIX = "lock.";
const NOT_KNOWN = "unknown";

export interface Holder {
  pid: number;
  work: string;
  /** Differs between machines, and on Linux after a restart. */
  boot: string;
  /** A pid means something only within its namespace. */
  pidSpace: string;
}

function fromProc(read: () => string): string {
  if (process.platform !== "linux") return process.platform;
  try {
    return read().slice(0, 12);
  } catch {
    return NOT_KNOWN;
  }
}

/** A Mac's host name changes with the network, while /var is made once, when the system is installed. */
function machineName(): string {
  const { ino, birthtimeMs } = fs.statSync("/var");
  return `machine-${fingerprint(`${ino}:${birthtimeMs}`)}`;
}

export function thisProcess(work: string): Holder {
  const boot =
    process.platform === "linux"
      ? fromProc(() => fs.readFileSync("/proc/sys/kernel/random/boot_id", "utf8").replaceAll("-", ""))
      : machineName();
  return {
    pid: process.pid,
    work,
    boot,
    pidSpace: fromProc(() => fs.readlinkSync("/proc/self/ns/pid").slice("pid:[".length, -1)),
  };
}

/** The file itself stays empty, so that taking the lock needs no disk space. */
export function lockName({ pid, work, boot, pidSpace }: Holder): string {
  return `${LOCK_PREFIX}${pid}.${work}.${boot}.${pidSpace}.${uniqueWord()}`;
}

export function holderOf(name: string): Holder {
  const [, pid, work = NOT_KNOWN, boot = NOT_KNOWN, pidSpace = NOT_KNOWN] = name.split(".");
  return { pid: Number(pid), work, boot, pidSpace };
}

/** Creates a file that shows as busy until its descriptor is closed, or its process dies. */
export function openBusyFile(file: string): number {
  return fs.openSync(file, "wx", 0o755);
}

/** Linux refuses to execute a file that any process, in any namespace, has open for writing. An empty one does nothing. */
function tryToExecute(file: string): string | undefined {
  return errorCode(childProcess.spawnSync(file, { stdio: "ignore", env: {} }).error);
}

/** Asks the kernel whether the file has been let go. False also where this file system cannot tell. */
function isClosedByAll(file: string): boolean {
  if (process.platform !== "linux" || statOf(file)?.size !== 0) return false;
  const outcome = tryToExecute(file);
  if (outcome !== undefined && outcome !== "ENOEXEC") return false;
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
  const bootTime = Date.now() - os.uptime() * 1000;
  return (statOf(file)?.mtimeMs ?? Infinity) < bootTime;
}

/** True only on proof, never on age: a slow holder keeps its lock. `mayProbe` permits the costly way of asking. */
export function isDead(file: string, self: Holder, mayProbe: boolean): boolean {
  const { pid, boot, pidSpace } = holderOf(path.basename(file));
  // Version 1.1 knew a Mac by its host name.
  const isThisMachine =
    boot === self.boot || (boot.startsWith("host-") && boot === `host-${fingerprint(os.hostname())}`);
  if (!isThisMachine && boot !== NOT_KNOWN && self.boot !== NOT_KNOWN) return predatesBoot(file);
  // Where a restart does not show in the name, another process may have the pid by now.
  if (process.platform !== "linux" && predatesBoot(file)) return true;
  if (pidSpace === self.pidSpace && pidSpace !== NOT_KNOWN && isGone(pid)) return true;
  return mayProbe && isClosedByAll(file);
}
