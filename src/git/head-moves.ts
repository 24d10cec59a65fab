// Tells which files git itself may have written since HEAD was at some commit.

import { commitOf, findCheckout } from "./checkout.ts";
import { askGit, splitAtNuls } from "./run.ts";

const MOST_MOVES_READ = 100;
/** These reflog subjects mean that HEAD moved without git writing any file. */
const PLAIN_COMMIT = /^commit( \((amend|initial)\))?:/;

interface Move {
  /** Undefined before the repository's first commit. */
  from: string | undefined;
  to: string;
}

/**
 * Lists the moves of HEAD since it was at `commit`, leaving out plain commits. If the reflog does not reach back that
 * far, the whole way from `commit` to `head` counts as one move.
 */
function movesThatWrite(folder: string, commit: string | undefined, head: string): Move[] {
  const reflog = askGit(folder, "log", "--walk-reflogs", `-${MOST_MOVES_READ}`, "--format=%H %gs", "HEAD", "--");
  const lines = reflog ? reflog.split("\n") : [];
  const moves: Move[] = [];
  for (const [index, line] of lines.entries()) {
    const [to = "", ...subject] = line.split(" ");
    const from = lines[index + 1]?.split(" ", 1)[0];
    if (from !== to && !PLAIN_COMMIT.test(subject.join(" "))) moves.push({ from, to });
    if (from === commit) return moves;
  }
  return [{ from: commit, to: head }];
}

/**
 * Returns the files that a merge, switch, reset or the like has changed under `folder` since HEAD was at `commit`.
 * Their paths are relative to `folder`. It returns "any" if git cannot tell which they are. git is not started while
 * HEAD is still at `commit`.
 */
export function filesBroughtByGit(folder: string, commit: string | undefined): ReadonlySet<string> | "any" {
  const files = new Set<string>();
  const checkout = findCheckout(folder);
  const head = checkout && commitOf(checkout);
  if (!head || head === commit) return files;
  for (const { from, to } of movesThatWrite(folder, commit, head)) {
    const names = from && askGit(folder, "diff-tree", "-r", "-z", "--name-only", "--relative", from, to, "--", ".");
    if (names === undefined) return "any";
    for (const name of splitAtNuls(names)) files.add(name);
  }
  return files;
}
