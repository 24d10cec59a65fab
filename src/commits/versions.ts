// Asks git what a check must judge: which versions of the store to compare, which commits lie between them, and the
// consent in those commits' messages. Consent lets a commit reset a status or lose a summary. A message gives it with
// a trailer, such as "Store-Guard-Allow: T1 was reopened", or with the line that git writes for a revert.

import path from "node:path";
import { Failure } from "../base/output.ts";
import { readTextIfFile } from "../base/paths.ts";
import { quote } from "../base/text.ts";
import { ALLOW_TRAILER } from "../check/consent.ts";
import { askGit, commitNamed, gitOutput, gitPath, runGit, splitAtNuls } from "../git/run.ts";
import { enclosingGitCommands } from "../merge/text-merge.ts";

/** A commit that a revert names. The id may be shortened. */
export interface Reverted {
  id: string;
  subject?: string;
}

/** A trailer covers every change in its commit. consent.ts says which changes a revert covers. */
export type Consent = { by: "trailer"; reasons: string[] } | { by: "revert"; reverted: Reverted[] };

/**
 * Captures a trailer's value. A squash merge indents or folds the messages of its commits, so the trailer counts on
 * any line, and its value may start on the next line if that one is indented.
 */
const TRAILER = new RegExp(`^[ \\t]*${ALLOW_TRAILER}[ \\t]*[:=][ \\t\\r]*(?:\\n[ \\t\\r]+)*(\\S.*)`, "gim");
/** Captures the reverted commit's subject, where git's own heading has been kept, and its id. */
const REVERT_LINES = /(?:(?:Revert|Reapply) "(.*)".*\s+)?^[ \t]*This reverts commit ([\da-f]{7,})/gim;
const LEADING_COMMIT_ID = /^[\da-f]{7,}\b/i;

function trailerValues(message: string): string[] {
  return [...message.matchAll(TRAILER)].map(([, value = ""]) => value.trim());
}

/** The consent that a message gives to its own commit. */
export function consentIn(message: string): Consent | undefined {
  const reasons = [...new Set(trailerValues(message))];
  if (reasons.length > 0) return { by: "trailer", reasons };
  const reverted = [...message.matchAll(REVERT_LINES)].map(([, subject, id = ""]) => ({ id, subject }));
  return reverted.length > 0 ? { by: "revert", reverted } : undefined;
}

/** A commit, or the one that is about to be made. */
export interface Commit {
  /** A commit that is yet to be made has the id of its tree here. */
  id: string;
  parents: string[];
  consent?: Consent;
  /** When it was first written, in milliseconds since 1970. A rebase, a cherry-pick and an amend all keep this. */
  authoredAt: number;
  /** See STAMP_FORMAT. */
  stamp?: string;
}

export interface Versions {
  /** What is checked: the index before a commit, a ref before a push, or HEAD for `scan --since`. */
  kind: "staged" | "pushed" | "since";
  /**
   * The older side: the newest commits that `next` descends from and that are not new. A first commit or push has
   * none, and there can be several where the new commits include a merge.
   */
  bases: string[];
  /** The newer side: the newest commit, or the tree of the index. */
  next: string;
  /** For the index, the consent that the message of the coming commit gives. */
  consent?: Consent;
}

/**
 * A commit's stamp is its author's time and address, and its subject. A rebase and a cherry-pick keep all three, while
 * the time alone is shared by any commits that were made within one second.
 */
export const STAMP_FORMAT = "%at %ae %s";

export type CommitFilter = "all" | "merges";

/** The ids in git's output, which separates them by spaces or newlines. */
export function idsIn(text: string | undefined): string[] {
  return text?.match(/\w+/g) ?? [];
}

/** There is usually one merge base. Two commits have several after their branches have merged each other. */
export function mergeBases(top: string, commits: readonly string[]): string[] {
  return idsIn(askGit(top, "merge-base", "--all", "--end-of-options", ...commits));
}

export function isAncestor(top: string, older: string, newer: string): boolean {
  return runGit(top, ["merge-base", "--is-ancestor", older, newer]).exitCode === 0;
}

