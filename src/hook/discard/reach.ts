// Decides from the words of one command whether it may throw files away, and how far it may reach. A wrong yes costs
// only the time of a snapshot, whereas after a wrong no the command gets none. So doubt leads to a yes.

import path from "node:path";

/** The words of a command. One whose value cannot be known, such as `$1`, is undefined. */
export type CommandWords = readonly (string | undefined)[];

export interface Reach {
  /** Names the wipe in the history, such as `git pull`. It has none of the arguments, which may hold secrets. */
  action: string;
  /** The folder that the command works in, relative to the shell's. */
  folder: string;
  /** The paths or patterns that it keeps within. Undefined if it may reach any store nearby. */
  paths?: string[];
  mayRemoveWorktree?: boolean;
}

/** The reach of a wipe that cannot be read, such as one in a function's body. */
export const UNKNOWN_REACH: Reach = { action: "a possible wipe", folder: ".", mayRemoveWorktree: true };
export const UNKNOWN_REMOVAL: Reach = { ...UNKNOWN_REACH, action: "a removal" };

/** How much of the worktree a git subcommand may overwrite or delete. */
type Extent = "nothing" | "its-paths" | "everything";

function everythingIf(isWipe: boolean): Extent {
  return isWipe ? "everything" : "nothing";
}

function hasOnlyOptions(args: readonly string[], known: RegExp): boolean {
  return args.every((word) => !word.startsWith("-") || /^(--?|-q|--quiet)$/.test(word) || known.test(word));
}

/** git accepts the start of a long option, so `--ab` means `--abort`. */
function extentOfMerging(args: readonly string[]): Extent {
  return everythingIf(args.some((word) => /^(--(ab|sk|au|reb)|-r$)/.test(word)));
}

function extentOfRestore(args: readonly string[]): Extent {
  if (args.some((word) => /^(-S|--staged)$/.test(word)) && hasOnlyOptions(args, /^(-S|--staged)$/)) return "nothing";
  return hasOnlyOptions(args, /^(-[SWqs]+|--(staged|worktree|source(=.*)?))$/) ? "its-paths" : "everything";
}

/** The git subcommands that can throw files away. `stash` is among them because the stash may be dropped later. */
const GIT_WIPES: Record<string, (args: readonly string[]) => Extent> = {
  clean: () => "everything",
  rebase: () => "everything",
  "checkout-index": () => "everything",
  "read-tree": () => "everything",
  "sparse-checkout": () => "everything",
  stash: ([action]) => everythingIf(action !== "list" && action !== "show"),
  worktree: ([action]) => everythingIf(action === "remove"),
  apply: (args) => everythingIf(args.some((word) => /^(-[^-]*R|--rev)/.test(word))),
  reset: (args) => everythingIf(!hasOnlyOptions(args, /^--(soft|mixed)$/)),
  switch: (args) => everythingIf(!hasOnlyOptions(args, /^(-q?[cCdt]|--(create|detach|track|no-track))$/)),
  checkout: (args) => (hasOnlyOptions(args, /^(-q?[bBt]|--(detach|track|no-track))$/) ? "its-paths" : "everything"),
  restore: extentOfRestore,
  rm: (args) => (hasOnlyOptions(args, /^(-[rfq]+|--(force|cached))$/) ? "its-paths" : "everything"),
  merge: extentOfMerging,
  pull: extentOfMerging,
  "cherry-pick": extentOfMerging,
  revert: extentOfMerging,
  am: extentOfMerging,
};

/**
 * Whether text has the name of anything that `reachOf` may take for a wipe. It runs before every shell command, and
 * spares most of them the cost of being parsed.
 */
export function mentionsWipe(text: string): boolean {
  // The plain search comes first, since compiling a pattern takes far longer.
  const has = (word: string): boolean => text.includes(word) && new RegExp(`(?<![\\w-])${word}(?![\\w-])`).test(text);
  return has("rm") || has("-delete") || (Object.keys(GIT_WIPES).some(has) && has("git"));
}

