// Tells from a command's text, without parsing it, whether the command might throw away files of a store.
// This runs before every shell command, so it must be fast. A wrong yes costs only time, whereas after a wrong no the
// command is neither judged nor given a snapshot.

import fs from "node:fs";
import path from "node:path";
import { isFolder, isInside, realPathOf } from "../../base/paths.ts";
import { findProject, type Project } from "../../forge/project.ts";
import { rootsBelow } from "./projects.ts";
import { inEachWorktree } from "./worktrees.ts";

/** Skips any words of the same simple command, as ` -q ` in `reset -q --hard`. */
const UP_TO_A_WORD = String.raw`\s(?:[^;&|\n]*\s)?`;
/**
 * The git subcommands that can overwrite or delete uncommitted content anywhere in the worktree.
 * `git stash` is among them because the stash may be dropped later, and its content is then gone.
 */
const WHOLE_TREE_SUBCOMMANDS = [
  "clean|rebase|checkout-index|read-tree|sparse-checkout",
  String.raw`stash(?!\s+(?:list|show)\b)`,
  `reset${UP_TO_A_WORD}--(?:hard|merge|keep)`,
  `(?:checkout|switch)${UP_TO_A_WORD}(?:-[a-z]*[fm][a-zA-Z]*|--force|--discard-changes|--merge)`,
  `(?:checkout|restore)${UP_TO_A_WORD}(?:-p|--patch|--pathspec-from-file)`,
  `(?:merge|cherry-pick|revert|am)${UP_TO_A_WORD}--(?:abort|skip)`,
  `(?:merge|pull)${UP_TO_A_WORD}--(?:autostash|rebase)`,
  `apply${UP_TO_A_WORD}(?:-R|--reverse)`,
  String.raw`worktree\s+remove`,
].join("|");
/** The git subcommands that discard only the paths that they are given. `restore --staged` alone changes no file. */
const PATH_SUBCOMMANDS = String.raw`checkout|rm|restore(?![^;&|\n]*--staged)|restore${UP_TO_A_WORD}(?:--worktree|-W)`;
/** One word, which may hold quoted text, a `$(…)` or an escaped character. */
const SHELL_WORD = String.raw`(?:"[^"]*"|'[^']*'|\$\([^()]*\)|\\.|[^\s"'\\(])+`;
/** One of git's own options, before the subcommand. */
const GIT_OPTION = String.raw`(?:-[cC]|--git-dir|--work-tree)\s+${SHELL_WORD}|-[pP]|--${SHELL_WORD}`;
/** `rm -r`, `find … -delete`, or an rm that `find -exec` or `xargs` starts. */
const RECURSIVE_REMOVAL =
  /\brm\s([^;&|\n]*\s)?(-\w*[rR]|--recursive)|\bfind\s[^;&|\n]*\s-delete\b|(-exec|xargs)\s[^;&|\n]*\brm\b/;

/**
 * Every command that the patterns above match contains one of these words, so keep the two in step. Most commands have
 * none of them, and are spared the millisecond that it takes to compile the patterns.
 */
const KEYWORDS = [
  "clean",
  "rebase",
  "checkout",
  "read-tree",
  "stash",
  "reset",
  "switch",
  "restore",
  "apply",
  "worktree",
  "rm",
  "--abort",
  "--skip",
  "-delete",
];

/** The patterns could be slow on a longer command, so there any mention of git or rm counts as a match. */
const LONGEST_TESTED = 2000;

