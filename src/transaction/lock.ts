// One writer at a time. A writer puts down a file of its own and then looks: it holds the lock if it sees no other.
// Of two that do so at once, at least one sees the other and steps back. Names are never reused, so removing a dead
// writer's file cannot touch a live one's, and two waiters cannot both take over.
//
// The file's name says who the writer is, so that a waiter can tell whether it is still alive:
// lock.<pid>.<work>.<boot>.<pid namespace>.<machine>.<random word>.

import childProcess from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fingerprint } from "../base/cache.ts";
import { debug, Failure, sleep } from "../base/output.ts";
import { errorCode, makeSharedFolder, readTextIfFile, statOf, uniqueWord } from "../base/paths.ts";
import { ancestors } from "../base/runtime.ts";
import { isWritingVerb } from "../forge/verb-names.ts";
import { CURRENT_HISTORY } from "../history/format.ts";
import { makeWayForStash } from "../history/git-links.ts";
import { removeUnusedStore, tidyWorkFolder, workFolder } from "../store/work-folder.ts";

export const LOCK_PREFIX = "lock.";
const NOT_KNOWN = "unknown";
/** This much of a boot id or a namespace's number tells it from the others, and keeps the file's name short. */
const ID_LENGTH = 12;

const DEFAULT_WAIT_SECONDS = 30;

const PROBE_EVERY_MS = 700;

/** Another writer may remove an unused work folder just after this one has made it, so making it can take many tries. */
const MOST_FOLDER_TRIES = 20;

interface Holder {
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

function holderOf(file: string): Holder {
  const parts = path.basename(file).split(".");
  const [, pid, work = NOT_KNOWN, boot = NOT_KNOWN, pidSpace = NOT_KNOWN, machine = NOT_KNOWN] = parts;
  return { pid: Number(pid), work, boot, pidSpace, machine };
}

/**
 * Creates an executable file and holds it open for writing. Linux refuses to execute such a file, with ETXTBSY, until
 * it is closed or its process dies. That holds across containers, so it shows whether a process lives where a pid
 * cannot. To see the refusal: sh -c 'exec 3>busy; chmod +x busy; ./busy'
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
    // The macOS sandboxes of Codex and Claude Code refuse to tell the time of the boot. For Codex, kern.boottime is
    // missing from what seatbelt_base_policy.sbpl allows, in https://github.com/openai/codex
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
  const { pid, boot, pidSpace, machine } = holderOf(file);
  // Nothing that can be seen from here says anything about a process on another machine.
  if (!areKnownAndEqual(boot, self.boot) && !areKnownAndEqual(machine, self.machine)) return false;
  // The holder ran before a restart, so its pid cannot be looked up.
  if (boot !== self.boot && boot !== NOT_KNOWN && self.boot !== NOT_KNOWN) return predatesBoot(file);
  // Outside Linux, `boot` stays the same after a restart, and another process may have the holder's pid by now.
  if (process.platform !== "linux" && predatesBoot(file)) return true;
  if (areKnownAndEqual(pidSpace, self.pidSpace) && isGone(pid)) return true;
  return mayProbe && isClosedByAll(file);
}

export interface Lock {
  file: string;
  /**
   * What the work folder held when the lock was taken. It shows journals and notes without another look at the disk.
   */
  names: readonly string[];
  release(): void;
}

function isLockName(name: string): boolean {
  return name.startsWith(LOCK_PREFIX);
}

/**
 * Returns undefined if another writer's lock file is there too. The lock's `release` never throws, and it also removes
 * a store that was made only to hold the lock.
 */
function tryOnce(store: string, self: Holder, outermostFolderMade: string | undefined): Lock | undefined {
  const folder = workFolder(store);
  const file = `${folder}/${lockName(self)}`;
  const descriptor = openBusyFile(file);
  const removeFile = (): void => {
    fs.unlinkSync(file);
    fs.closeSync(descriptor);
  };
  const names = fs.readdirSync(folder);
  if (names.filter(isLockName).length > 1) {
    removeFile();
    return undefined;
  }
  tidyWorkFolder(folder, names);
  const release = (): void => {
    try {
      try {
        if (!names.includes(CURRENT_HISTORY)) makeWayForStash(store);
      } finally {
        removeFile();
      }
      if (outermostFolderMade) removeUnusedStore(store, outermostFolderMade);
    } catch {
      // The store is gone, or another writer is already in it.
    }
  };
  return { file, names, release };
}

