// One writer at a time. A writer puts down a file of its own and then looks: it holds the lock if it sees no other.
// Of two that do so at once, at least one sees the other and steps back. Names are never reused, so removing a dead
// writer's file cannot touch a live one's, and two waiters cannot both take over.
import fs from "node:fs";
import { debug, Failure, sleep } from "../base/output.ts";
import { errorCode, statOf } from "../base/paths.ts";
import { ancestors } from "../base/runtime.ts";
import { makeSharedFolder } from "../base/sharing.ts";
import { isWritingVerb } from "../forge/verb-names.ts";
import { CURRENT_HISTORY } from "../history/format.ts";
import { makeWayForStash } from "../history/git-links.ts";
import { removeUnusedStore, tidyWorkFolder, workFolder } from "../store/work-folder.ts";
import {
  type Holder,
  holderOf,
  isHolderDead,
  LOCK_PREFIX,
  lockName,
  openBusyFile,
  thisProcess,
} from "./lock-holder.ts";

const DEFAULT_WAIT_SECONDS = 30;
const PROBE_EVERY_MS = 700;
/** Another writer may remove an unused work folder just after this one has made it, so making it can take many tries. */
const MOST_FOLDER_TRIES = 20;

/** One writer's wait for the lock. */
interface Wait {
  seconds: number;
  /** In milliseconds since 1970. */
  deadline: number;
  /** For each other writer's lock file, when the slow test of whether that writer is dead is next due. */
  nextProbes: Map<string, number>;
}

export interface Lock {
  file: string;
  /**
   * What the work folder held when the lock was taken. It shows journals and notes without another look at the disk.
   */
  names: readonly string[];
  release(): void;
}

function waitSeconds(): number {
  const seconds = Number(process.env.STORE_GUARD_LOCK_WAIT || Number.NaN);
  return seconds >= 0 ? seconds : DEFAULT_WAIT_SECONDS;
}

function lockNamesIn(names: readonly string[]): string[] {
  return names.filter((name) => name.startsWith(LOCK_PREFIX));
}

/** Returns undefined if another writer's lock file is there too. */
function tryOnce(folder: string, self: Holder): Lock | undefined {
  const file = `${folder}/${lockName(self)}`;
  const descriptor = openBusyFile(file);
  const release = (): void => {
    fs.unlinkSync(file);
    fs.closeSync(descriptor);
  };
  const names = fs.readdirSync(folder);
  if (lockNamesIn(names).length > 1) {
    release();
    return undefined;
  }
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

/** A writer is probed once it has been waited for a while, at intervals after that, and a last time at the deadline. */
function takeProbeIfDue(name: string, { deadline, nextProbes }: Wait, now: number): boolean {
  const nextProbe = nextProbes.get(name);
  const isDue = now >= Math.min(deadline, nextProbe ?? Infinity);
  if (nextProbe === undefined) debug("lock", `waiting for process ${holderOf(name).pid}`);
  if (isDue || nextProbe === undefined) nextProbes.set(name, now + PROBE_EVERY_MS);
  return isDue;
}

/** Returns once no live writer has a lock file, and removes those of dead writers. Throws a Failure at the deadline. */
function waitUntilFree(folder: string, self: Holder, wait: Wait): void {
  for (;;) {
    const now = Date.now();
    let liveName: string | undefined;
    for (const name of lockNamesIn(fs.readdirSync(folder))) {
      const file = `${folder}/${name}`;
      if (isHolderDead(file, self, { mayProbe: takeProbeIfDue(name, wait, now) })) fs.rmSync(file, { force: true });
      else liveName ??= name;
    }
    if (liveName === undefined) return;
    if (now >= wait.deadline) throw timedOut(`${folder}/${liveName}`, liveName, wait.seconds);
    sleep(2 + Math.random() * 15);
  }
}

/**
 * Whether an ancestor of this process holds the lock for the same verb. That ancestor is waiting for this process to
 * end, so waiting for its lock would never succeed.
 */
function isHeldByEnclosingCall(folder: string, self: Holder): boolean {
  const pids = lockNamesIn(fs.readdirSync(folder))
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
  const seconds = Math.min(waitSeconds(), longestWait);
  const begun = Date.now();
  const wait: Wait = { seconds, deadline: begun + seconds * 1000, nextProbes: new Map() };
  let outermostFolderMade: string | undefined;
  let folderTries = 0;
  for (;;) {
    try {
      const lock = tryOnce(folder, self);
      if (lock) {
        debug("lock", `taken after ${Date.now() - begun} ms`);
        return withCleanUp(lock, store, outermostFolderMade);
      }
      if (isWritingVerb(work) && isHeldByEnclosingCall(folder, self)) return undefined;
      // Two writers that stepped back at once pause for different times, so that they do not meet again.
      sleep(Math.random() * 4);
      waitUntilFree(folder, self, wait);
    } catch (error) {
      folderTries += 1;
      if (errorCode(error) !== "ENOENT" || folderTries > MOST_FOLDER_TRIES) throw error;
      outermostFolderMade = makeSharedFolder(folder) ?? outermostFolderMade;
    }
  }
}

/** Gives the lock a `release` that never throws, and that also removes a store that was made only to hold the lock. */
function withCleanUp(lock: Lock, store: string, outermostFolderMade: string | undefined): Lock {
  const release = (): void => {
    try {
      try {
        if (!lock.names.includes(CURRENT_HISTORY)) makeWayForStash(store);
      } finally {
        lock.release();
      }
      if (outermostFolderMade) removeUnusedStore(store, outermostFolderMade);
    } catch {
      // The store is gone, or another writer is already in it.
    }
  };
  return { ...lock, release };
}
