// Reads a git or rm command for what it throws away. Any option that is not known here makes it unsure.

import path from "node:path";

/** The change of branch that a forced checkout or switch makes. */
export interface BranchSwitch {
  /** The subcommand and its arguments, without the option that forces it. */
  unforced: string[];
  /** `mayExist` is true for -B and -C, which move a branch that is already there. */
  newBranch?: { name: string; mayExist: boolean };
  /** git switch takes no other commit than a branch's, unless it is told to detach. */
  needsBranch: boolean;
  detaches: boolean;
}

/** Every tracked file becomes that of `target`. */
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
  /** The first path may be the source instead, which only git can tell. */
  mayStartWithSource?: boolean;
  /** git restore removes a tracked file that the source lacks, whereas git checkout leaves it. */
  removesMissing?: boolean;
}

export interface Clean {
  type: "clean";
  /** Each -e is followed by its pattern. */
  options: string[];
  paths: string[];
  removesOnlyIgnored: boolean;
}

export type Discarding =
  | Reset
  | Restore
  | Clean
  | { type: "remove"; paths: string[] }
  /** `name` is the worktree's path, or the end of it. */
  | { type: "remove-worktree"; name: string };

export interface DiscardCommand {
  /** The words before the subcommand, such as `git -C sub`. */
  program: string[];
  args: string[];
  /** Relative to the shell's folder. */
  folder: string;
  /** Undefined where it surely throws nothing away, or that is not sure. */
  discarding?: Discarding;
}

/** The subcommands that neither commit nor stash. */
const SAVE_NOTHING = ["reset", "checkout", "switch", "restore", "clean", "worktree"];

function splitWords(args: readonly string[]): { options: string[]; operands: string[]; afterDashes?: string[] } {
  const at = args.indexOf("--");
  const before = at < 0 ? args : args.slice(0, at);
  return {
    options: before.filter((word) => word.startsWith("-")),
    operands: before.filter((word) => !word.startsWith("-")),
    afterDashes: at < 0 ? undefined : args.slice(at + 1),
  };
}

function readReset(args: readonly string[]): Discarding | undefined {
  const {
    options,
    operands: [target, surplus],
    afterDashes = [],
  } = splitWords(args);
  const isHard = options.includes("--hard") && options.every((option) => /^(--hard|-q|--quiet)$/.test(option));
  if (!isHard || surplus || afterDashes.length > 0) return undefined;
  return { type: "reset", target: target ?? "HEAD" };
}

