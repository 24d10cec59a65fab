// Loads the checks only for a call that writes. Node compiles this file on every call, including those that only read,
// so code that only a write needs belongs in checks.ts.

import { cacheFor } from "../base/cache.ts";
import { cacheBundlesIn } from "../base/code-cache.ts";
import { describeFault, printWarnings } from "../base/output.ts";
import { runtimeProblem } from "../base/runtime.ts";
import { workingRoot } from "../forge/project.ts";
import { isWritingVerb } from "../forge/verb-names.ts";

/**
 * Runs `check`, which calls into checks.ts, and returns its result. Returns undefined if the call was not checked:
 * either the verb only reads, or the guard could not work and has printed a warning. The caller then runs the real tool
 * unchecked.
 */
export function checkIfWriting<Result>(verb: string | undefined, check: () => Result): Result | undefined {
  if (!isWritingVerb(verb)) return undefined;
  const problem = runtimeProblem();
  if (problem) {
    printWarnings([`${problem}, so this call runs unchecked.`]);
    return undefined;
  }
  try {
    cacheBundlesIn(cacheFor(workingRoot()), verb);
    return check();
  } catch (error) {
    printWarnings([describeFault(error)]);
    return undefined;
  }
}
