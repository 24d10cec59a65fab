// Where this process runs: its runtime, its ancestors, the package that it is part of, and whether a guard is at work in
// it already.

import path from "node:path";
import { readTextIfFile } from "./paths.ts";

/** Bun and Deno can be installed under the name `node`, but they lack Node's module loader and its code cache. */
export const IS_NODE = !process.versions.bun && !process.versions.deno;

/** Names the runtime and its version, such as v22.1.0 or bun1.2.0. */
export function runtimeName(): string {
  const { bun, deno } = process.versions;
  if (bun) return `bun${bun}`;
  return deno ? `deno${deno}` : process.version;
}

/** Says that this runtime is too old, or returns undefined if it is new enough. */
export function runtimeProblem(): string | undefined {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  if (major > 20 || (major === 20 && minor >= 19)) return undefined;
  return `store-guard needs Node 20.19 or later, and this is ${process.versions.node}`;
}

const GUARDED = Symbol.for("store-guard.passed");

/**
 * Marks this process as guarded, and returns false if it was marked already. NODE_OPTIONS may name the preloads of two
 * installations. If both guarded a call, the second would wait for the lock that the first holds.
 */
export function claimThisProcess(): boolean {
  if (GUARDED in globalThis) return false;
  Object.defineProperty(globalThis, GUARDED, { value: true });
  return true;
}

/**
 * Yields the process ids of this process's parent, its parent and so on. Without Linux's /proc, it yields only the
 * first.
 */
export function* ancestors(): Generator<number> {
  for (let pid = process.ppid; pid > 0; ) {
    yield pid;
    pid = Number(/^PPid:\s*(\d+)/m.exec(readTextIfFile(`/proc/${pid}/status`) ?? "")?.[1]);
  }
}

/** The words with which a process was started. Without Linux's /proc there are none. */
export function commandLineOf(pid: number): string[] {
  return readTextIfFile(`/proc/${pid}/cmdline`)?.split("\0").slice(0, -1) ?? [];
}

/** A digest of the source and its dependencies, put in by the build. */
export const BUILD_ID = process.env.STORE_GUARD_BUILD_ID ?? "unbuilt";

// Once built, this code runs from dist/. Tests also import it from src/base/, which is one folder deeper.
const parentFolder = path.dirname(import.meta.dirname);
const PACKAGE_ROOT = BUILD_ID === "unbuilt" ? path.dirname(parentFolder) : parentFolder;

export function packagePath(name: string): string {
  return `${PACKAGE_ROOT}/${name}`;
}

/** Each bundle has its own copy of every module's variables. This gives an object that all of the copies share. */
export function sharedByBundles(name: string): object {
  const shared = globalThis as Record<symbol, object | undefined>;
  const key = Symbol.for(`store-guard.${name}`);
  shared[key] ??= {};
  return shared[key];
}

export function bundlePath(name: string): string {
  return packagePath(`dist/${name}.cjs`);
}
