// Loads the checks for writing calls only. Node compiles this file on every call, so all else belongs in the cached checks.

import { cacheFor } from "../base/cache.ts";
import { loadCachedBundle } from "../base/code-cache.ts";
import { describeFault } from "../base/failure.ts";
import { printWarnings } from "../base/output.ts";
import { runtimeProblem } from "../base/runtime.ts";
import type { CachedBundles } from "../bundles.ts";
import { workingRoot } from "../forge/project.ts";
import { isWritingVerb } from "../forge/verb-names.ts";

/** Undefined for a reading verb, and after a warning where the checks cannot be loaded. */
export function loadChecksFor(verb: string | undefined): CachedBundles["checks"] | undefined {
  if (!isWritingVerb(verb)) return undefined;
  const problem = runtimeProblem();
  try {
    if (!problem) return loadCachedBundle(cacheFor(workingRoot()), "checks", verb);
    printWarnings([`${problem}, so this call runs unchecked.`]);
  } catch (error) {
    printWarnings([describeFault(error)]);
  }
  return undefined;
}
