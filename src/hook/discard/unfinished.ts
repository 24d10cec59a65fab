// Finds an operation that git has begun and nobody has committed: a merge, rebase, cherry-pick, revert or stash pop.
// Its changes lie uncommitted in the store, but throwing them away loses no work, since git can make them again.

import fs from "node:fs";
import { readTextIfFile } from "../../base/paths.ts";
import type { Checkout } from "../../git/checkout.ts";
import { askGit, splitAtNuls } from "../../git/run.ts";
import { objectIdAt } from "../../git/tree.ts";

/** The changes between two commits, which git is applying to the worktree. */
interface Incoming {
  from: string;
  to: string;
}

export interface UnfinishedOperation {
  /** Undefined where git keeps no note of what it applies, as after `cherry-pick --no-commit`. */
  incoming?: Incoming;
}

/** One version of a file that is, or was, in conflict. git's index numbers the versions, and calls that the stage. */
interface ConflictSide {
  /** The id of the version's blob. */
  id: string;
  stage: string;
  file: string;
}

const OUR_STAGE = "2";
const THEIR_STAGE = "3";
const MOST_STASHES = 10;

/** The newest stashes, as commits. */
export function stashesOf({ top }: Checkout): string[] {
  return askGit(top, "rev-list", "--walk-reflogs", `-${MOST_STASHES}`, "refs/stash", "--")?.match(/\w+/g) ?? [];
}

/** Resolves a name such as CHERRY_PICK_HEAD. It asks git, because a reftable repository keeps no file of that name. */
function commitNamed({ top }: Checkout, name: string): string | undefined {
  return askGit(top, "rev-parse", "--verify", "--quiet", name);
}

function conflictSides({ top }: Checkout, option: "--unmerged" | "--resolve-undo"): ConflictSide[] {
  return splitAtNuls(askGit(top, "ls-files", "-z", option)).map((line) => {
    // Each line is `<mode> <id> <stage>`, a tab, and the path.
    const [, id = "", stage = "", file = ""] = /^\d+ (\w+) (\d)\t(.*)$/s.exec(line) ?? [];
    return { id, stage, file };
  });
}

/** The files in conflict, by their paths from the repository's top. */
export function conflictedFiles(checkout: Checkout): Set<string> {
  return new Set(conflictSides(checkout, "--unmerged").map(({ file }) => file));
}

/** A squash merge leaves no MERGE_HEAD. The message that git has prepared lists its commits, the newest first. */
function squashedCommit({ gitFolder }: Checkout): string | undefined {
  return /^commit ([\da-f]{40,})/m.exec(readTextIfFile(`${gitFolder}/SQUASH_MSG`) ?? "")?.[1];
}

/**
 * Finds the stash whose `git stash pop` caused a conflict. git keeps no note of such a pop, but the index has both
 * sides of the conflict, even once it is resolved. Our side is then HEAD's version, and their side is that of the
 * stash.
 */
function conflictingStash(checkout: Checkout, sides: readonly ConflictSide[]): string | undefined {
  const file = sides[0]?.file;
  if (file === undefined) return undefined;
  const holdsSide = (version: string, stage: string): boolean =>
    objectIdAt(checkout.top, version, file) === sides.find((side) => side.file === file && side.stage === stage)?.id;
  if (!holdsSide("HEAD", OUR_STAGE)) return undefined;
  return stashesOf(checkout).find((stash) => holdsSide(stash, THEIR_STAGE));
}

/** Returns undefined if no operation is under way. */
export function unfinishedOperation(checkout: Checkout): UnfinishedOperation | undefined {
  const hasMark = (name: string): boolean => fs.existsSync(`${checkout.gitFolder}/${name}`);
  const merged = commitNamed(checkout, "MERGE_HEAD") ?? squashedCommit(checkout);
  if (merged) {
    const base = askGit(checkout.top, "merge-base", "HEAD", merged);
    return { incoming: { from: base ?? "HEAD", to: merged } };
  }
  const isRebasing = hasMark("rebase-merge") || hasMark("rebase-apply");
  const unmerged = conflictSides(checkout, "--unmerged");
  // Only the names of the changed files matter, so a revert counts as if it applied its commit forwards.
  // git may leave REBASE_HEAD behind after a rebase, so it is trusted only during one.
  const applied =
    commitNamed(checkout, "CHERRY_PICK_HEAD") ??
    commitNamed(checkout, "REVERT_HEAD") ??
    (isRebasing ? commitNamed(checkout, "REBASE_HEAD") : undefined) ??
    conflictingStash(checkout, unmerged.length > 0 ? unmerged : conflictSides(checkout, "--resolve-undo"));
  if (applied) return { incoming: { from: `${applied}^`, to: applied } };
  const isUnderWay = isRebasing || unmerged.length > 0 || hasMark("MERGE_MSG");
  return isUnderWay ? { incoming: undefined } : undefined;
}

/** The files under `repoPath` that an unfinished operation changes, by their paths from the repository's top. */
export function incomingFiles(checkout: Checkout, repoPath: string): Set<string> {
  const incoming = unfinishedOperation(checkout)?.incoming;
  if (!incoming) return new Set();
  const comparison = ["diff-tree", "-r", "-z", "--name-only", incoming.from, incoming.to];
  return new Set(splitAtNuls(askGit(checkout.top, ...comparison, "--", `:(literal)${repoPath || "."}`)));
}
