// Works out the commit that git is about to make: its files, its parents, and whether its message gives consent.
// git tells a pre-commit hook none of this, so it is pieced together from git's state files and its command line.

import path from "node:path";
import { Failure } from "../base/output.ts";
import { readTextIfFile } from "../base/paths.ts";
import { ancestors } from "../base/runtime.ts";
import { gitPath } from "../git/repository.ts";
import { askGit, runGit } from "../git/run.ts";
import { commitNamed, idsIn, type Versions } from "./git-versions.ts";
import { type Consent, consentIn } from "./trailers.ts";

/** During a merge, git sets one such variable for each commit that it merges in. */
const MERGED_HEAD_VARIABLE = /^GITHEAD_([\da-f]{40,})$/;
/** An option whose next word is the message's file: `--file`, `-F`, or a group that ends in it, such as `-aF`. */
const FILE_OPTION = /^(--file|-[aenqsv]*F)$/;
/** The same option with the file in its own word, as in `--file=message.txt` or `-Fmessage.txt`. */
const FILE_OPTION_WITH_VALUE = /^(?:--file=|-F)(.+)/;

/** The parents of the commit, and the messages that git starts from when it writes the commit's own. */
interface CommitOrigin {
  parents: string[];
  preparedMessages: string[];
}

/** The arguments of the `git commit` that started this process. Only Linux shows them, so elsewhere there are none. */
function enclosingCommitWords(): string[] {
  for (const pid of ancestors()) {
    const [program = "", ...words] = readTextIfFile(`/proc/${pid}/cmdline`)?.split("\0") ?? [];
    if (path.basename(program) === "git" && words.includes("commit")) return words;
  }
  return [];
}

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

/** git prepares a message for a merge, a cherry-pick, a revert and a squash. */
function originOfNewCommit(top: string): CommitOrigin {
  const head = commitNamed(top, "HEAD");
  return {
    parents: head ? [head, ...mergedHeads(top)] : [],
    preparedMessages: ["MERGE_MSG", "SQUASH_MSG"].map((name) => readStateFile(top, name) ?? ""),
  };
}

/** An amended commit replaces HEAD, so it has HEAD's parents and starts from HEAD's message. */
function originOfAmendedCommit(top: string): CommitOrigin {
  return {
    parents: idsIn(askGit(top, "rev-parse", "HEAD^@")),
    preparedMessages: [askGit(top, "log", "-1", "--format=%B") ?? ""],
  };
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

function consentOfStagedCommit(top: string, messages: readonly string[]): Consent | undefined {
  const reverted = commitNamed(top, "REVERT_HEAD");
  // The empty line keeps a trailer without a value from taking the next message as its value.
  return consentIn([...messages, reverted ? `This reverts commit ${reverted}` : ""].join("\n\n"));
}

/** The versions for the check of a commit, which compares the index with the commit's parents. */
export function stagedVersions(top: string): Versions {
  const { exitCode, stdout, complaint } = runGit(top, ["write-tree"]);
  if (exitCode !== 0)
    throw new Failure(`git cannot give the staged files; resolve any merge conflict first. git says: ${complaint}`);
  const tree = stdout.toString().trim();
  const words = enclosingCommitWords();
  const { parents, preparedMessages } = words.includes("--amend") ? originOfAmendedCommit(top) : originOfNewCommit(top);
  const consent = consentOfStagedCommit(top, [...givenMessages(top, words), ...preparedMessages]);
  return { kind: "staged", bases: parents, next: tree, consent };
}