/**
 * Removes the files of dead writers, and returns that of a live one, if there is any. The slow probe is used on a writer
 * once it has been waited for a while, at intervals after that, and whenever `isLastLook` is true.
 */
function liveLockFile(
  folder: string,
  self: Holder,
  nextProbes: Map<string, number>,
  isLastLook: boolean,
): string | undefined {
  let live: string | undefined;
  for (const name of fs.readdirSync(folder).filter(isLockName)) {
    const file = `${folder}/${name}`;
    const nextProbe = nextProbes.get(name);
    const mayProbe = isLastLook || Date.now() >= (nextProbe ?? Infinity);
    if (!nextProbe) debug("lock", `waiting for process ${holderOf(name).pid}`);
    if (mayProbe || !nextProbe) nextProbes.set(name, Date.now() + PROBE_EVERY_MS);
    if (isHolderDead(file, self, { mayProbe })) fs.rmSync(file, { force: true });
    else live ??= file;
  }
  return live;
}

function timedOut(file: string, seconds: number): Failure {
  const { pid, work } = holderOf(file);
  const since = statOf(file)?.mtime.toISOString() ?? "a moment ago";
  return new Failure(
    `the store is locked by process ${pid} (${work}, since ${since}). Gave up after ${seconds} s, with nothing ` +
      `written. Try again, or set STORE_GUARD_LOCK_WAIT to wait longer. If that process is gone, remove ${file}`,
  );
}

/**
 * Whether an ancestor of this process holds the lock for the same verb. That ancestor is waiting for this process to
 * end, so waiting for its lock would never succeed.
 */
function isHeldByEnclosingCall(folder: string, self: Holder): boolean {
  const pids = fs
    .readdirSync(folder)
    .filter(isLockName)
    .map(holderOf)
    .filter(({ work, boot, pidSpace }) => work === self.work && boot === self.boot && pidSpace === self.pidSpace)
    .map(({ pid }) => pid);
  return pids.length > 0 && [...ancestors()].some((pid) => pids.includes(pid));
}

/**
 * Waits for the store's lock, at most `longestWait` seconds. `work` is the verb or command that needs it.
 * Throws a Failure if the wait runs out, and the system's error if no lock file can be made.
 *
 * Returns undefined if an enclosing call holds the lock for this same verb. That happens when the real tool is a wrapper
 * that calls store-cli again and drops STORE_GUARD_MARK, as `env -i` does. See nested-call.ts.
 */
export function acquireLock(store: string, work: string, longestWait: number = Infinity): Lock | undefined {
  const folder = workFolder(store);
  const self = thisProcess(work);
  const chosenWait = Number(process.env.STORE_GUARD_LOCK_WAIT || Number.NaN);
  const seconds = Math.min(chosenWait >= 0 ? chosenWait : DEFAULT_WAIT_SECONDS, longestWait);
  const begun = Date.now();
  const nextProbes = new Map<string, number>();
  let outermostFolderMade: string | undefined;
  let folderTries = 0;
  for (;;) {
    try {
      const lock = tryOnce(store, self, outermostFolderMade);
      if (lock) {
        debug("lock", `taken after ${Date.now() - begun} ms`);
        return lock;
      }
      if (isWritingVerb(work) && isHeldByEnclosingCall(folder, self)) return undefined;
      // Two writers that stepped back at once pause for different times, so that they do not meet again.
      sleep(Math.random() * 4);
      for (;;) {
        const isOverdue = Date.now() >= begun + seconds * 1000;
        const live = liveLockFile(folder, self, nextProbes, isOverdue);
        if (!live) break;
        if (isOverdue) throw timedOut(live, seconds);
        sleep(2 + Math.random() * 15);
      }
    } catch (error) {
      folderTries += 1;
      if (errorCode(error) !== "ENOENT" || folderTries > MOST_FOLDER_TRIES) throw error;
      outermostFolderMade = makeSharedFolder(folder) ?? outermostFolderMade;
    }
  }
}
