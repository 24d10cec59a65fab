// Where git stands when a change is made. The change's entry keeps this, so that the guard can later tell the commits
// that came before the change from those that may have kept it.

import fs from "node:fs";
import { linesBackwards } from "../base/lines-backwards.ts";
import { statOf } from "../base/paths.ts";
import { commitOf, commonFolderOf, findCheckout, headOf } from "./checkout.ts";

export interface GitPosition {
  /** It is null for a detached HEAD, and undefined outside git and in the entries of version 1.1. */
  branch?: string | null;
  /** The commit that HEAD was at. */
  commit?: string;
  /** The length in bytes of HEAD's reflog. The lines beyond it are the moves of HEAD that came after the change. */
  reflogSize?: number;
  /**
   * The other commits and stashes that were made just before the change, within the same second. git keeps a commit's
   * time in whole seconds, so their times cannot show that they came first.
   */
  commitsJustBefore?: string[];
}

/** A line of a reflog has the old id, the new id, a name with an address in angle brackets, the time and a message. */
export const REFLOG_LINE = /^(\w+) (\w+) [^>]*> (\d+) \S+\t?(.*)/;

/** A time in whole seconds, which is how git keeps one. */
export function secondOf(time: number): number {
  return Math.floor(time / 1000);
}

function commitsLoggedSince(reflog: string, second: number): string[] {
  if ((statOf(reflog)?.mtimeMs ?? 0) < second * 1000) return [];
  const commits: string[] = [];
  try {
    const descriptor = fs.openSync(reflog, "r");
    for (const line of linesBackwards(descriptor)) {
      const [, , commit, loggedAt] = REFLOG_LINE.exec(line) ?? [];
      if (commit === undefined || Number(loggedAt) < second) break;
      commits.push(commit);
    }
    fs.closeSync(descriptor);
  } catch {
    // A reflog that is unreadable, or that git has just removed, must not stop a write.
  }
  return commits;
}

/** `now` is in milliseconds since 1970. */
export function gitPositionOf(store: string, now: number): GitPosition {
  const checkout = findCheckout(store);
  if (!checkout) return {};
  const head = headOf(checkout);
  const commit = commitOf(checkout, head);
  const headLog = `${checkout.gitFolder}/logs/HEAD`;
  const reflogs = [headLog, `${commonFolderOf(checkout)}/logs/refs/stash`];
  const others = new Set(reflogs.flatMap((reflog) => commitsLoggedSince(reflog, secondOf(now))));
  others.delete(commit ?? "");
  return {
    branch: head.type === "branch" ? head.name : null,
    commit,
    reflogSize: statOf(headLog)?.size,
    commitsJustBefore: others.size > 0 ? [...others] : undefined,
  };
}
