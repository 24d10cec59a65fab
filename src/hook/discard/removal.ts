// Works out which records would be lost to `rm -r`. Unlike git's commands, it can also wipe a store outside a
// repository.

import path from "node:path";
import { filesMatching, linkStatOf, realPathOf } from "../../base/paths.ts";
import { findCheckout } from "../../git/checkout.ts";
import type { DiscardCommand } from "./command.ts";
import { StoreInGit } from "./uncommitted.ts";
import { type Fix, recordsUnder } from "./wipe.ts";

/** The real paths of the folders that one operand of rm names. */
export function foldersNamed(operand: string, cwd: string): string[] {
  return filesMatching(path.resolve(cwd, operand))
    .filter((target) => linkStatOf(target)?.isDirectory())
    .map(realPathOf);
}

/** For each operand, the records with uncommitted changes that go with it. Outside git, that is every record. */
export function recordsLostByOperand(operands: readonly string[], cwd: string, store: string): Map<string, string[]> {
  const checkout = findCheckout(store);
  const inGit = checkout && new StoreInGit(store, checkout);
  return new Map(
    operands.map((operand) => {
      const records = foldersNamed(operand, cwd).flatMap((folder) => recordsUnder(folder, store));
      return [operand, inGit ? inGit.unsavedRecords(records) : records];
    }),
  );
}

/**
 * The same command without the operands that would remove records. There is no fix if nothing else is to be removed,
 * or if another operand is a pattern: a fix quotes its words, and the shell does not expand a quoted pattern.
 */
export function fixWithout(
  { program, args }: DiscardCommand,
  operands: readonly string[],
  harmful: readonly string[],
): Fix | undefined {
  const others = operands.filter((operand) => !harmful.includes(operand));
  if (others.length === 0 || others.some((operand) => /[*?]/.test(operand))) return undefined;
  return { commands: [[...program, ...args.filter((word) => !harmful.includes(word))]] };
}
