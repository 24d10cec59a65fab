// Asks git which two versions to compare.

import { Failure } from "../base/failure.ts";
import { quote } from "../base/text/escape.ts";
import { askGit, runGit } from "../git/run.ts";

/** Each is the id of a commit or of a whole tree. */
export interface Versions {
  /** Before a first commit there is none. */
  old: string | undefined;
  next: string;
  /** The branch being merged in, whose files this commit did not bring about. */
  merged?: string;
}

function commitNamed(top: string, name: string): string | undefined {
  return askGit(top, "rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`);
}

export function stagedVersions(top: string): Versions {
  const { exitCode, stdout, complaint } = runGit(top, ["write-tree"]);
  if (exitCode !== 0)
    throw new Failure(`git cannot give the staged files; resolve any merge conflict first. git says: ${complaint}`);
  return { old: commitNamed(top, "HEAD"), next: stdout.toString().trim(), merged: commitNamed(top, "MERGE_HEAD") };
}

function whyNoBase(top: string, ref: string): string {
  const isKnown = commitNamed(top, ref);
  const problem = isKnown ? `${quote(ref)} and HEAD have no commit in common` : `git knows no commit ${quote(ref)}`;
  if (askGit(top, "rev-parse", "--is-shallow-repository") === "true")
    return `${problem}, in a shallow clone. Fetch its history: git fetch --unshallow, or fetch-depth: 0 in GitHub Actions.`;
  return `${problem}.${isKnown ? "" : " Check its spelling, or fetch it. A first commit has none before it: use plain scan."}`;
}

export function versionsSince(top: string, ref: string): Versions {
  const [old, next] = [askGit(top, "merge-base", "--end-of-options", ref, "HEAD"), commitNamed(top, "HEAD")];
  if (!old || !next) throw new Failure(whyNoBase(top, ref));
  return { old, next };
}
