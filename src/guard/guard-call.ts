// Loads the checks for writing calls only. If they throw, it warns and lets the real tool run.

import { cacheFor } from "../base/cache.ts";
import { loadCachedBundle } from "../base/code-cache.ts";
import { describeFault, EXIT_BLOCKED, type Failure, isFailure } from "../base/failure.ts";
import { print, printWarnings, STDERR } from "../base/output.ts";
import { runtimeProblem } from "../base/runtime.ts";
import { toLines } from "../base/text/escape.ts";
import { isWritingVerb } from "../forge/verb-names.ts";
import type { CheckedCall, WriteRequest } from "./check-call.ts";

export function exitWith(failure: Failure, program: string = "store-cli"): never {
  print(STDERR, toLines([`${program}: ${failure.message}`]));
  process.exit(failure.exitCode);
}

/** Returns only if the real tool is to run. */
export function guardCall(request: WriteRequest): CheckedCall {
  const { argv, project } = request;
  let checked: CheckedCall = { isBlocked: false, argv };
  if (!isWritingVerb(argv[0])) return checked;
  const problem = runtimeProblem();
  try {
    if (problem) printWarnings([`${problem}, so this call runs unchecked.`]);
    else checked = loadCachedBundle(cacheFor(project.root), "check-call", argv[0]).checkCall(request);
  } catch (error) {
    if (isFailure(error)) exitWith(error);
    printWarnings([describeFault(error)]);
  }
  if (checked.isBlocked) process.exit(EXIT_BLOCKED);
  return checked;
}
