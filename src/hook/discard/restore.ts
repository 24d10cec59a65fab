// Works out what would be lost to `git restore`, or to `git checkout` with paths. Both replace the files that their
// pathspecs name with those of a source: a commit, or else the index.

import type { Checkout } from "../../git/checkout.ts";
import { Pathspecs } from "../../git/pathspec.ts";
import { objectIdAt } from "../../git/tree.ts";
import type { DiscardCommand, Restore } from "./command.ts";
import { conflictedFiles } from "./unfinished.ts";
import { type GitWipe, namesStore } from "./wipe.ts";

/** Without `--`, git checkout takes its first operand for a version if there is one of that name. */
function withSourceSettled(restore: Restore, { top }: Checkout): Restore {
  const [first, ...others] = restore.paths;
  const startsWithSource = restore.mayStartWithSource && objectIdAt(top, first, "");
  return startsWithSource ? { ...restore, source: first, paths: others } : restore;
}

/** Returns undefined if the command only switches branches, or if git would refuse it for an unknown source. */
export function wipeByRestore(
  { program, args }: DiscardCommand,
  restore: Restore,
  cwd: string,
  checkout: Checkout,
): GitWipe | undefined {
  const { source, paths, removesMissing } = withSourceSettled(restore, checkout);
  if (paths.length === 0 || (source !== undefined && !objectIdAt(checkout.top, source, ""))) return undefined;
  const pathspecs = new Pathspecs(cwd);
  const inSource = (names: readonly string[]): string[] =>
    source === undefined ? pathspecs.inIndex(names) : pathspecs.inVersion(source, names);
  const replacedBy = (names: readonly string[]): string[] =>
    source !== undefined && removesMissing ? [...inSource(names), ...pathspecs.inIndex(names)] : inSource(names);
  const replaced = replacedBy(paths);

  /**
   * git refuses the whole command if one pathspec names no file, or if a file in conflict has no version in the source.
   */
  const isRefused = (): boolean => {
    if (paths.length > 1 && paths.some((name) => replacedBy([name]).length === 0)) return true;
    const conflicted = conflictedFiles(checkout);
    const resolvable = new Set(source === undefined ? [] : inSource(paths));
    return replaced.some((file) => conflicted.has(file) && !resolvable.has(file));
  };
  return {
    recordsLost(store) {
      if (namesStore(paths, cwd, store)) return [];
      const lost = store.unsavedRecords(store.filesAmong(replaced)).filter((file) => store.differs(file, source));
      return lost.length > 0 && isRefused() ? [] : lost;
    },
    fixSparing(stores) {
      const exclusions = stores.map((store) => store.exclusion());
      // git refuses a pathspec that names only excluded files, so such a pathspec is left out of the fix.
      const emptied = paths.filter((name) => replacedBy([name, ...exclusions]).length === 0);
      if (replacedBy([...paths, ...exclusions]).length === 0) return undefined;
      const [subcommand = "", ...rest] = args;
      const kept = rest.filter((word) => !emptied.includes(word));
      return { commands: [[...program, subcommand, ...kept, ...exclusions]] };
    },
  };
}
