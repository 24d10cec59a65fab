// Handles a call of store-cli that is made inside another. That happens when the real tool is a wrapper script that
// calls store-cli, or when one of Forge's tools starts it. The outer call sets STORE_GUARD_MARK for its children, which
// says what has been checked already and which lock is held. Without it, the inner call would be logged a second time,
// and would wait for its own parent's lock.

import crypto from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { objectFrom, stringAt, stringsAt } from "../base/json.ts";
import { exitWith, Failure } from "../base/output.ts";
import { ancestors, commandLineOf } from "../base/runtime.ts";
import { EXIT_NO_TOOL, type Tool } from "../forge/project.ts";
import { workFolder } from "../store/work-folder.ts";

/**
 * A wrapper may call store-cli for a purpose of its own. Calls that are nested deeper than this are taken for a loop.
 */
const MOST_NESTED_CALLS = 3;

interface EnclosingCall {
  /** The enclosing call had the same arguments and store, so this call has been checked already. */
  isChecked: boolean;
  /** The lock of this store, while an enclosing call holds it. */
  lockFile: string | undefined;
  /** The enclosing calls, outermost first. Each is the digest of its arguments, a space, and the real tool's path. */
  chain: string[];
}

/** Says that the process which started this one holds the lock, so that this process takes none. */
export interface EnclosingWriter {
  /** If true, that process's entry will include this one's changes, so this process writes no entry. */
  writesEntry: boolean;
}

function digest(argv: readonly string[], store: string): string {
  return crypto.hash("sha256", JSON.stringify([store, ...argv]), "base64url");
}

export function readEnclosingCall(argv: readonly string[], store: string): EnclosingCall {
  const mark = objectFrom(process.env.STORE_GUARD_MARK);
  const chain = stringsAt(mark, ["chain"]);
  const lock = stringAt(mark, ["lock"]);
  // A background process keeps the variable after the enclosing call has ended. Its calls are checked and locked anew.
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

/**
 * The store-cli arguments of each shim that this process descends from. They come from /proc, so only Linux has any.
 */
function* enclosingShims(): Generator<string[]> {
  for (const pid of ancestors()) {
    const words = commandLineOf(pid);
    const scriptAt = words.findIndex((word) => word.endsWith("/dist/shim.cjs"));
    // The word after the script is the shim's own path, and store-cli's arguments follow that.
    if (scriptAt > 0) yield words.slice(scriptAt + 2);
  }
}

/**
 * Exits if a wrapper has called the shim again in a loop and has dropped STORE_GUARD_MARK, as `env -i` does. The loop
 * can then be seen only in the ancestors' command lines.
 */
export function exitIfInUnmarkedLoop(tool: Tool, argv: readonly string[]): void {
  const enclosing = process.env.STORE_GUARD_MARK ? [] : [...enclosingShims()];
  const isRepeated = enclosing.some((outer) => outer.every((word, at) => word === argv[at]));
  if (isRepeated || enclosing.length >= MOST_NESTED_CALLS) exitWith(loopThrough(tool));
}

/** The environment for a real tool that runs as a child. Throws if that tool has led back to the shim in a loop. */
export function nestedCallEnv(
  tool: Tool,
  argv: readonly string[],
  store: string,
  lockFile: string | undefined,
): NodeJS.ProcessEnv {
  const { chain, lockFile: inherited } = readEnclosingCall(argv, store);
  const thisCall = `${digest(argv, store)} ${tool.file}`;
  if (chain.includes(thisCall) || chain.length >= MOST_NESTED_CALLS) throw loopThrough(tool);
  return {
    ...process.env,
    STORE_GUARD_MARK: JSON.stringify({ chain: [...chain, thisCall], lock: lockFile ?? inherited }),
  };
}

/** Lets the programs that this process starts write under its lock. Returns the function that ends that. */
export function shareLockWithChildren(lockFile: string): () => void {
  process.env.STORE_GUARD_MARK = JSON.stringify({ chain: [], lock: lockFile });
  return () => delete process.env.STORE_GUARD_MARK;
}

/** Returns undefined unless one of Forge's tools has started this command while it holds the lock. */
export function enclosingTool(store: string): EnclosingWriter | undefined {
  return readEnclosingCall([], store).lockFile ? { writesEntry: false } : undefined;
}
