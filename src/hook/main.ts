// The hook's entry point. An agent runs it before each use of a tool, with a JSON payload on standard input that
// describes the use. To allow the tool use, the hook exits 0 and prints nothing on standard output.

import fs from "node:fs";
import type { Agent } from "../agents/agent.ts";
import { agentNamed } from "../agents/agents.ts";
import { cacheBundlesIn, unsandboxedCacheFor } from "../base/cache.ts";
import { describeFault, EXIT_BLOCKED, print, printWarnings, STDERR, STDIN, STDOUT, sleep } from "../base/output.ts";
import { errorCode, programsOnPath, statOf } from "../base/paths.ts";
import { runtimeProblem } from "../base/runtime.ts";
import { findProject, findRoot, type Project } from "../forge/project.ts";
import { findCheckout, hasOtherWorktrees } from "../git/checkout.ts";
import { withGitTimeLimit } from "../git/run.ts";
import { CURRENT_HISTORY } from "../history/format.ts";
import { workFolder } from "../store/work-folder.ts";
import { confirmEdits } from "../transaction/confirm-edits.ts";
import { mayHaveEditsToConfirm } from "../transaction/edit-notes.ts";
import { answer, makeLinks } from "./answer.ts";
import { inEachWorktree } from "./discard/projects.ts";
import { readSender, readToolUse } from "./payload.ts";

const MOST_INPUT_BYTES = 4 * 1024 * 1024;
/** Input past the limit is read into this much spare room, and thrown away. */
const SPARE_BYTES = 65_536;
/** The agent is waiting for the hook. If the lock stays busy, the notes of its edits are left to the next writer. */
const LONGEST_LOCK_WAIT_SECONDS = 0.1;
/**
 * An agent gives its hook ten seconds, and then runs the command. This limit leaves time for what follows the verdict
 * and has a limit of its own: the snapshot, or the search for lost work that a denial mentions.
 */
const MOST_GIT_MS = 4000;

/**
 * Returns the payload, or an empty text if it is longer than MOST_INPUT_BYTES. A payload that is too long is still read
 * to its end, because the agent would get an error if it wrote to a closed pipe.
 */
function readInput(): string {
  const input = Buffer.allocUnsafeSlow(MOST_INPUT_BYTES + SPARE_BYTES);
  let size = 0;
  for (let count = -1; count !== 0; ) {
    try {
      const offset = Math.min(size, MOST_INPUT_BYTES);
      count = fs.readSync(STDIN, input, offset, input.length - offset, null);
      size += count;
    } catch (error) {
      // EAGAIN means that the pipe does not block and the agent has not yet written the rest.
      if (errorCode(error) !== "EAGAIN") throw error;
      sleep(1);
    }
  }
  return size > MOST_INPUT_BYTES ? "" : input.toString("utf8", 0, size);
}

/** Whether the agent's shell has the shims on its PATH, so that a fix may start store-cli and store-guard by name. */
function hasShims(agent: Agent | undefined): boolean {
  return !agent || agent.givesShims === true || programsOnPath("store-guard", process.env.PATH).length > 0;
}

/** A linked worktree's history needs its link even before its first entry. */
function lacksLinks(project: Project): boolean {
  const isUnlinked = (store: string, isLinkedWorktree: boolean): boolean => {
    const history = statOf(`${workFolder(store)}/${CURRENT_HISTORY}`);
    return history ? history.nlink === 1 : isLinkedWorktree && fs.existsSync(store);
  };
  const checkout = findCheckout(project.store);
  if (checkout && !hasOtherWorktrees(checkout)) return isUnlinked(project.store, false);
  return inEachWorktree(project).some((worktree) => isUnlinked(worktree.project.store, worktree.isLinked));
}

/**
 * Adds to the history the edits that the hook allowed earlier and that have happened since, and links each
 * history into git's folder. This is done before every tool use, because any command might be a write or a wipe that the
 * hook does not recognise.
 */
function secureEarlierWork(folder: string): void {
  const project = findProject(folder);
  const { root, store } = project;
  const hasEdits = mayHaveEditsToConfirm(store);
  const needsLinks = root !== undefined && lacksLinks(project);
  if (!(hasEdits || needsLinks) || runtimeProblem()) return;
  cacheBundlesIn(unsandboxedCacheFor(root), "hook");
  try {
    if (hasEdits) printWarnings(confirmEdits(store, LONGEST_LOCK_WAIT_SECONDS));
    if (needsLinks) makeLinks(project);
  } catch (error) {
    // The tool use at hand must still be judged, and get its snapshot.
    printWarnings([describeFault(error)]);
  }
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

function runHook(): void {
  // The last argument names the agent that the hook was installed for. One agent may run another's hooks, as Copilot
  // CLI runs those of Claude Code, so the payload is read without regard to that name.
  const agent = agentNamed(process.argv.at(-1));
  const input = readInput();
  const use = readToolUse(input);
  const sender = readSender(input, agent);
  const problem = use && runtimeProblem();
  if (problem) throw new Error(problem);
  if (sender?.folder) secureEarlierWork(sender.folder);
  if (!use) return;
  cacheBundlesIn(unsandboxedCacheFor(findRoot(use.cwd ?? process.cwd())), use.type);
  const reason = answer(use, hasShims(agent), sender);
  if (reason) deny(reason, agent);
}

try {
  withGitTimeLimit(MOST_GIT_MS, runHook);
} catch (error) {
  // A fault in the hook must not stop the agent's work, so the tool use is allowed with a warning.
  printWarnings([describeFault(error)]);
}
// The hook does all of its work synchronously, so nothing is pending here. Exiting at once spares the agent the time
// that Node would spend on collecting garbage and freeing its heap.
process.exit();
