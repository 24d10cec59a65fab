// Reads the words of one command, to answer two questions about it.
//
// `reachOf` says whether it may throw files away, and how far it may reach. A wrong yes costs only the time of a
// snapshot, so doubt leads to a yes. `readDiscardCommand` says exactly what a git or rm command throws away. That can
// lead to a denial, so it gives no answer for a command with an option that is not known here.

import path from "node:path";

/** The words of a command. One whose value cannot be known, such as `$1`, is undefined. */
type CommandWords = readonly (string | undefined)[];

export interface Reach {
  /** Names the wipe in the history, such as `git pull`. It has none of the arguments, which may hold secrets. */
  action: string;
  /** The folder that the command works in, relative to the shell's. */
  folder: string;
  /** The paths or patterns that it keeps within. Undefined if it may reach any store nearby. */
  paths?: string[];
  mayRemoveWorktree?: boolean;
  /** It keeps a copy of what it throws away, as `git stash` does. */
  keepsCopy?: boolean;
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
function gitOpening(words: CommandWords): { subcommandAt: number; folder: string; isPlain: boolean } {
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
  if (subcommand === "stash") return { ...everything, keepsCopy: args[0] !== "drop" && args[0] !== "clear" };
  const paths = operandsOf(args);
  // A special pathspec, such as `:/` or `:!src`, reaches beyond the path that it spells.
  return extent === "its-paths" && isPlain && !paths.some((one) => one.startsWith(":"))
    ? { action, folder, paths }
    : everything;
}

/** Only a recursive rm is a wipe. An rm of single files is judged as an edit of each. */
function isRecursiveOption(word: string | undefined): boolean {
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

/** The change of branch that a forced checkout or switch makes. */
export interface BranchSwitch {
  /** The subcommand and its arguments, without the option that forces it. */
  unforced: string[];
  /** `mayExist` is true for -B and -C, which move a branch that is already there. */
  newBranch?: { name: string; mayExist: boolean };
  /** The target must be a branch unless `detaches` is true. That holds for git switch, but not for git checkout. */
  needsBranch: boolean;
  detaches: boolean;
}

/** `git reset --hard`, or a forced checkout or switch. Every tracked file gets the content that it has in `target`. */
export interface Reset {
  type: "reset";
  target: string;
  branchSwitch?: BranchSwitch;
}

/** The files that `paths` name get their content from `source`, or without one from the index. */
export interface Restore {
  type: "restore";
  source?: string;
  paths: string[];
  /** In `git checkout a b`, the word `a` may be the source and not a path. Only git can tell. */
  mayStartWithSource?: boolean;
  /** git restore removes a tracked file that the source lacks, whereas git checkout leaves it. */
  removesMissing?: boolean;
}

export interface Clean {
  type: "clean";
  /** The options as they were given, with the pattern of each `-e`. */
  options: string[];
  paths: string[];
  isForced: boolean;
  removesOnlyIgnored: boolean;
}

export type Discarding =
  | Reset
  | Restore
  | Clean
  | { type: "remove"; paths: string[] }
  /** `name` is the worktree's path, or the end of it. An agent's own tool also deletes the worktree's branch. */
  | { type: "remove-worktree"; name: string; isForced: boolean; isByTool?: boolean };

export interface DiscardCommand {
  /** The words before the subcommand, such as `git -C sub`. */
  program: string[];
  /** The subcommand and the words after it. */
  args: string[];
  /** The folder that the command works in, relative to the shell's. It is "." unless git has `-C`. */
  folder: string;
  discarding: Discarding;
}

/**
 * "saves-nothing" is for a command such as `git switch main`, which is not sure to throw anything away, but makes no
 * commit or stash. Undefined is for a command of another kind.
 */
type DiscardReading = DiscardCommand | "saves-nothing" | undefined;

interface Words {
  options: string[];
  operands: string[];
  /** The words after `--`. Undefined if there is no `--`. */
  afterDashes?: string[];
  /** The operands on both sides of `--`. */
  allOperands: string[];
}

function splitWords(args: readonly string[]): Words {
  const at = args.indexOf("--");
  const before = at < 0 ? args : args.slice(0, at);
  const operands = operandsOf(before);
  const afterDashes = at < 0 ? undefined : args.slice(at + 1);
  const options = before.filter((word) => word.startsWith("-"));
  return { options, operands, afterDashes, allOperands: operands.concat(afterDashes ?? []) };
}

function readReset(args: readonly string[]): Reset | undefined {
  const { options, operands, afterDashes = [] } = splitWords(args);
  const [target = "HEAD", surplus] = operands;
  const isHard = options.includes("--hard") && options.every((option) => /^(--hard|-q|--quiet)$/.test(option));
  if (!isHard || surplus || afterDashes.length > 0) return undefined;
  return { type: "reset", target };
}

function isForceOption(word: string): boolean {
  return /^(-q?fq?|--force|--discard-changes)$/.test(word);
}

/** Reads the form of git checkout that replaces some files and stays on the branch, as in `git checkout main -- src`. */
function readCheckoutOfPaths({ operands, afterDashes }: Words, isForced: boolean): Restore | undefined {
  const [first] = operands;
  if (afterDashes) {
    const isValid = afterDashes.length > 0 && operands.length <= 1;
    return isValid ? { type: "restore", source: first, paths: afterDashes } : undefined;
  }
  if (first === undefined) return undefined;
  // No branch has a name that starts with a dot, a colon or a slash, or that holds a wildcard.
  const hasPath = operands.length > 1 || /^[.:/]|[*?[]/.test(first);
  // A single word that could be a branch is taken for one if the checkout is forced.
  return hasPath || !isForced ? { type: "restore", paths: operands, mayStartWithSource: true } : undefined;
}

function readCheckout(subcommand: "checkout" | "switch", args: readonly string[]): Discarding | undefined {
  const words = splitWords(args);
  const { options, operands, afterDashes } = words;
  const [first, second] = operands;
  const isSwitch = subcommand === "switch";
  const newBranchOption = isSwitch ? /^-[cC]$/ : /^-[bB]$/;
  const makesBranch = args.some((word, at) => newBranchOption.test(word) && args[at + 1] === first);
  const isKnown = (word: string): boolean =>
    isForceOption(word) || /^(-q|--quiet|--detach)$/.test(word) || (makesBranch && newBranchOption.test(word));
  if (!options.every(isKnown)) return undefined;
  const isForced = options.some(isForceOption);
  const detaches = options.includes("--detach");
  const restore = !isSwitch && !makesBranch && !detaches && readCheckoutOfPaths(words, isForced);
  if (restore) return restore;

  // The other form replaces every tracked file, as in `git switch -f main` or a bare `git checkout -f`.
  if (!isForced || afterDashes?.length || operands.length > (makesBranch ? 2 : 1)) return undefined;
  if (first === undefined && !detaches) {
    // git refuses a switch, or a new branch, that has no name.
    return makesBranch || isSwitch ? undefined : { type: "reset", target: "HEAD" };
  }
  const mayExist = options.some((option) => /^-[BC]$/.test(option));
  const branchSwitch: BranchSwitch = {
    unforced: [subcommand, ...args.filter((word) => !isForceOption(word))],
    newBranch: makesBranch ? { name: first ?? "", mayExist } : undefined,
    needsBranch: isSwitch,
    detaches,
  };
  return { type: "reset", target: (makesBranch ? second : first) ?? "HEAD", branchSwitch };
}

/** Rewrites `-s main` and `--source main` as `--source=main`, so that the version is not taken for a path. */
function withSourceAsOneWord(args: readonly string[]): readonly string[] {
  const at = args.findIndex((word) => word === "-s" || word === "--source");
  return at < 0 ? args : args.toSpliced(at, 2, `--source=${args[at + 1]}`);
}

function readRestore(args: readonly string[]): Restore | undefined {
  const { options, allOperands } = splitWords(withSourceAsOneWord(args));
  if (!options.every((option) => /^(-[SWq]+|--(staged|worktree|quiet|source=.+))$/.test(option))) return undefined;
  const hasStaged = options.some((option) => /^(--staged|-\w*S\w*)$/.test(option));
  const hasWorktree = options.some((option) => /^(--worktree|-\w*W\w*)$/.test(option));
  // With --staged alone, git changes only the index.
  if (hasStaged && !hasWorktree) return undefined;
  const source = options.findLast((option) => option.startsWith("--source="))?.slice("--source=".length);
  return {
    type: "restore",
    source: source ?? (hasStaged ? "HEAD" : undefined),
    paths: allOperands,
    removesMissing: true,
  };
}

/** An option of git clean that is known here, such as `-fdx`, `-fe`, `-epattern` or `--exclude=pattern`. */
const CLEAN_OPTION = /^(-[dfqxX]+|-[dfqxX]*e.*|--(force|quiet|exclude(=.*)?))$/s;
/** An option of git clean whose pattern is the next word. */
const CLEAN_OPTION_BEFORE_PATTERN = /^(-[dfqxX]*e|--exclude)$/;

function readClean(args: readonly string[]): Clean | undefined {
  const options: string[] = [];
  const paths: string[] = [];
  let letters = "";
  const words = [...args];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (word === "--") paths.push(...words.splice(0));
    else if (!word.startsWith("-")) paths.push(word);
    else if (!CLEAN_OPTION.test(word)) return undefined;
    else {
      options.push(word);
      letters += word === "--force" ? "f" : /^-([dfqxX]*)/.exec(word)?.[1];
      if (!CLEAN_OPTION_BEFORE_PATTERN.test(word)) continue;
      const pattern = words.shift();
      if (pattern === undefined) return undefined;
      options.push(pattern);
    }
  }
  return { type: "clean", options, paths, isForced: letters.includes("f"), removesOnlyIgnored: letters.includes("X") };
}

function readWorktree(args: readonly string[]): Discarding | undefined {
  const { options, allOperands } = splitWords(args);
  const [action, name, surplus] = allOperands;
  const isKnown = action === "remove" && !surplus && options.every((option) => /^(-f+|--force)$/.test(option));
  return isKnown && name ? { type: "remove-worktree", name, isForced: options.length > 0 } : undefined;
}

/** The subcommands that can throw files away. None of them makes a commit or a stash. */
const READERS = new Map<string, (args: readonly string[]) => Discarding | undefined>([
  ["reset", readReset],
  ["checkout", (args) => readCheckout("checkout", args)],
  ["switch", (args) => readCheckout("switch", args)],
  ["restore", readRestore],
  ["clean", readClean],
  ["worktree", readWorktree],
]);

function readGit(words: readonly string[]): DiscardReading {
  const { subcommandAt: at, folder, isPlain } = gitOpening(words);
  const read = READERS.get(words[at] ?? "");
  if (!read || !isPlain) return undefined;
  const discarding = read(words.slice(at + 1));
  if (!discarding) return "saves-nothing";
  return { program: words.slice(0, at), args: words.slice(at), folder, discarding };
}

/** The options of GNU's and BSD's rm with which it removes what it is given, and asks no question. */
export const PLAIN_RM_OPTION = /^(-[dfPrRvx]+|--(dir|force|one-file-system|(no-)?preserve-root|recursive|verbose))$/;

function readRm(program: string, args: string[]): DiscardReading {
  const { options, allOperands } = splitWords(args);
  if (!options.every((option) => PLAIN_RM_OPTION.test(option)) || !options.some(isRecursiveOption)) return undefined;
  const discarding: Discarding = { type: "remove", paths: allOperands };
  return { program: [program], args, folder: ".", discarding };
}

export function readDiscardCommand(words: readonly string[]): DiscardReading {
  const [program = "", ...args] = words;
  const name = path.basename(program);
  if (name === "git") return readGit(words);
  return name === "rm" ? readRm(program, args) : undefined;
}
