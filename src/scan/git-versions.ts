// Asks git which versions to compare, and whether the commits between them give consent.

import path from "node:path";
import { Failure } from "../base/failure.ts";
import { ancestors } from "../base/runtime.ts";
import { readTextIfFile } from "../base/text/decode.ts";
import { quote } from "../base/text/escape.ts";
import { ALLOW_TRAILER } from "../check/way-out.ts";
import { gitPath } from "../git/repository.ts";
import { askGit, gitOutput, runGit, splitAtNuls } from "../git/run.ts";

/** What in a commit's message allows a reset status or a lost summary. */
export type Consent = { by: "trailer"; reasons: string[] } | { by: "revert" };

/** A commit, or the one that is about to be made. */
export interface Commit {
  /** The id of a commit or of a whole tree. */
  id: string;
  parents: string[];
  consent?: Consent;
  /** When it was first written, in milliseconds since 1970. A rebase, a cherry-pick and an amend all keep this. */
  authoredAt: number;
}

export interface Versions {
  /**
   * What is known already: the newest commits that `next` descends from and that are not new. A first commit or push
   * has none, and there are several where the new commits include a merge.
   */
  bases: string[];
  next: string;
  /** Set where `next` is the index. */
  staged?: Commit;
  isPush?: boolean;
}

function idsIn(text: string | undefined): string[] {
  return text?.match(/\w+/g) ?? [];
}

/** Two commits have several merge bases after their branches have merged each other. */
export function mergeBases(top: string, commits: readonly string[]): string[] {
  return idsIn(askGit(top, "merge-base", "--all", "--end-of-options", ...commits));
}

export function isAncestor(top: string, older: string, newer: string): boolean {
  return runGit(top, ["merge-base", "--is-ancestor", older, newer]).exitCode === 0;
}

