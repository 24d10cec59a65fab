// Loads the checks only for a call that writes. Node compiles this file on every call, including those that only read,
// so code that only a write needs belongs in checks.ts.

import { cacheBundlesIn, cacheFor } from "../base/cache.ts";
import { describeFault, exitWith, isFailure, printWarnings } from "../base/output.ts";
import { runtimeProblem } from "../base/runtime.ts";
import { workingRoot } from "../forge/project.ts";
import { isWritingVerb } from "../forge/verb-names.ts";
import { type AllowedCall, checkWrite, type WriteRequest } from "./checks.ts";

/**
 * Exits if the call is blocked, or on an expected failure such as a lock that stays busy. Returns undefined if the call
 * was not checked: either it only reads, or the guard has failed and printed a warning. The real tool then runs unchecked.
 */
export function checkIfWriting(request: WriteRequest): AllowedCall | undefined {
  const [verb] = request.argv;
  if (!isWritingVerb(verb)) return undefined;
  const problem = runtimeProblem();
  if (problem) {
    printWarnings([`${problem}, so this call runs unchecked.`]);
    return undefined;
  }
  try {
    cacheBundlesIn(cacheFor(workingRoot()), verb);
    return checkWrite(request);
  } catch (error) {
    if (isFailure(error)) exitWith(error);
    printWarnings([describeFault(error)]);
    return undefined;
  }
}
