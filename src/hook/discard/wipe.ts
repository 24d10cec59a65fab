// What the rule `discard` needs to know of a git command that throws files away.

import path from "node:path";
import { isInside, withContents } from "../../base/paths.ts";
import { isRecordFile } from "../../forge/entities.ts";
import type { StoreInGit } from "./uncommitted.ts";

export interface Fix {
  /** They run one after the other. */
  commands: string[][];
  /** What the user should know of the result. */
  note?: string;
}

export interface GitWipe {
  /** The records whose uncommitted changes the command would throw away, relative to the store. */
  recordsLost(store: StoreInGit): string[];
  /** Does the same but spares these stores. Undefined where no such command is sure to run. */
  fixSparing(stores: readonly StoreInGit[]): Fix | undefined;
}

/** The records that go when a file or folder is removed, relative to the store. */
export function recordsUnder(place: string, store: string): string[] {
  if (!isInside(store, place) && !isInside(place, store)) return [];
  return withContents(isInside(store, place) ? store : place)
    .map((file) => path.relative(store, file))
    .filter(isRecordFile);
}

/** Whether a pathspec spells out the store or a part of it, which shows that the user means to drop its changes. */
export function namesStore(pathspecs: readonly string[], cwd: string, store: StoreInGit): boolean {
  return pathspecs.some((pathspec) => {
    const magic = /^:(\([^)]*\)|[/!^]*:?)/.exec(pathspec)?.[0] ?? "";
    if (/[!^]|exclude/.test(magic)) return false;
    const start = /\/|top/.test(magic) ? store.checkout.top : cwd;
    return isInside(path.resolve(start, pathspec.slice(magic.length)), store.folder);
  });
}