export function commitNamed(top: string, name: string): string | undefined {
  return askGit(top, "rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`);
}

/** A squash merge indents or folds the messages of its commits, so the trailer counts on any line. */
const TRAILER = new RegExp(`^[ \\t]*${ALLOW_TRAILER}[ \\t]*[:=][ \\t\\r]*(?:\\n[ \\t\\r]+)*(\\S.*)`, "gim");

function trailerValues(message: string): string[] {
  return [...message.matchAll(TRAILER)].map(([, value = ""]) => value.trim());
}

export function consentIn(message: string): Consent | undefined {
  const reasons = [...new Set(trailerValues(message))];
  if (reasons.length > 0) return { by: "trailer", reasons };
  return /^[ \t]*This reverts commit [\da-f]{7}/im.test(message) ? { by: "revert" } : undefined;
}

/** git tells a hook nothing of --amend or of the message, so they are read from its command line. Only Linux has that. */
function enclosingCommitWords(): string[] {
  for (const pid of ancestors()) {
    const [program = "", ...words] = readTextIfFile(`/proc/${pid}/cmdline`)?.split("\0") ?? [];
    if (path.basename(program) === "git" && words.includes("commit")) return words;
  }
  return [];
}

/** MERGE_HEAD and the prepared messages are files in every kind of repository, unlike REVERT_HEAD. */
function readStateFile(top: string, name: string): string | undefined {
  return readTextIfFile(gitPath(top, name) ?? "");
}

function stagedParents(top: string, isAmending: boolean): string[] {
  if (isAmending) return idsIn(askGit(top, "rev-parse", "HEAD^@"));
  const head = commitNamed(top, "HEAD");
  if (!head) return [];
  const mergeHeads = readStateFile(top, "MERGE_HEAD");
  if (mergeHeads) return [head, ...idsIn(mergeHeads)];
  // Before pre-merge-commit git has not written MERGE_HEAD, but it has set a variable for each branch.
  return [head, ...Object.keys(process.env).flatMap((name) => /^GITHEAD_([\da-f]{40,})$/.exec(name)?.[1] ?? [])];
}

/** The messages that git starts from: that of an amended commit, or those of what is picked, reverted or squashed. */
function preparedMessages(top: string, isAmending: boolean): string[] {
  if (isAmending) return [askGit(top, "log", "-1", "--format=%B") ?? ""];
  return ["MERGE_MSG", "SQUASH_MSG"].map((name) => readStateFile(top, name) ?? "");
}

/** The messages on git's command line, and in a file that it names with -F. A message on stdin cannot be read again. */
function givenMessages(top: string, words: readonly string[]): string[] {
  return words.map((word, at) => {
    const followsOption = /^(--file|-[aenqsv]*F)$/.test(words[at - 1] ?? "");
    const file = followsOption ? word : /^(?:--file=|-F)(.+)/.exec(word)?.[1];
    if (file === undefined) return word.replace(/^--(trailer|message)=/, "");
    return readTextIfFile(path.resolve(top, process.env.GIT_PREFIX ?? "", file)) ?? "";
  });
}

export function stagedVersions(top: string): Versions {
  const { exitCode, stdout, complaint } = runGit(top, ["write-tree"]);
  if (exitCode !== 0)
    throw new Failure(`git cannot give the staged files; resolve any merge conflict first. git says: ${complaint}`);
  const id = stdout.toString().trim();
  const words = enclosingCommitWords();
  const isAmending = words.includes("--amend");
  const parents = stagedParents(top, isAmending);
  // The empty line keeps a trailer without a value from taking the next message as its value.
  const messages = [...givenMessages(top, words), ...preparedMessages(top, isAmending)].join("\n\n");
  const consent = consentIn(messages) ?? (commitNamed(top, "REVERT_HEAD") ? { by: "revert" } : undefined);
  return { bases: parents, next: id, staged: { id, parents, consent, authoredAt: Infinity } };
}

function logOfNewCommits(top: string, { bases, next }: Versions, options: string[], paths: string[]): string[] {
  const range = [next, ...bases.map((base) => `^${base}`)];
  return splitAtNuls(gitOutput(top, ["log", "-z", ...options, ...range, "--", ...paths]));
}

/** The new commits that change a folder, merges included. Each comes before its ancestors. */
export function newCommits(top: string, versions: Versions, folder: string, onlyMerges: boolean): Commit[] {
  const options = ["--topo-order", "--full-history", "--format=%at %H %P%n%B", ...(onlyMerges ? ["--merges"] : [])];
  return logOfNewCommits(top, versions, options, [`:(literal)${folder}`]).map((item) => {
    const [seconds, id = "", ...parents] = idsIn(item.split("\n", 1)[0]);
    return { id, parents, consent: consentIn(item), authoredAt: Number(seconds) * 1000 };
  });
}

/** A trailer whose value starts with an abbreviated id gives consent to that earlier commit. The keys are those ids. */
export function commitsAllowedLater(top: string, versions: Versions): Map<string, Consent> {
  const options = ["--regexp-ignore-case", `--grep=${ALLOW_TRAILER}`, "--format=%B"];
  const allowed = new Map<string, Consent>();
  for (const value of logOfNewCommits(top, versions, options, []).flatMap(trailerValues)) {
    const id = /^[\da-f]{7,}\b/i.exec(value)?.[0];
    if (id) allowed.set(id.toLowerCase(), { by: "trailer", reasons: [value] });
  }
  return allowed;
}

function whyNoBase(top: string, ref: string): string {
  const isKnown = commitNamed(top, ref);
  const problem = isKnown ? `${quote(ref)} and HEAD have no commit in common` : `git knows no commit ${quote(ref)}`;
  if (askGit(top, "rev-parse", "--is-shallow-repository") === "true")
    return `${problem}, in a shallow clone. Fetch its history: git fetch --unshallow, or fetch-depth: 0 in GitHub Actions.`;
  return `${problem}.${isKnown ? "" : " Check its spelling, or fetch it. A first commit has none before it: use plain scan."}`;
}

export function versionsSince(top: string, ref: string): Versions {
  const bases = mergeBases(top, [ref, "HEAD"]);
  const next = commitNamed(top, "HEAD");
  if (bases.length === 0 || !next) throw new Failure(whyNoBase(top, ref));
  return { bases, next };
}

/** The commits that no remote has are the new ones. Undefined where there are none, as for a deletion. */
export function pushedVersions(top: string, local: string, remote: string | undefined): Versions | undefined {
  const next = commitNamed(top, local);
  if (!next) return undefined;
  const remoteTip = remote && commitNamed(top, remote);
  const known = remoteTip ? ["--remotes", remoteTip] : ["--remotes"];
  const listing = gitOutput(top, ["rev-list", "--topo-order", "--boundary", next, "--not", ...known, "--"]).toString();
  if (listing === "") return undefined;
  const boundary = listing.match(/(?<=^-)\w+/gm) ?? [];
  const bases = boundary.length > 1 ? idsIn(askGit(top, "merge-base", "--independent", ...boundary)) : boundary;
  return { bases, next, isPush: true };
}
