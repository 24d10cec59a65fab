// The hook: an agent runs this before it uses a tool. Exit 2 with a reason denies, and exit 0 allows.
import fs from "node:fs";
import { unsandboxedCacheFor } from "../base/cache.ts";
import { loadCachedBundle } from "../base/code-cache.ts";
import { describeFault, EXIT_BLOCKED } from "../base/failure.ts";
import { print, printWarnings, STDERR, sleep } from "../base/output.ts";
import { errorCode } from "../base/paths.ts";
import { runtimeProblem } from "../base/runtime.ts";
import { findRoot } from "../forge/project.ts";
import { readToolUse } from "./agents/payload.ts";

const MOST_INPUT_BYTES = 4 * 1024 * 1024;

/** Empty past the limit. It reads to the end even then, so that the agent meets no closed pipe. */
function readInput(): string {
  const input = Buffer.allocUnsafeSlow(MOST_INPUT_BYTES + 65_536);
  let size = 0;
  for (let count = -1; count !== 0; ) {
    try {
      const offset = Math.min(size, MOST_INPUT_BYTES);
      count = fs.readSync(0, input, offset, input.length - offset, null);
      size += count;
    } catch (error) {
      if (errorCode(error) !== "EAGAIN") throw error;
      sleep(1);
    }
  }
  return size > MOST_INPUT_BYTES ? "" : input.toString("utf8", 0, size);
}

try {
  const use = readToolUse(readInput());
  const problem = use && runtimeProblem();
  if (problem) throw new Error(problem);
  const cache = use && unsandboxedCacheFor(findRoot(use.cwd ?? process.cwd()));
  const reason = cache && loadCachedBundle(cache, "hook-answer", use.type).answer(use, true);
  if (reason) {
    print(STDERR, reason);
    process.exitCode = EXIT_BLOCKED;
  }
} catch (error) {
  printWarnings([describeFault(error)]);
}