/**
 * Whether the check may go through the new commits one by one. A check of the index has no commits to go through. In a
 * first push, every commit of the project is new, and only the newest version is checked.
 */
export function hasCommitsToFollow({ kind, bases }: Versions): boolean {
  return kind !== "staged" && bases.length > 0;
}

/** What `git log` prints for each new commit. */
function logOfNewCommits(top: string, { bases, next }: Versions, options: string[], paths: string[]): string[] {
  const revisions = [next, ...bases.map((base) => `^${base}`)];
  return splitAtNuls(gitOutput(top, ["log", "-z", ...options, ...revisions, "--", ...paths]));
}

/** The new commits that change a folder, merges included. Each comes before its ancestors. */
export function newCommits(top: string, versions: Versions, folder: string, filter: CommitFilter): Commit[] {
  const options = ["--topo-order", "--full-history", `--format=%H %P%n${STAMP_FORMAT}%n%B`];
  if (filter === "merges") options.push("--merges");
  return logOfNewCommits(top, versions, options, [`:(literal)${folder}`]).map((item) => {
    const [ids, stamp = ""] = item.split("\n", 2);
    const [id = "", ...parents] = idsIn(ids);
    return {
      id,
      parents,
      consent: consentIn(item),
      authoredAt: Number.parseInt(stamp, 10) * 1000,
      stamp: stamp.trim(),
    };
  });
}

/**
 * Returns a function that gives the consent that a later commit gave to a commit, as in "Store-Guard-Allow: 3f2a9c1 T1
 * was reopened". Such a later commit is often empty, so no path limits the search.
 */
export function laterConsents(top: string, versions: Versions): (commit: string) => Consent | undefined {
  const options = ["--regexp-ignore-case", `--grep=${ALLOW_TRAILER}`, "--format=%B"];
  const reasons = logOfNewCommits(top, versions, options, []).flatMap(trailerValues);
  return (commit) => {
    const reason = reasons.findLast((one) => {
      const idPrefix = LEADING_COMMIT_ID.exec(one)?.[0].toLowerCase();
      return idPrefix && commit.startsWith(idPrefix);
    });
    return reason ? { by: "trailer", reasons: [reason] } : undefined;
  };
}

/** The message for a ref that has no merge base with HEAD. */
function whyNoBase(top: string, ref: string): string {
  const isKnown = commitNamed(top, ref) !== undefined;
  const problem = isKnown ? `${quote(ref)} and HEAD have no commit in common` : `git knows no commit ${quote(ref)}`;
  if (askGit(top, "rev-parse", "--is-shallow-repository") === "true")
    return `${problem}, in a shallow clone. Fetch its history: git fetch --unshallow, or fetch-depth: 0 in GitHub Actions.`;
  if (isKnown) return `${problem}.`;
  return `${problem}. Check its spelling, or fetch it. A first commit has none before it: use plain scan.`;
}

/** The versions for `scan --since`. The new commits are those that HEAD has and the ref lacks. */
export function versionsSince(top: string, ref: string): Versions {
  const bases = mergeBases(top, [ref, "HEAD"]);
  const next = commitNamed(top, "HEAD");
  if (bases.length === 0 || !next) throw new Failure(whyNoBase(top, ref));
  return { kind: "since", bases, next };
}

/**
 * The versions for one pushed ref, which is at `local` here and at `remote` on the remote. The new commits are those
 * that no remote has. The result is undefined if there are none, as when the push deletes a branch.
 */
export function pushedVersions(top: string, local: string, remote: string | undefined): Versions | undefined {
  const next = commitNamed(top, local);
  if (!next) return undefined;
  const remoteTip = remote && commitNamed(top, remote);
  const known = remoteTip ? ["--remotes", remoteTip] : ["--remotes"];
  const listing = gitOutput(top, ["rev-list", "--topo-order", "--boundary", next, "--not", ...known, "--"]).toString();
  if (listing === "") return undefined;
  // --boundary also lists the known commits that are parents of new ones, each after a "-". Of those, --independent
  // leaves out any that is an ancestor of another.
  const boundary = listing.match(/(?<=^-)\w+/gm) ?? [];
  const bases = boundary.length > 1 ? idsIn(askGit(top, "merge-base", "--independent", ...boundary)) : boundary;
  return { kind: "pushed", bases, next };
}

