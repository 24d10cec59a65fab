// Tells from a command's text whether it might discard files, which spares all others the cost of being parsed.

import fs from "node:fs";
import path from "node:path";
import { isFolder, isInside, realPathOf } from "../../base/paths.ts";
import { findProject } from "../../forge/project.ts";
import { rootsBelow } from "./projects.ts";
import { inEachWorktree } from "./worktrees.ts";

/** The rest of one simple command, up to the start of a word. */
const UP_TO_A_WORD = String.raw`\s(?:[^;&|\n]*\s)?`;
/** These can overwrite or delete uncommitted content anywhere in the worktree. A stash can be dropped later. */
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
/** These discard only at the paths that they are given. With --staged alone, restore leaves the files as they are. */
const PATH_SUBCOMMANDS = String.raw`checkout|rm|restore(?![^;&|\n]*--staged)|restore${UP_TO_A_WORD}(?:--worktree|-W)`;
const SHELL_WORD = String.raw`(?:"[^"]*"|'[^']*'|\$\([^()]*\)|\\.|[^\s"'\\(])+`;
/** One of git's own options, before the subcommand. */
const GIT_OPTION = String.raw`(?:-[cC]|--git-dir|--work-tree)\s+${SHELL_WORD}|-[pP]|--${SHELL_WORD}`;
const RECURSIVE_REMOVAL =
  /\brm\s([^;&|\n]*\s)?(-\w*[rR]|--recursive)|\bfind\s[^;&|\n]*\s-delete\b|(-exec|xargs)\s[^;&|\n]*\brm\b/;

/** Whatever the patterns above match holds one of these. Compiling the patterns would cost every command a millisecond. */
const TELLING_WORDS = [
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

/** Past this length the patterns could be slow, so any git or rm counts. */
const LONGEST_TESTED = 2000;

function hasGitSubcommand(command: string, subcommands: string): boolean {
  if (!/\bgit\b/.test(command)) return false;
  if (command.length > LONGEST_TESTED) return true;
  return new RegExp(String.raw`\bgit["']?(?:\s+(?:${GIT_OPTION}))*\s+(?:${subcommands})(?![\w-])`).test(command);
}

export function discardsInWholeTree(command: string): boolean {
  return hasGitSubcommand(command, WHOLE_TREE_SUBCOMMANDS);
}

export function discardsByPath(command: string): boolean {
  if (command.length > LONGEST_TESTED) return /\b(git|rm)\s/.test(command);
  return RECURSIVE_REMOVAL.test(command) || hasGitSubcommand(command, PATH_SUBCOMMANDS);
}

/**
 * Whether the text alone does not show which paths the command gets. A word that starts with a colon is one of git's
 * special pathspecs, and quoted text with a space in it may be the script of another shell.
 */
export function hasHiddenPaths(command: string): boolean {
  if (command.length > LONGEST_TESTED || /[$`\\{?[~]|\bxargs\b|[\s'"]:/.test(command)) return true;
  return [...command.matchAll(/"[^"]*"|'[^']*'/g)].some(([quoted]) => /\s/.test(quoted));
}

export interface NamedPlaces {
  /** The folders that the command starts in or moves to. */
  workingFolders: string[];
  /** What its other words name, if they are paths. A pattern stands for the folder that it searches. */
  places: string[];
}

export function placesNamed(command: string, cwd: string): NamedPlaces {
  const named: NamedPlaces = { workingFolders: [cwd], places: [] };
  let folder = cwd;
  let previous = "";
  for (const [word] of command.slice(0, LONGEST_TESTED).matchAll(/"[^"]*"|'[^']*'|[^\s;&|()'"]+/g)) {
    const place = path.resolve(folder, word.replace(/^['"]|['"]$|[^/]*\*.*/g, ""));
    if (previous === "cd" || previous === "-C") {
      folder = place;
      named.workingFolders.push(folder);
    } else named.places.push(place);
    previous = word;
  }
  return named;
}

/** Whether removing the place takes the store, or a part of it. */
export function overlaps(place: string, store: string): boolean {
  const realPlace = realPathOf(place);
  const realStore = realPathOf(store);
  return isInside(realStore, realPlace) || isInside(realPlace, realStore);
}

export function mayDiscard(command: string, cwd: string | undefined): boolean {
  if (!TELLING_WORDS.some((word) => command.includes(word))) return false;
  if (discardsInWholeTree(command)) return true;
  if (!cwd || !discardsByPath(command)) return false;
  if (hasHiddenPaths(command) || command.includes(".forge")) return true;
  const { workingFolders, places } = placesNamed(command, cwd);
  const existing = places.filter((place) => fs.existsSync(place));
  if (existing.length === 0) return false;
  if (existing.filter(isFolder).some((folder) => rootsBelow(folder).length > 0)) return true;
  return workingFolders
    .map(findProject)
    .flatMap((project) => [project, ...inEachWorktree(project).map((worktree) => worktree.project)])
    .some(({ store }) => existing.some((place) => overlaps(place, store)));
}
