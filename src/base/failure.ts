// The two kinds of error. A Failure is expected, and is printed for the user. Any other error is a fault,
// which means a bug in the guard or something that it did not foresee.

import { debugFault } from "./debug.ts";
import { messageOf } from "./text/phrases.ts";

/** An expected end to a call or command. Its message gives the problem and the remedy. */
export class Failure extends Error {
  readonly exitCode: number;

  constructor(message: string, exitCode: number = 1) {
    super(message);
    this.exitCode = exitCode;
  }
}

export const EXIT_BLOCKED = 2;

/**
 * Use this in place of `instanceof Failure`, which fails across bundles because each has its own copy of the class.
 * execa's errors have an `exitCode` too, and are told apart by their `command`.
 */
export function isFailure(error: unknown): error is Failure {
  return error instanceof Error && typeof (error as Failure).exitCode === "number" && !("command" in error);
}

/** The warning for a fault of the guard itself. In debug mode this also prints the stack. */
export function describeFault(error: unknown): string {
  debugFault(error);
  return `store-guard failed (${messageOf(error).split("\n", 1)[0]}), so this call runs unchecked.`;
}

/** A failure that keeps its problem and its remedy apart, because doctor prints them separately. */
export class SetupFailure extends Failure {
  readonly problem: string;
  readonly remedy: string;

  constructor(problem: string, remedy: string, exitCode?: number) {
    super(`${problem} ${remedy}`, exitCode);
    this.problem = problem;
    this.remedy = remedy;
  }
}
