// Asks a person at a terminal before a command changes the store.

import { createInterface } from "node:readline";
import { Failure, isTerminal, print, STDIN, STDOUT } from "../base/output.ts";

/** Whether there is a person to ask, who has given neither --yes nor --dry-run. */
export function mayAsk(switches: ReadonlySet<string>): boolean {
  return !switches.has("yes") && !switches.has("dry-run") && isTerminal(STDIN) && isTerminal(STDOUT);
}

/**
 * Returns if the answer is yes, and throws a Failure for any other answer or for the end of the input.
 * The caller must not hold the store's lock, since the answer may take any time.
 */
export async function requireYes(question: string): Promise<void> {
  print(STDOUT, `${question} (--yes skips this question) [y/N] `);
  const lines = createInterface({ input: process.stdin });
  const { value: answer = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!/^\s*y(es)?\s*$/i.test(answer)) throw new Failure("nothing was changed.");
}
