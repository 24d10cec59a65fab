// Asks git which versions to compare, and whether the commits between them give consent.

import path from "node:path";
import { Failure } from "../base/failure.ts";
import { isFile } from "../base/paths.ts";
import { ancestors } from "../base/runtime.ts";
import { readTextIfFile } from "../base/text/decode.ts";
import { quote } from "../base/text/escape.ts";
import { gitPath } from "../git/repository.ts";
import { askGit, gitOutput, runGit, splitAtNuls } from "../git/run.ts";

export const ALLOW_TRAILER = "Store-Guard-Allow";

/** A commit, or the one that is about to be made. */
export interface Commit {
  /** The id of a commit or of a whole tree. */
  id: string;
  parents: string[];
  /** It has the trailer, or is a revert. */
  hasConsent: boolean;
}

export interface Versions {
  /** Before a first commit there is none. */
  old: string | undefined;
  next: string;
  /** Set where `next` is the index. */
  staged?: Commit;
}

export function commitNamed(top: string, name: string): string | undefined {
  return askGit(top, "rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`);
}

/** A squash merge indents or folds the messages of its commits, so the trailer counts on any line. */
export function givesConsent(message: string): boolean {
  return new RegExp(
    `^[ \\t]*(${ALLOW_TRAILER}[ \\t]*[:=][ \\t\\r]*(\\n[ \\t\\r]+)*\\S|This reverts commit [\\da-f]{7})`,
    "im",
  ).test(message);
}

/** git tells a hook nothing of --amend or of the message, so they are read from its command line. Only Linux has that. */
function enclosingCommitWords(): string[] {
  for (const pid of ancestors()) {
    const [program = "", ...words] = readTextIfFile(`/proc/${pid}/cmdline`)?.split("\0") ?? [];
    if (path.basename(program) === "git" && words.includes("commit")) return words;
  }
  return [];
}

function stagedParents(top: string, isAmending: boolean): string[] {
  if (isAmending) return askGit(top, "rev-parse", "HEAD^@")?.match(/\w+/g) ?? [];
  // Before pre-merge-commit git has not written MERGE_HEAD, but it has set a variable for each branch.
  const byVariable = Object.keys(process.env).flatMap((name) => /^GITHEAD_([\da-f]{40,})$/.exec(name)?.[1] ?? []);
  const merged = readTextIfFile(gitPath(top, "MERGE_HEAD") ?? "")?.match(/\w+/g) ?? byVariable;
  return [commitNamed(top, "HEAD") ?? [], merged].flat();
}

export function stagedVersions(top: string): Versions {
  const { exitCode, stdout, complaint } = runGit(top, ["write-tree"]);
  if (exitCode !== 0)
    throw new Failure(`git cannot give the staged files; resolve any merge conflict first. git says: ${complaint}`);
  const [id, words] = [stdout.toString().trim(), enclosingCommitWords()];
  const isAmending = words.includes("--amend");
  const parents = stagedParents(top, isAmending);
  const messages = words.map((word) => word.replace(/^--(trailer|message)=/, ""));
  // An amended commit keeps its message, and a squash takes those of its commits.
  const kept = isAmending ? askGit(top, "log", "-1", "--format=%B") : readTextIfFile(gitPath(top, "SQUASH_MSG") ?? "");
  messages.push(kept ?? "");
  const isRevert = isFile(gitPath(top, "REVERT_HEAD") ?? "");
  return { old: parents[0], next: id, staged: { id, parents, hasConsent: isRevert || messages.some(givesConsent) } };
}

/** The commits after `old` that change a folder, merges included. */
export function commitsBetween(top: string, { old, next }: Versions, folder: string, onlyMerges: boolean): Commit[] {
  const range = [...(onlyMerges ? ["--merges"] : []), next, ...(old ? [`^${old}`] : [])];
  const log = gitOutput(top, [
    "log",
    "-z",
    "--full-history",
    "--format=%H %P%n%B",
    ...range,
    "--",
    `:(literal)${folder}`,
  ]);
  return splitAtNuls(log).map((item) => {
    const [id = "", ...parents] = item.split("\n", 1)[0]?.match(/\w+/g) ?? [];
    return { id, parents, hasConsent: givesConsent(item) };
  });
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

/** Undefined for a deletion. A new branch is compared with the newest of its commits that a remote has. */
export function pushedVersions(top: string, local: string, remote: string | undefined): Versions | undefined {
  const next = commitNamed(top, local);
  if (!next) return undefined;
  const known = remote && commitNamed(top, remote);
  const commits =
    askGit(top, "rev-list", "--topo-order", "--boundary", next, "--not", "--remotes", ...(known ? [known] : []))?.match(
      /^-?\w+/gm,
    ) ?? [];
  const shared = commits.flatMap((line) => (line.startsWith("-") ? line.slice(1) : []));
  const old = shared.length > 1 ? askGit(top, "merge-base", "--independent", ...shared)?.split("\n")[0] : shared[0];
  return commits.length > 0 ? { old, next } : undefined;
}
