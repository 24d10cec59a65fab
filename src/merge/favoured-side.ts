// Finds out whether the user gave -X ours or -X theirs. git does not pass these to a merge driver, so they are read
// from the command line of the git that started it, which only Linux shows, and from where that git keeps its options.

import path from "node:path";
import { ancestors } from "../base/runtime.ts";
import { readTextIfFile } from "../base/text/decode.ts";
import { gitPath } from "../git/repository.ts";
import { askGit, splitAtNuls } from "../git/run.ts";
import type { Side } from "./text-merge.ts";

export interface GitCommand {
  name: string;
  args: string[];
}

const GLOBAL_OPTION_WITH_VALUE = /^(-[cC]|--(git-dir|work-tree|namespace|super-prefix|config-env|attr-source))$/;
const LONG_OPTION_WITH_VALUE = /^--(message|file|strategy|into-name|cleanup|mainline)$/;
/** git takes any start of a long option that no other option shares. */
const LONG_STRATEGY_OPTION = /^--strategy-[a-z]*(?:=(.*))?$/s;
/** Letters without a value may come before the first one that takes the rest of the word. */
const SHORT_OPTION_WITH_VALUE = /^-[^-XmFS]*?([XmFS])(.*)$/s;
/** In git merge, -s takes a value too. In cherry-pick and revert it signs off. */
const SHORT_STRATEGY_OF_MERGE = /^-[^-XmFS]*s./;

/** Undefined for a program other than git. */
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
    // -S has a value only within its own word.
    else if (short && short[1] !== "S") {
      const value = short[2] || (rest.shift() ?? "");
      if (short[1] === "X") values.push(value);
    }
  }
  return values;
}

function enclosingGitCommand(): GitCommand | undefined {
  for (const pid of ancestors()) {
    const command = gitCommandIn(splitAtNuls(readTextIfFile(`/proc/${pid}/cmdline`)));
    if (command) return command;
  }
  return undefined;
}

function unquotedWords(text: string | undefined): string[] {
  const words = text?.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/["']/g, ""));
}

function branchMergeOptions(): string[] {
  // Few users have this setting, so one call spares most merges the other two.
  if (askGit(".", "config", "--get-regexp", "^branch\\..*\\.mergeoptions$") === undefined) return [];
  const branch = askGit(".", "symbolic-ref", "-q", "HEAD")?.replace(/^refs\/heads\//, "") ?? "HEAD";
  return unquotedWords(askGit(".", "config", `branch.${branch}.mergeOptions`));
}

function withoutDashes(words: readonly string[]): string[] {
  return words.map((word) => word.replace(/^--/, ""));
}

function strategyOptionsOf({ name, args }: GitCommand): string[] {
  switch (name) {
    case "merge":
      return strategyOptionsIn({ name, args: [...branchMergeOptions(), ...args] });
    case "rebase":
      return withoutDashes(unquotedWords(readTextIfFile(gitPath(".", "rebase-merge/strategy_opts") ?? "")));
    case "cherry-pick":
    case "revert": {
      if (!args.some((word) => /^--(con|sk)/.test(word))) return strategyOptionsIn({ name, args });
      // With --continue or --skip, git goes on with the options that it saved at the start.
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
  const attribute = splitAtNuls(askGit(".", "check-attr", "-z", "conflict-marker-size", "--", name))[2];
  return markerSize >= (Number(attribute) || 7) + 2;
}

/** The side that wins conflicting lines of the file with this name, which is a path from the repository's top. */
export function favouredSide(name: string, markerSize: number): Side | undefined {
  const command = enclosingGitCommand();
  const side = command && strategyOptionsOf(command).findLast((value) => value === "ours" || value === "theirs");
  return side && !isMergeOfBases(name, markerSize) ? side : undefined;
}