function areKnown(words: CommandWords): words is readonly string[] {
  return !words.includes(undefined);
}

function operandsOf(args: readonly string[]): string[] {
  return args.filter((word) => !word.startsWith("-"));
}

/** Reads git's own options, which come before the subcommand. Each -C is relative to the one before it. */
export function gitOpening(words: CommandWords): { subcommandAt: number; folder: string; isPlain: boolean } {
  const opening = { subcommandAt: 1, folder: ".", isPlain: true };
  for (let option = words[1]; option?.startsWith("-"); option = words[opening.subcommandAt]) {
    const value = words[opening.subcommandAt + 1];
    opening.subcommandAt += /^(-[cC]|--(git-dir|work-tree|namespace|config-env))$/.test(option) ? 2 : 1;
    if (option === "-C" && value !== undefined)
      opening.folder = value.startsWith("/") ? value : path.join(opening.folder, value);
    else if (option !== "--no-pager" && option !== "-P") opening.isPlain = false;
  }
  return opening;
}

function reachOfGit(words: CommandWords): Reach | undefined {
  const { subcommandAt, folder, isPlain } = gitOpening(words);
  const [subcommand, ...args] = words.slice(subcommandAt);
  if (subcommand === undefined) return subcommandAt < words.length ? UNKNOWN_REACH : undefined;
  if (!Object.hasOwn(GIT_WIPES, subcommand)) return reachOfStarted(words.slice(subcommandAt));
  const action = `git ${subcommand}`;
  // git clean removes a worktree inside its own when it is forced twice.
  const everything = { action, folder, mayRemoveWorktree: subcommand === "worktree" || subcommand === "clean" };
  if (!areKnown(args)) return everything;
  const extent = GIT_WIPES[subcommand]?.(args);
  if (extent === "nothing") return undefined;
  const paths = operandsOf(args);
  // A special pathspec, such as `:/` or `:!src`, reaches beyond the path that it spells.
  return extent === "its-paths" && isPlain && !paths.some((one) => one.startsWith(":"))
    ? { action, folder, paths }
    : everything;
}

/** Only a recursive rm is a wipe. An rm of single files is judged as an edit of each. */
export function isRecursiveOption(word: string | undefined): boolean {
  return /^(-[^-]*[rR]|--r)/.test(word ?? "");
}

function reachOfFind(args: CommandWords): Reach | undefined {
  if (!args.some((word) => word === undefined || mentionsWipe(word))) return undefined;
  const testsAt = args.findIndex((word) => /^(-[a-z]{2}|[(!])/.test(word ?? ""));
  const starts = args.slice(0, Math.max(testsAt, 0));
  if (!areKnown(starts)) return UNKNOWN_REMOVAL;
  const paths = operandsOf(starts);
  return { ...UNKNOWN_REMOVAL, paths: paths.length > 0 ? paths : ["."] };
}

/** The reach of a wipe that another program starts, as in `xargs rm` or `git submodule foreach git clean -f`. */
function reachOfStarted(words: CommandWords): Reach | undefined {
  const startsAt = words.findIndex((word, at) => at > 0 && /(^|\/)(git|rm|find)$/.test(word ?? ""));
  if (startsAt < 0) return undefined;
  return words[0] === "xargs" || reachOf(words.slice(startsAt)) ? UNKNOWN_REACH : undefined;
}

/** Returns undefined for a command that throws nothing away, as far as its words show. */
export function reachOf(words: CommandWords): Reach | undefined {
  const [program, ...args] = words;
  switch (path.basename(program ?? "")) {
    case "git":
      return reachOfGit(words);
    case "find":
      return reachOfFind(args);
    case "rm":
      if (!args.some(isRecursiveOption)) return undefined;
      return areKnown(args) ? { ...UNKNOWN_REMOVAL, paths: operandsOf(args) } : UNKNOWN_REMOVAL;
    default:
      // A word with a space in it may be a script, as in `eval "git stash"`.
      return args.some((word) => word?.includes(" ") && mentionsWipe(word)) ? UNKNOWN_REACH : reachOfStarted(words);
  }
}
