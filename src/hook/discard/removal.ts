// Works out which records would be lost to `rm -r`. Unlike git's commands, it can also wipe a store outside a
// repository.

import path from "node:path";
import { filesMatching, linkStatOf, realPathOf } from "../../base/paths.ts";
import { findCheckout } from "../../git/checkout.ts";
import type { DiscardCommand } from "./command.ts";
import { StoreInGit } from "./uncommitted.ts";
import { type Fix, recordsUnder } from "./wipe.ts";

const PATTERN = /[*?]/;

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
 * The same rm without the `spared` operands, or undefined if nothing else is to be removed. A fix quotes its words, and
 * the shell does not expand a quoted pattern, so each pattern is replaced by the paths that it matches.
 */
export function removalWithout(
  { program, args }: DiscardCommand,
  operands: readonly string[],
  spared: readonly string[],
  cwd: string,
): Fix | undefined {
  const pathsOf = (operand: string): string[] =>
    filesMatching(path.resolve(cwd, operand)).map((file) => `${path.dirname(operand)}/${path.basename(file)}`);
  const others = operands.filter((operand) => !spared.includes(operand));
  // filesMatching expands only the last part of a path.
  if (others.length === 0 || others.some((operand) => PATTERN.test(path.dirname(operand)))) return undefined;
  const words = args.filter((word) => !spared.includes(word));
  return { commands: [[...program, ...words.flatMap((word) => (PATTERN.test(word) ? pathsOf(word) : word))]] };
}
