// The entry point of store-guard. It checks Node's version before the commands load, since their libraries crash on an
// old one. The build makes commands.ts load at its first call.

import { cacheBundlesIn, unsandboxedCacheFor } from "../base/cache.ts";
import { print, STDERR } from "../base/output.ts";
import { claimThisProcess, runtimeProblem } from "../base/runtime.ts";
import { workingRoot } from "../forge/project.ts";
import { runCommand } from "./commands.ts";
import { COMPLETE_COMMAND } from "./completion/scripts.ts";

/**
 * Compiling the commands takes almost as long as starting Node, so the compiled code of these is cached. `setup`, `env`
 * and `run` are left out, because they run seldom, and `setup --dry-run` must write no file at all.
 */
const CACHED_COMMANDS = [
  "batch",
  "check",
  "doctor",
  "git-hook",
  "history",
  "log",
  "merge-driver",
  "next",
  "recover",
  "scan",
  "set",
  "states",
  "status",
  "undo",
  COMPLETE_COMMAND,
];

function start(argv: string[]): void {
  const [name = ""] = argv;
  const root = CACHED_COMMANDS.includes(name) ? workingRoot() : undefined;
  if (root) cacheBundlesIn(unsandboxedCacheFor(root), name);
  void runCommand(argv);
}

claimThisProcess();
const problem = runtimeProblem();
if (problem) {
  print(STDERR, `${problem}.\n`);
  process.exitCode = 1;
} else start(process.argv.slice(2));
