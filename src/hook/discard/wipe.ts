// What the rule `discard` asks about a git command that throws files away. reset.ts, restore.ts and clean.ts each
// give the answers for one kind of command.

import path from "node:path";
import { isInside, withContents } from "../../base/paths.ts";
import { isRecordFile } from "../../forge/entities.ts";
import type { StoreInGit } from "./uncommitted.ts";

export interface Fix {
  /** The words of each command. The commands run one after the other. */
  commands: string[][];
  /** What the user should know of the result. */
  note?: string;
}

export interface GitWipe {
  /** The records whose uncommitted changes the command would throw away, relative to the store. */
  recordsLost(store: StoreInGit): string[];
  /** Commands that do the same but leave these stores alone. Undefined if git might refuse every such command. */
  fixSparing(stores: readonly StoreInGit[]): Fix | undefined;
}

/** The records that go when a file or folder is removed, relative to the store. */
export function recordsUnder(target: string, store: string): string[] {
  if (!isInside(store, target) && !isInside(target, store)) return [];
  return withContents(isInside(store, target) ? store : target)
    .map((file) => path.relative(store, file))
    .filter(isRecordFile);
}

/** The prefix of a special pathspec, which git calls its magic: `:(top,exclude)`, or the short forms `:/` and `:!`. */
const PATHSPEC_MAGIC = /^:(\([^)]*\)|[/!^]*:?)/;

/** Whether a pathspec spells out the store or a part of it, which shows that the user means to drop its changes. */
export function namesStore(pathspecs: readonly string[], cwd: string, store: StoreInGit): boolean {
  return pathspecs.some((pathspec) => {
    const magic = PATHSPEC_MAGIC.exec(pathspec)?.[0] ?? "";
    const isExclusion = /[!^]|exclude/.test(magic);
    const start = /\/|top/.test(magic) ? store.checkout.top : cwd;
    return !isExclusion && isInside(path.resolve(start, pathspec.slice(magic.length)), store.folder);
  });
}
