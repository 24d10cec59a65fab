import { debugFault } from "./debug.ts";
import { messageOf } from "./text/phrases.ts";

/** An expected end to a call or command, whose message gives the problem and the remedy. Anything else is a fault. */
export class Failure extends Error {
  readonly exitCode: number;

  constructor(message: string, exitCode: number = 1) {
    super(message);
    this.exitCode = exitCode;
  }
}

export const EXIT_BLOCKED = 2;

/** Goes by shape, since each bundle has its own copy of the class. */
export function isFailure(error: unknown): error is Failure {
  return error instanceof Error && typeof (error as Failure).exitCode === "number" && !("command" in error);
}

/** The warning for a fault of the guard itself. In debug mode this also prints the stack. */
export function describeFault(error: unknown): string {
  debugFault(error);
  return `store-guard failed (${messageOf(error).split("\n", 1)[0]}), so this call runs unchecked.`;
}

/** A failure that doctor lists, which shows the remedy apart from the problem. */
export class SetupFailure extends Failure {
  readonly problem: string;
  readonly remedy: string;

  constructor(problem: string, remedy: string, exitCode?: number) {
    super(`${problem} ${remedy}`, exitCode);
    this.problem = problem;
    this.remedy = remedy;
  }
}