/** During a merge, git sets one such variable for each commit that it merges in. */
const MERGED_HEAD_VARIABLE = /^GITHEAD_([\da-f]{40,})$/;
/** An option whose next word is the message's file: `--file`, `-F`, or a group that ends in it, such as `-aF`. */
const FILE_OPTION = /^(--file|-[aenqsv]*F)$/;
/** The same option with the file in its own word, as in `--file=message.txt` or `-Fmessage.txt`. */
const FILE_OPTION_WITH_VALUE = /^(?:--file=|-F)(.+)/;

/**
 * Reads a file in git's own folder. MERGE_HEAD and the prepared messages are files in every kind of repository.
 * REVERT_HEAD is not a file in a reftable repository, so git has to be asked for that one.
 */
function readStateFile(top: string, name: string): string | undefined {
  return readTextIfFile(gitPath(top, name) ?? "");
}

/** The commits that an unfinished merge brings in. */
function mergedHeads(top: string): string[] {
  const mergeHeads = readStateFile(top, "MERGE_HEAD");
  if (mergeHeads) return idsIn(mergeHeads);
  // A merge without conflicts runs the pre-merge-commit hook before it writes MERGE_HEAD.
  return Object.keys(process.env).flatMap((name) => MERGED_HEAD_VARIABLE.exec(name)?.[1] ?? []);
}

/** An amended commit replaces HEAD, so it has HEAD's parents. */
function parentsOfStagedCommit(top: string, isAmend: boolean): string[] {
  if (isAmend) return idsIn(askGit(top, "rev-parse", "HEAD^@"));
  const head = commitNamed(top, "HEAD");
  return head ? [head, ...mergedHeads(top)] : [];
}

/** An amended commit starts from HEAD's message. git also prepares one for a merge, a cherry-pick, a revert and a squash. */
function preparedMessages(top: string, isAmend: boolean): (string | undefined)[] {
  if (isAmend) return [askGit(top, "log", "-1", "--format=%B")];
  return ["MERGE_MSG", "SQUASH_MSG"].map((name) => readStateFile(top, name));
}

/**
 * Each word of git's command line as a possible message, with a message file's text in place of its name.
 * A message that git read from stdin cannot be read again.
 */
function givenMessages(top: string, words: readonly string[]): string[] {
  return words.map((word, at) => {
    const file = FILE_OPTION.test(words[at - 1] ?? "") ? word : FILE_OPTION_WITH_VALUE.exec(word)?.[1];
    if (file === undefined) return word.replace(/^--(trailer|message)=/, "");
    return readTextIfFile(path.resolve(top, process.env.GIT_PREFIX ?? "", file)) ?? "";
  });
}

/**
 * The versions for the check of a commit, which compares the index with the commit's parents. git tells a pre-commit
 * hook neither the parents nor the message, so both are pieced together from its state files and its command line.
 */
export function stagedVersions(top: string): Versions {
  const { exitCode, stdout, complaint } = runGit(top, ["write-tree"]);
  if (exitCode !== 0)
    throw new Failure(`git cannot give the staged files; resolve any merge conflict first. git says: ${complaint}`);
  const tree = stdout.toString().trim();
  const words = enclosingGitCommands().find(({ name }) => name === "commit")?.args ?? [];
  const isAmend = words.includes("--amend");
  const reverted = commitNamed(top, "REVERT_HEAD");
  const messages = [
    ...givenMessages(top, words),
    ...preparedMessages(top, isAmend),
    reverted && `This reverts commit ${reverted}`,
  ];
  // The empty line keeps a trailer without a value from taking the next message as its value.
  const consent = consentIn(messages.join("\n\n"));
  return { kind: "staged", bases: parentsOfStagedCommit(top, isAmend), next: tree, consent };
}
