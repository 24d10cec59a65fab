// Checks the Node version before the commands load, since their libraries crash on an old one.

import { print, STDERR } from "../base/output.ts";
import { loadBundle } from "../base/package-files.ts";
import { claimThisProcess, runtimeProblem } from "../base/runtime.ts";

claimThisProcess();
const problem = runtimeProblem();
if (problem) {
  print(STDERR, `${problem}.\n`);
  process.exitCode = 1;
} else loadBundle("commands");