/** An expansion, an escape, a pattern other than `*`, xargs, or one of git's special pathspecs such as `:/`. */
const HIDES_PATHS = /[$`\\{?[~]|\bxargs\b|[\s'"]:/;
const QUOTED_TEXT = /"[^"]*"|'[^']*'/g;
const QUOTED_TEXT_OR_WORD = /"[^"]*"|'[^']*'|[^\s;&|()'"]+/g;
/** Removing these matches turns `"src/*.ts"` into `src/`. */
const QUOTES_AND_PATTERN = /^['"]|['"]$|[^/]*\*.*/g;

function gitPattern(subcommands: string, flags?: string): RegExp {
  return new RegExp(String.raw`\bgit["']?(?:\s+(?:${GIT_OPTION}))*\s+(${subcommands})(?![\w-])`, flags);
}

/** Names what may throw files away, such as `git pull`. Only the patterns' own words are used, never an argument. */
export function discardingActions(command: string): string[] {
  if (command.length > LONGEST_TESTED) return ["a long command"];
  const uses = [...command.matchAll(gitPattern(`${WHOLE_TREE_SUBCOMMANDS}|${PATH_SUBCOMMANDS}`, "g"))];
  const actions = uses.map(([, words = ""]) => `git ${words.split(/\s/)[0]}`);
  return [...new Set(RECURSIVE_REMOVAL.test(command) ? [...actions, "a removal"] : actions)];
}

function hasGitSubcommand(command: string, subcommands: string): boolean {
  if (!/\bgit\b/.test(command)) return false;
  if (command.length > LONGEST_TESTED) return true;
  return gitPattern(subcommands).test(command);
}

export function discardsInWholeTree(command: string): boolean {
  return hasGitSubcommand(command, WHOLE_TREE_SUBCOMMANDS);
}

export function discardsByPath(command: string): boolean {
  if (command.length > LONGEST_TESTED) return /\b(git|rm)\s/.test(command);
  return RECURSIVE_REMOVAL.test(command) || hasGitSubcommand(command, PATH_SUBCOMMANDS);
}

/** Whether the command may get paths that its text does not spell out. */
export function hasHiddenPaths(command: string): boolean {
  if (command.length > LONGEST_TESTED || HIDES_PATHS.test(command)) return true;
  // Quoted text with a space in it may be a script for another shell, as in `sh -c 'rm -r x'`.
  return [...command.matchAll(QUOTED_TEXT)].some(([quoted]) => /\s/.test(quoted));
}

export interface NamedPaths {
  /** The folders that the command starts in or moves to. */
  workingFolders: string[];
  /** Each of its other words, taken as a path. A pattern stands for the folder that it searches. */
  targets: string[];
}

export function pathsNamed(command: string, cwd: string): NamedPaths {
  const named: NamedPaths = { workingFolders: [cwd], targets: [] };
  let folder = cwd;
  let previous = "";
  for (const [word] of command.slice(0, LONGEST_TESTED).matchAll(QUOTED_TEXT_OR_WORD)) {
    const target = path.resolve(folder, word.replace(QUOTES_AND_PATTERN, ""));
    if (previous === "cd" || previous === "-C") {
      folder = target;
      named.workingFolders.push(folder);
    } else named.targets.push(target);
    previous = word;
  }
  return named;
}

/** The projects at the command's folders, or below a folder that it names. */
export function projectsNear({ workingFolders, targets }: NamedPaths): Project[] {
  const folders = targets.filter(isFolder);
  return [...workingFolders, ...folders, ...folders.flatMap(rootsBelow)].map(findProject);
}

/** The projects, in any worktree, whose store is in one of the targets or holds one. */
export function projectsTargeted(named: NamedPaths): Project[] {
  const targets = named.targets.filter((target) => fs.existsSync(target)).map(realPathOf);
  if (targets.length === 0) return [];
  return projectsNear(named)
    .flatMap((project) => [project, ...inEachWorktree(project).map((worktree) => worktree.project)])
    .filter(({ store }) => {
      const realStore = realPathOf(store);
      return targets.some((target) => isInside(realStore, target) || isInside(target, realStore));
    });
}

/**
 * Whether the command might throw away files of any store. The tests are in order of cost, and the last read the disk.
 */
export function mayDiscard(command: string, cwd: string | undefined): boolean {
  if (!KEYWORDS.some((word) => command.includes(word))) return false;
  if (discardsInWholeTree(command)) return true;
  if (!cwd || !discardsByPath(command)) return false;
  return hasHiddenPaths(command) || command.includes(".forge") || projectsTargeted(pathsNamed(command, cwd)).length > 0;
}
