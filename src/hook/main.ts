// The hook: an agent runs this before it uses a tool. Exit 0 with no output allows.
import fs from "node:fs";
import type { Agent } from "../agents/agent.ts";
import { agentNamed } from "../agents/agents.ts";
import { unsandboxedCacheFor } from "../base/cache.ts";
import { cacheBundlesIn } from "../base/code-cache.ts";
import { describeFault, EXIT_BLOCKED } from "../base/failure.ts";
import { print, printWarnings, STDERR, STDOUT, sleep } from "../base/output.ts";
import { errorCode, programsOnPath } from "../base/paths.ts";
import { runtimeProblem } from "../base/runtime.ts";
import { findProject, findRoot } from "../forge/project.ts";
import { confirmEdits } from "../transaction/confirm-edits.ts";
import { mayHaveEditsToConfirm } from "../transaction/edit-stamps.ts";
import { answer } from "./answer.ts";
import { readCaller, readToolUse } from "./payload.ts";

const MOST_INPUT_BYTES = 4 * 1024 * 1024;
const LONGEST_LOCK_WAIT_SECONDS = 0.1;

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

/** Whether a fix may call store-cli and store-guard by name. */
function hasShims(agent: Agent | undefined): boolean {
  return !agent || agent.givesShims === true || programsOnPath("store-guard", process.env.PATH).length > 0;
}

/** Every call does this, since the command that it announces may be a wipe that the hook does not recognise. */
function confirmEarlierEdits(folder: string): void {
  const { root, store } = findProject(folder);
  if (!mayHaveEditsToConfirm(store) || runtimeProblem()) return;
  cacheBundlesIn(unsandboxedCacheFor(root), "hook");
  printWarnings(confirmEdits(store, LONGEST_LOCK_WAIT_SECONDS));
}

function deny(reason: string, agent: Agent | undefined): void {
  if (agent?.deniesBy === "json") {
    const hookSpecificOutput = {
      hookEventName: agent.event,
      permissionDecision: "deny",
      permissionDecisionReason: reason,
    };
    print(STDOUT, `${JSON.stringify({ hookSpecificOutput })}\n`);
  } else {
    print(STDERR, reason);
    process.exitCode = EXIT_BLOCKED;
  }
}

try {
  // One agent may run another's hook, so the name decides only the form of the answer.
  const agent = agentNamed(process.argv.at(-1));
  const input = readInput();
  const use = readToolUse(input);
  const caller = readCaller(input, agent);
  const problem = use && runtimeProblem();
  if (problem) throw new Error(problem);
  if (caller?.folder) confirmEarlierEdits(caller.folder);
  if (use) cacheBundlesIn(unsandboxedCacheFor(findRoot(use.cwd ?? process.cwd())), use.type);
  const reason = use && answer(use, hasShims(agent), caller);
  if (reason) deny(reason, agent);
} catch (error) {
  printWarnings([describeFault(error)]);
}
