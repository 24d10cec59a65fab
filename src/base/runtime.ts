// Facts about this process: its runtime, and whether a guard is at work in it already.
import { readTextIfFile } from "./text/decode.ts";

/** Bun and Deno answer to the name `node`, but lack its loader and V8's code cache. */
export const IS_NODE = !process.versions.bun && !process.versions.deno;

/** Differs between any two runtimes, and between two versions of one. */
export function runtimeName(): string {
  const { bun, deno } = process.versions;
  return IS_NODE ? process.version : bun ? `bun${bun}` : `deno${deno}`;
}

/** Undefined where this runtime is new enough. */
export function runtimeProblem(): string | undefined {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  if (major > 20 || (major === 20 && minor >= 19)) return undefined;
  return `store-guard needs Node 20.19 or later, and this is ${process.versions.node}`;
}

const GUARDED = Symbol.for("store-guard.passed");

/** True the first time only. Two installs may both be in NODE_OPTIONS, and the second would wait for the first one's lock. */
export function claimThisProcess(): boolean {
  if (GUARDED in globalThis) return false;
  Object.defineProperty(globalThis, GUARDED, { value: true });
  return true;
}

/** The pids of the processes that this one descends from, nearest first. Only Linux tells of those above the parent. */
export function* ancestors(): Generator<number> {
  for (let pid = process.ppid; pid > 0; ) {
    yield pid;
    pid = Number(/^PPid:\s*(\d+)/m.exec(readTextIfFile(`/proc/${pid}/status`) ?? "")?.[1]);
  }
}
