// Ends the process if a call is blocked. If the checks throw, it warns and lets the real tool run.

import { describeFault, EXIT_BLOCKED, isFailure } from "../base/failure.ts";
import { printWarnings } from "../base/output.ts";
import { type CheckedCall, checkCall, type WriteRequest } from "./check-call.ts";
import { exitWith } from "./exit.ts";

/** Returns only if the real tool is to run. */
export function guardCall(request: WriteRequest): CheckedCall {
  let checked: CheckedCall = { isBlocked: false, argv: request.argv };
  try {
    checked = checkCall(request);
  } catch (error) {
    if (isFailure(error)) exitWith(error);
    printWarnings([describeFault(error)]);
  }
  if (checked.isBlocked) process.exit(EXIT_BLOCKED);
  return checked;
}
