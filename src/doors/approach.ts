// The way from a door to the gate. It stays small, as reading calls load it too, and it holds if the gate is broken.
import { isWritingVerb } from "../forge/verb-names.ts";
import { cacheFor } from "../runtime/cache.ts";
import { loadCachedBundle } from "../runtime/code-cache.ts";
import { describeFault, EXIT_BLOCKED, type Failure, isFailure } from "../runtime/failure.ts";
import { print, printWarnings, STDERR } from "../runtime/output.ts";
import { toLines } from "../text/escape.ts";
import type { Admission, Arrival } from "./gate.ts";

export function exitWith(failure: Failure): never {
  print(STDERR, toLines([`store-cli: ${failure.message}`]));
  process.exit(failure.exitCode);
}

/** Returns only if the real tool is to run. */
export function passGate(arrival: Arrival): Admission {
  const [verb] = arrival.argv;
  let admission: Admission = { isBlocked: false };
  if (!isWritingVerb(verb)) return admission;
  try {
    admission = loadCachedBundle<typeof import("./gate.ts")>(cacheFor(arrival.project.root), "gate", verb).admit(
      arrival,
    );
  } catch (error) {
    if (isFailure(error)) exitWith(error);
    printWarnings([describeFault(error)]);
  }
  if (admission.isBlocked) process.exit(EXIT_BLOCKED);
  return admission;
}
