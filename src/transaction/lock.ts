// One writer at a time. A writer puts down a file of its own and then looks: it holds the lock if it sees no other.
// Of two that do so at once, at least one sees the other and steps back. Names are never reused, so removing a dead
// writer's file cannot touch a live one's, and two waiters cannot both take over.
import fs from "node:fs";
import { debug } from "../base/debug.ts";
import { Failure } from "../base/failure.ts";
import { sleep } from "../base/output.ts";
import { errorCode, statOf } from "../base/paths.ts";
import { ancestors } from "../base/runtime.ts";
import { makeSharedFolder } from "../base/sharing.ts";
import { isWritingVerb } from "../forge/verb-names.ts";
import { removeUnusedStore, tidyWorkFolder, workFolder } from "../store/work-folder.ts";
import { type Holder, holderOf, isDead, LOCK_PREFIX, lockName, openBusyFile, thisProcess } from "./lock-holder.ts";

const DEFAULT_WAIT_SECONDS = 30;
const PROBE_EVERY_MS = 700;

export interface Lock {
  file: string;
  /** What the work folder held when the lock was taken. */
  names: readonly string[];
  release(): void;
}

function waitSeconds(): number {
  const seconds = Number(process.env.STORE_GUARD_LOCK_WAIT || Number.NaN);
  return seconds >= 0 ? seconds : DEFAULT_WAIT_SECONDS;
}

function locksIn(names: readonly string[]): string[] {
  return names.filter((name) => name.startsWith(LOCK_PREFIX));
}

function tryOnce(folder: string, self: Holder): Lock | undefined {
  const file = `${folder}/${lockName(self)}`;
  const descriptor = openBusyFile(file);
  const release = (): void => {
    fs.unlinkSync(file);
    fs.closeSync(descriptor);
  };
  const names = fs.readdirSync(folder);
  if (locksIn(names).length > 1) return void release();
  tidyWorkFolder(folder, names);
  return { file, names, release };
}

function timedOut(file: string, name: string, seconds: number): Failure {
  const { pid, work } = holderOf(name);
  const since = statOf(file)?.mtime.toISOString() ?? "a moment ago";
  return new Failure(
    `the store is locked by process ${pid} (${work}, since ${since}). Gave up after ${seconds} s, with nothing ` +
      `written. Try again, or set STORE_GUARD_LOCK_WAIT to wait longer. If that process is gone, remove ${file}`,
  );
}

/** `nextProbes` holds, for each rival seen, when to ask the kernel about it. */
function waitUntilFree(
  folder: string,
  self: Holder,
  deadline: number,
  seconds: number,
  nextProbes: Map<string, number>,
): void {
  for (;;) {
    const now = Date.now();
    const live = locksIn(fs.readdirSync(folder)).filter((name) => {
      const isDue = now >= Math.min(deadline, nextProbes.get(name) ?? Infinity);
      if (!nextProbes.has(name)) debug("lock", `waiting for process ${holderOf(name).pid}`);
      if (isDue || !nextProbes.has(name)) nextProbes.set(name, now + PROBE_EVERY_MS);
      if (!isDead(`${folder}/${name}`, self, isDue)) return true;
      fs.rmSync(`${folder}/${name}`, { force: true });
      return false;
    });
    if (live[0] === undefined) return;
    if (now >= deadline) throw timedOut(`${folder}/${live[0]}`, live[0], seconds);
    sleep(2 + Math.random() * 15);
  }
}

/** Such a holder waits for this process, so waiting for it would never end. */
function isHeldByEnclosingCall(folder: string, self: Holder): boolean {
  const pids = locksIn(fs.readdirSync(folder))
    .map(holderOf)
    .filter(({ work, boot, pidSpace }) => work === self.work && boot === self.boot && pidSpace === self.pidSpace)
    .map(({ pid }) => pid);
  return pids.length > 0 && [...ancestors()].some((pid) => pids.includes(pid));
}

/**
 * Throws a Failure after the wait, and the system's error where no lock can be made. `work` names the verb.
 * Undefined where a wrapper has passed this same work on without STORE_GUARD_MARK, as under `env -i`.
 */
export function acquireLock(store: string, work: string, longestWait: number = Infinity): Lock | undefined {
  const folder = workFolder(store);
  const self = thisProcess(work);
  const seconds = Math.min(waitSeconds(), longestWait);
  const begun = Date.now();
  const deadline = begun + seconds * 1000;
  const nextProbes = new Map<string, number>();
  let made: string | undefined;
  for (let makes = 0; ; ) {
    try {
      const lock = tryOnce(folder, self);
      if (lock) debug("lock", `taken after ${Date.now() - begun} ms`);
      if (lock) return withCleanUp(lock, () => made && removeUnusedStore(store, made));
      if (isWritingVerb(work) && isHeldByEnclosingCall(folder, self)) return undefined;
      sleep(Math.random() * 4);
      waitUntilFree(folder, self, deadline, seconds, nextProbes);
    } catch (error) {
      if (errorCode(error) !== "ENOENT" || ++makes > 20) throw error;
      made = makeSharedFolder(folder) ?? made;
    }
  }
}

/** A process that is killed leaves its file for the next writer to clear. */
function withCleanUp(lock: Lock, cleanUp: () => void): Lock {
  const release = (): void => {
    try {
      lock.release();
      cleanUp();
    } catch {
      // The store is gone, or another writer is already in it.
    }
  };
  return { ...lock, release };
}