function readCheckout(verb: string, args: readonly string[]): Discarding | undefined {
  const { options, operands, afterDashes } = splitWords(args);
  const isForce = (word: string): boolean => /^(-q?fq?|--force|--discard-changes)$/.test(word);
  const isBranchOption = (word: string): boolean => (verb === "switch" ? /^-[cC]$/ : /^-[bB]$/).test(word);
  const makesBranch = args.some((word, at) => isBranchOption(word) && args[at + 1] === operands[0]);
  const isKnown = (word: string): boolean =>
    isForce(word) || /^(-q|--quiet|--detach)$/.test(word) || (makesBranch && isBranchOption(word));
  if (!options.every(isKnown)) return undefined;
  if (afterDashes?.length) {
    const isRestore = verb === "checkout" && operands.length <= 1 && !makesBranch && !options.includes("--detach");
    return isRestore ? { type: "restore", source: operands[0], paths: afterDashes } : undefined;
  }
  const isForced = options.some(isForce);
  const detaches = options.includes("--detach");
  // No branch has a name that starts with a dot or a colon, or that holds a wildcard.
  const hasPath = operands.length > 1 || /^[.:/]|[*?[]/.test(operands[0] ?? "");
  if (verb === "checkout" && !makesBranch && !detaches && !afterDashes && operands.length > 0 && (hasPath || !isForced))
    return { type: "restore", paths: operands, mayStartWithSource: true };
  if (!isForced || operands.length > (makesBranch ? 2 : 1)) return undefined;
  const [first, second] = operands;
  if (first === undefined && !detaches)
    return makesBranch || verb === "switch" ? undefined : { type: "reset", target: "HEAD" };
  const mayExist = options.some((option) => /^-[BC]$/.test(option));
  const branchSwitch: BranchSwitch = {
    unforced: [verb, ...args.filter((word) => !isForce(word))],
    newBranch: makesBranch ? { name: first ?? "", mayExist } : undefined,
    needsBranch: verb === "switch",
    detaches,
  };
  return { type: "reset", target: (makesBranch ? second : first) ?? "HEAD", branchSwitch };
}

function readRestore(args: readonly string[]): Discarding | undefined {
  const at = args.findIndex((word) => word === "-s" || word === "--source");
  const {
    options,
    operands,
    afterDashes = [],
  } = splitWords(at < 0 ? args : args.toSpliced(at, 2, `--source=${args[at + 1]}`));
  const has = (pattern: RegExp): boolean => options.some((option) => pattern.test(option));
  const isStaged = has(/^(--staged|-\w*S\w*)$/);
  if (!options.every((option) => /^(-[SWq]+|--(staged|worktree|quiet|source=.+))$/.test(option))) return undefined;
  if (isStaged && !has(/^(--worktree|-\w*W\w*)$/)) return undefined;
  const source = options.findLast((option) => option.startsWith("--source="))?.slice("--source=".length);
  const paths = [...operands, ...afterDashes];
  return { type: "restore", source: source ?? (isStaged ? "HEAD" : undefined), paths, removesMissing: true };
}

function readClean(args: readonly string[]): Discarding | undefined {
  const options: string[] = [];
  const paths: string[] = [];
  let letters = "";
  const words = [...args];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (word === "--") paths.push(...words.splice(0));
    else if (!word.startsWith("-")) paths.push(word);
    else if (/^(-[dfqxX]+|-[dfqxX]*e.*|--(force|quiet|exclude(=.*)?))$/s.test(word)) {
      options.push(word);
      letters += word === "--force" ? "f" : /^-([dfqxX]*)/.exec(word)?.[1];
      if (!/^(-[dfqxX]*e|--exclude)$/.test(word)) continue;
      const pattern = words.shift();
      if (pattern === undefined) return undefined;
      options.push(pattern);
    } else return undefined;
  }
  if (!letters.includes("f")) return undefined;
  return { type: "clean", options, paths, removesOnlyIgnored: letters.includes("X") };
}

/** Without force, git itself refuses to remove a worktree that has uncommitted changes. */
function readWorktree(args: readonly string[]): Discarding | undefined {
  const { options, operands, afterDashes = [] } = splitWords(args);
  const [action, name, surplus] = [...operands, ...afterDashes];
  const isForced = options.length > 0 && options.every((option) => /^(-f+|--force)$/.test(option));
  return action === "remove" && isForced && name && !surplus ? { type: "remove-worktree", name } : undefined;
}

function readGit(words: readonly string[]): DiscardCommand | undefined {
  let at = 1;
  let folder = ".";
  for (; /^(-C|--no-pager|-P)$/.test(words[at] ?? ""); at += 1) {
    if (words[at] !== "-C") continue;
    const next = words[++at] ?? "";
    folder = next.startsWith("/") ? next : path.join(folder, next);
  }
  const [verb = "", ...args] = words.slice(at);
  if (!SAVE_NOTHING.includes(verb)) return undefined;
  const read = { reset: readReset, restore: readRestore, clean: readClean, worktree: readWorktree }[verb];
  return {
    program: words.slice(0, at),
    args: words.slice(at),
    folder,
    discarding: read ? read(args) : readCheckout(verb, args),
  };
}

/** Undefined for any other command, which may have saved the store's changes. */
export function readDiscardCommand(words: readonly string[]): DiscardCommand | undefined {
  const [program = "", ...args] = words;
  if (path.basename(program) === "git") return readGit(words);
  const { options, operands, afterDashes = [] } = splitWords(args);
  const isPlain = options.every((option) => /^(-[frRv]+|--(recursive|force|verbose))$/.test(option));
  if (path.basename(program) !== "rm" || !isPlain || !options.some((option) => /^(-\w*r|--recursive)/i.test(option)))
    return undefined;
  return {
    program: [program],
    args,
    folder: ".",
    discarding: { type: "remove", paths: [...operands, ...afterDashes] },
  };
}
