// Runs git's own merge of three files by their lines, which this folder calls the text merge.
//
// With -X ours or -X theirs, one side wins the lines that conflict. git does not pass these options to a merge driver,
// as the list of placeholders in `git help gitattributes` shows. So they are read from the command line of the git that
// started the driver, which only Linux shows, and from the config and the state files in which git keeps them.

import path from "node:path";
import { readTextIfFile } from "../base/paths.ts";
import { ancestors, commandLineOf } from "../base/runtime.ts";
import { askGit, gitAttribute, gitPath, runGit } from "../git/run.ts";

export type Side = "ours" | "theirs";

/** The paths of the temporary files in which git gives a merge driver the three versions. */
export interface MergeFiles {
  base: string;
  /** git reads the driver's result from this file. */
  ours: string;
  theirs: string;
}

/** The length of a conflict marker, such as `<<<<<<<`, unless a git attribute sets another. */
export const DEFAULT_MARKER_SIZE = 7;

/** git's exit code for an option that it does not know. */
const USAGE_ERROR = 129;

/** The merged text, or undefined if lines conflict. If a side is `favoured`, it wins those lines instead. */
export function cleanTextMerge({ base, ours, theirs }: MergeFiles, favoured?: Side): Buffer | undefined {
  const args = ["--stdout", ...(favoured ? [`--${favoured}`] : []), "--", ours, base, theirs];
  // git merge compares lines by the histogram algorithm, which merge-file offers only from git 2.44.
  // With an earlier one, `git merge-file --diff-algorithm=histogram` prints "unknown option".
  let merged = runGit(".", ["merge-file", "--diff-algorithm=histogram", ...args]);
  if (merged.exitCode === USAGE_ERROR) merged = runGit(".", ["merge-file", ...args]);
  return merged.exitCode === 0 ? merged.stdout : undefined;
}

/** For `git -C app merge -X ours topic`, the name is `merge` and the arguments are the three words after it. */
interface GitCommand {
  name: string;
  args: string[];
}

/** The options before the command's name whose value is the next word, as in `git -C app merge`. */
const GLOBAL_OPTION_WITH_VALUE = /^(-[cC]|--(git-dir|work-tree|namespace|super-prefix|config-env|attr-source))$/;
const LONG_OPTION_WITH_VALUE = /^--(message|file|strategy|into-name|cleanup|mainline)$/;
/** `--strategy-option` and its value. git accepts any unique abbreviation of it, such as `--strategy-o=ours`. */
const LONG_STRATEGY_OPTION = /^--strategy-[a-z]*(?:=(.*))?$/s;
/** Captures the first letter of a group that takes a value, and the rest of the word: `X` and `ours` in `-nXours`. */
const SHORT_OPTION_WITH_VALUE = /^-[^-XmFS]*?([XmFS])(.*)$/s;
/** In git merge, the rest of the word after -s is a strategy's name. In cherry-pick and revert, -s takes no value. */
const SHORT_STRATEGY_OF_MERGE = /^-[^-XmFS]*s./;

/** Reads a process's command line. The result is undefined for a program other than git. */
export function gitCommandIn([program = "", ...words]: readonly string[]): GitCommand | undefined {
  const programName = path.basename(program);
  if (programName.startsWith("git-")) return { name: programName.slice("git-".length), args: words };
  if (programName !== "git") return undefined;
  let index = 0;
  while (words[index]?.startsWith("-")) index += GLOBAL_OPTION_WITH_VALUE.test(words[index] ?? "") ? 2 : 1;
  return { name: words[index] ?? "", args: words.slice(index + 1) };
}

/** The values of -X, in order. The value of another option, such as a message, is never taken for one. */
export function strategyOptionsIn({ name, args }: GitCommand): string[] {
  const values: string[] = [];
  const rest = [...args];
  for (let word = rest.shift(); word !== undefined && word !== "--"; word = rest.shift()) {
    const long = LONG_STRATEGY_OPTION.exec(word);
    const isStrategy = name === "merge" && SHORT_STRATEGY_OF_MERGE.test(word);
    const short = isStrategy ? null : SHORT_OPTION_WITH_VALUE.exec(word);
    if (long) values.push(long[1] ?? rest.shift() ?? "");
    else if (LONG_OPTION_WITH_VALUE.test(word)) rest.shift();
    else if (short) {
      const [, letter, attached] = short;
      // The value of -S is optional, so it is never the next word.
      if (letter === "S") continue;
      const value = attached || (rest.shift() ?? "");
      if (letter === "X") values.push(value);
    }
  }
  return values;
}

/** The git commands that started this process, nearest first. Only Linux shows them, so elsewhere there are none. */
export function enclosingGitCommands(): GitCommand[] {
  return [...ancestors()].flatMap((pid) => gitCommandIn(commandLineOf(pid)) ?? []);
}

/** Splits options that git has saved as one text, such as `'--ours' '--patience'`, and drops their quotes. */
function unquotedWords(text: string | undefined): string[] {
  const words = text?.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/["']/g, ""));
}

/** The options that `branch.<name>.mergeOptions` adds to each merge into the current branch. */
function branchMergeOptions(): string[] {
  // Few users have this setting, so asking whether any branch has it spares most merges two runs of git.
  if (askGit(".", "config", "--get-regexp", "^branch\\..*\\.mergeoptions$") === undefined) return [];
  const branch = askGit(".", "symbolic-ref", "-q", "HEAD")?.replace(/^refs\/heads\//, "") ?? "HEAD";
  return unquotedWords(askGit(".", "config", `branch.${branch}.mergeOptions`));
}

function withoutDashes(words: readonly string[]): string[] {
  return words.map((word) => word.replace(/^--/, ""));
}

/** The values of -X that are in force for a command. Each command keeps them in a different place. */
function strategyOptionsOf({ name, args }: GitCommand): string[] {
  switch (name) {
    case "merge":
      return strategyOptionsIn({ name, args: [...branchMergeOptions(), ...args] });
    case "rebase":
      return withoutDashes(unquotedWords(readTextIfFile(gitPath(".", "rebase-merge/strategy_opts") ?? "")));
    case "cherry-pick":
    case "revert": {
      const isResuming = args.some((word) => /^--(con|sk)/.test(word));
      if (!isResuming) return strategyOptionsIn({ name, args });
      // With --continue or --skip, which may be abbreviated, git uses the options that it saved at the start.
      const saved = gitPath(".", "sequencer/opts") ?? "";
      return unquotedWords(askGit(".", "config", "--file", saved, "--get-all", "options.strategy-option"));
    }
    case "merge-tree":
      return strategyOptionsIn({ name, args });
    case "merge-recursive":
    case "merge-subtree":
      return withoutDashes(args.filter((word) => word.startsWith("--")));
    default:
      return [];
  }
}

/**
 * Where branches have several merge bases, git first merges those, and favours no side in that merge.
 * It shows this only by making the markers longer, by two for each level.
 */
function isMergeOfBases(name: string, markerSize: number): boolean {
  const usualSize = Number(gitAttribute(".", "conflict-marker-size", name)) || DEFAULT_MARKER_SIZE;
  return markerSize >= usualSize + 2;
}

/** The side that wins conflicting lines of the file with this name, which is a path from the repository's top. */
export function favouredSide(name: string, markerSize: number): Side | undefined {
  const [command] = enclosingGitCommands();
  const side = command && strategyOptionsOf(command).findLast((value) => value === "ours" || value === "theirs");
  return side && !isMergeOfBases(name, markerSize) ? side : undefined;
}
