// The way from a door to the gate. It stays small, as reading calls load it too, and it holds if the gate is broken.

import { cacheFor } from "../base/cache.ts";
import { loadCachedBundle } from "../base/code-cache.ts";
import { describeFault, EXIT_BLOCKED, type Failure, isFailure } from "../base/failure.ts";
import { print, printWarnings, STDERR } from "../base/output.ts";
import { toLines } from "../base/text/escape.ts";
import { isWritingVerb } from "../forge/verb-names.ts";
import type { Admission, WriteRequest } from "./check-call.ts";

export function exitWith(failure: Failure): never {
  print(STDERR, toLines([`store-cli: ${failure.message}`]));
  process.exit(failure.exitCode);
}

/** Returns only if the real tool is to run. */
export function guardCall(request: WriteRequest): Admission {
  const [verb] = request.argv;
  let admission: Admission = { isBlocked: false };
  if (!isWritingVerb(verb)) return admission;
  try {
    admission = loadCachedBundle<typeof import("./check-call.ts")>(
      cacheFor(request.project.root),
      "gate",
      verb,
    ).checkCall(request);
  } catch (error) {
    if (isFailure(error)) exitWith(error);
    printWarnings([describeFault(error)]);
  }
  if (admission.isBlocked) process.exit(EXIT_BLOCKED);
  return admission;
}
