// STORE_GUARD_MARK tells a child's own store-cli calls which call is checked already, and which lock is held for them.
// Without it, a wrapper's call would be logged twice and wait for its parent's lock.
import crypto from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { Failure } from "../base/failure.ts";
import { objectFrom, stringAt, stringsAt } from "../base/json/value.ts";
import { ancestors } from "../base/runtime.ts";
import { readTextIfFile } from "../base/text/decode.ts";
import { EXIT_NO_TOOL, type Tool } from "../forge/real-tool.ts";
import { workFolder } from "../store/work-folder.ts";
import type { Work } from "./transaction.ts";

/** A wrapper may call store-cli for another purpose, but not without end. */
const MOST_NESTED_CALLS = 3;

export interface EnclosingCall {
  /** The enclosing call was this very one. */
  isChecked: boolean;
  /** The lock of this store, while an enclosing call holds it. */
  lockFile: string | undefined;
  /** Each enclosing call, as its digest and its tool. */
  chain: string[];
}

function digest(argv: readonly string[], store: string): string {
  return crypto
    .createHash("sha256")
    .update(JSON.stringify([store, ...argv]))
    .digest("base64url");
}

export function readEnclosingCall(argv: readonly string[], store: string): EnclosingCall {
  const mark = objectFrom(process.env.STORE_GUARD_MARK);
  const [chain, lock] = [stringsAt(mark, ["chain"]), stringAt(mark, ["lock"])];
  // A process that outlives the call still has the variable, which must then excuse nothing.
  if (lock && !fs.existsSync(lock)) return { isChecked: false, lockFile: undefined, chain: [] };
  const isChecked = chain.at(-1)?.startsWith(`${digest(argv, store)} `) ?? false;
  return { isChecked, lockFile: lock && path.dirname(lock) === workFolder(store) ? lock : undefined, chain };
}

function loopThrough(tool: Tool): Failure {
  return new Failure(
    `${tool.file} (from ${tool.origin}) calls store-cli again, which leads back to this shim. ` +
      "Make it call Forge's store-cli.cjs by its path, or set STORE_CLI_REAL to that file.",
    EXIT_NO_TOOL,
  );
}

/** The store-cli arguments of each shim that this process descends from. Only Linux tells. */
function* enclosingShims(): Generator<string[]> {
  for (const pid of ancestors()) {
    const words = readTextIfFile(`/proc/${pid}/cmdline`)?.split("\0").slice(0, -1) ?? [];
    const at = words.findIndex((word) => word.endsWith("/dist/shim.cjs"));
    if (at > 0) yield words.slice(at + 2);
  }
}

/** Throws where a wrapper has led back here without the variable, as under `env -i`. Its caller holds the lock. */
export function refuseUnmarkedLoop(tool: Tool, argv: readonly string[]): void {
  const enclosing = process.env.STORE_GUARD_MARK ? [] : [...enclosingShims()];
  const isRepeated = enclosing.some((outer) => outer.every((word, at) => word === argv[at]));
  if (isRepeated || enclosing.length >= MOST_NESTED_CALLS) throw loopThrough(tool);
}

/** The environment for a foreign tool. Throws where that tool is what called the shim. */
export function nestedCallEnv(
  tool: Tool,
  argv: readonly string[],
  store: string,
  lockFile: string | undefined,
): NodeJS.ProcessEnv {
  const { chain, lockFile: inherited } = readEnclosingCall(argv, store);
  const link = `${digest(argv, store)} ${tool.file}`;
  if (chain.includes(link) || chain.length >= MOST_NESTED_CALLS) throw loopThrough(tool);
  return { ...process.env, STORE_GUARD_MARK: JSON.stringify({ chain: [...chain, link], lock: lockFile ?? inherited }) };
}

/** Lets the programs that this process starts write under its lock. Returns the function that ends that. */
export function shareLockWithChildren(lockFile: string): () => void {
  process.env.STORE_GUARD_MARK = JSON.stringify({ chain: [], lock: lockFile });
  return () => delete process.env.STORE_GUARD_MARK;
}

/** For a command that one of Forge's tools has started while it holds the lock. */
export function enclosingTool(store: string): Work["enclosing"] {
  return readEnclosingCall([], store).lockFile ? { records: false } : undefined;
}
