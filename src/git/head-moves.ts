// Tells which files git itself may have written since some time.

import { commitOf, findCheckout } from "./checkout.ts";
import { type DatedPosition, indexOfMoveBefore, readHeadMoves } from "./reflog.ts";
import { askGit, splitAtNuls } from "./run.ts";

/**
 * Returns the files that a merge, switch, reset or the like has changed under `folder`, relative to `folder`. It returns
 * "any" if git cannot tell. git is not started while HEAD is still at the same commit.
 */
export function filesBroughtByGit(folder: string, since: DatedPosition): ReadonlySet<string> | "any" {
  const files = new Set<string>();
  const checkout = findCheckout(folder);
  if (!checkout || commitOf(checkout) === since.commit) return files;
  const moves = readHeadMoves(`${checkout.gitFolder}/logs/HEAD`, checkout);
  const start = indexOfMoveBefore(moves, since);
  if (start < 0) return "any";
  for (const [index, { commit, isCommit }] of moves.entries()) {
    const from = moves[index - 1]?.commit ?? commit;
    if (index <= start || isCommit || from === commit) continue;
    const names = askGit(folder, "diff-tree", "-r", "-z", "--name-only", "--relative", from, commit, "--", ".");
    if (names === undefined) return "any";
    for (const name of splitAtNuls(names)) files.add(name);
  }
  return files;
}
