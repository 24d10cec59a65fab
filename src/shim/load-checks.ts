// Loads the checks for writing calls only. Node compiles this file on every call, so all else belongs in checks.ts.

import { cacheFor } from "../base/cache.ts";
import { cacheBundlesIn } from "../base/code-cache.ts";
import { describeFault } from "../base/failure.ts";
import { printWarnings } from "../base/output.ts";
import { runtimeProblem } from "../base/runtime.ts";
import { workingRoot } from "../forge/project.ts";
import { isWritingVerb } from "../forge/verb-names.ts";

/** `check` calls into checks.ts. Undefined for a reading verb, and after a warning where the checks cannot be loaded. */
export function checkIfWriting<Result>(verb: string | undefined, check: () => Result): Result | undefined {
  if (!isWritingVerb(verb)) return undefined;
  const problem = runtimeProblem();
  if (problem) return void printWarnings([`${problem}, so this call runs unchecked.`]);
  try {
    cacheBundlesIn(cacheFor(workingRoot()), verb);
    return check();
  } catch (error) {
    return void printWarnings([describeFault(error)]);
  }
}
