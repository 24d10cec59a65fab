// Tells which files git itself may have written since HEAD was at some commit.

import { commitOf, findCheckout } from "./checkout.ts";
import { askGit, splitAtNuls } from "./run.ts";

/** A line with one of these reflog subjects means that HEAD moved without git writing any file. */
const PLAIN_COMMIT = /^\w+ commit( \((amend|initial)\))?:/;

/**
 * Returns the files that a merge, switch, reset or the like has changed under `folder` since HEAD was at `commit`,
 * relative to `folder`. It returns "any" if git cannot tell. git is not started while HEAD is still at `commit`.
 */
export function filesBroughtByGit(folder: string, commit: string | undefined): ReadonlySet<string> | "any" {
  const files = new Set<string>();
  const checkout = findCheckout(folder);
  if (!checkout || commitOf(checkout) === commit) return files;
  const moves = askGit(folder, "log", "--walk-reflogs", "-100", "--format=%H %gs", "HEAD", "--")?.split("\n") ?? [];
  const commits = moves.map((move) => move.split(" ", 1)[0]);
  for (const [index, move] of moves.entries()) {
    const [to = "", from] = commits.slice(index);
    if (from !== to && !PLAIN_COMMIT.test(move)) {
      const names = from && askGit(folder, "diff-tree", "-r", "-z", "--name-only", "--relative", from, to, "--", ".");
      if (names === undefined) return "any";
      for (const name of splitAtNuls(names)) files.add(name);
    }
    if (from === commit) return files;
  }
  return "any";
}
