// Works out which records would be lost to `git clean`. git's own dry run tells what the command would remove, and a
// second dry run confirms that the fix leaves the store alone.

import path from "node:path";
import { escapeGlob } from "../../git/repository.ts";
import { askGit } from "../../git/run.ts";
import type { Clean } from "./command.ts";
import type { StoreInGit } from "./uncommitted.ts";
import { type GitWipe, namesStore, recordsUnder } from "./wipe.ts";

/**
 * git clean cannot print raw names, as other commands do with -z. It puts a name that holds a quote, a backslash or a
 * tab in double quotes, and escapes those characters as JSON does.
 */
function unquoted(name: string): string {
  try {
    return name.startsWith('"') ? JSON.parse(name) : name;
  } catch {
    return name;
  }
}

/** The absolute paths of the files and folders that would go. Undefined where git refuses the command. */
export function dryRun({ options, paths, isForced }: Clean, cwd: string): string[] | undefined {
  // A dry run needs no force, so it does not show whether the real run would be refused for the lack of it.
  if (!isForced && askGit(cwd, "config", "--type=bool", "clean.requireForce") !== "false") return undefined;
  const said = askGit(cwd, "clean", ...options, "--dry-run", "--no-quiet", "--", ...paths);
  if (said === undefined) return undefined;
  return [...said.matchAll(/^Would remove (.*)$/gm)].map(([, name = ""]) => path.resolve(cwd, unquoted(name)));
}

/**
 * The options that keep git clean out of a store. `-e` makes files count as ignored, which normally spares them.
 * With `-X` it is the ignored files that are removed, so the patterns must then say that the store is not ignored.
 */
function optionsSparing({ repoPath }: StoreInGit, { removesOnlyIgnored }: Clean): string[] {
  const pattern = `/${escapeGlob(repoPath)}`;
  return removesOnlyIgnored ? ["-e", `!${pattern}`, "-e", `!${pattern}/**`] : ["-e", pattern];
}

export function wipeByClean(program: readonly string[], clean: Clean, cwd: string): GitWipe {
  const removed = dryRun(clean, cwd) ?? [];
  const recordsAmong = (targets: readonly string[], store: StoreInGit): string[] =>
    targets.flatMap((target) => recordsUnder(target, store.folder));
  return {
    recordsLost: (store) =>
      namesStore(clean.paths, cwd, store) ? [] : store.unsavedRecords(recordsAmong(removed, store)),
    fixSparing(stores) {
      const options = [...clean.options, ...stores.flatMap((store) => optionsSparing(store, clean))];
      const stillRemoved = dryRun({ ...clean, options }, cwd);
      if (!stillRemoved || stores.some((store) => recordsAmong(stillRemoved, store).length > 0)) return undefined;
      const paths = clean.paths.length > 0 ? ["--", ...clean.paths] : [];
      return { commands: [[...program, "clean", ...options, ...paths]] };
    },
  };
}
