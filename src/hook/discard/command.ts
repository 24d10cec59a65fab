// Reads a git or rm command for what it throws away. Any option that is not known here makes it unsure.

import path from "node:path";

export type Discarding =
  /** Every tracked file becomes that of `target`. `rest` is what the command does besides, if anything. */
  | { type: "reset"; target: string; rest?: string[] }
  /** The paths get their content from `source`, or from the index. */
  | { type: "restore"; source?: string; paths: string[] }
  | { type: "clean" }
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
  return {
    type: "reset",
    target: target ?? "HEAD",
    rest: target && target !== "HEAD" ? ["reset", "-q", target, "--"] : undefined,
  };
}

function readCheckout(verb: string, args: readonly string[]): Discarding | undefined {
  const { options, operands, afterDashes } = splitWords(args);
  const isForce = (word: string): boolean => /^(-q?fq?|--force|--discard-changes)$/.test(word);
  const isBranchOption = (word: string): boolean => (verb === "switch" ? /^-[cC]$/ : /^-[bB]$/).test(word);
  const makesBranch = args.some((word, at) => isBranchOption(word) && args[at + 1] === operands[0]);
  const isKnown = (word: string): boolean =>
    isForce(word) || /^(-q|--quiet|--detach)$/.test(word) || (makesBranch && isBranchOption(word));
  if (!options.every(isKnown)) return undefined;
  if (afterDashes?.length)
    return operands.length > 1 ? undefined : { type: "restore", source: operands[0], paths: afterDashes };
  // No branch has a name that starts with a dot or a colon.
  const firstPath = verb === "checkout" ? operands.findIndex((word) => /^[.:/]/.test(word)) : -1;
  if (firstPath === 0) return { type: "restore", paths: operands };
  if (firstPath > 0) return { type: "restore", source: operands[0], paths: operands.slice(1) };
  const isIncomplete = operands.length === 0 && (makesBranch || verb === "switch");
  if (isIncomplete || !options.some(isForce) || operands.length > (makesBranch ? 2 : 1)) return undefined;
  const rest = operands.length > 0 ? [verb, ...args.filter((word) => !isForce(word))] : undefined;
  return { type: "reset", target: operands[makesBranch ? 1 : 0] ?? "HEAD", rest };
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
  return { type: "restore", source: source ?? (isStaged ? "HEAD" : undefined), paths: [...operands, ...afterDashes] };
}

function readClean(args: readonly string[]): Discarding | undefined {
  const { options } = splitWords(args);
  const isPlain = options.every((option) => /^(-[dfqxX]+|-e|--(force|quiet|exclude(=.*)?))$/s.test(option));
  return isPlain && options.some((option) => /^(-\w*f|--force)/.test(option)) ? { type: "clean" } : undefined;
}

/** Without force, git itself refuses to remove a worktree that has uncommitted changes. */
function readWorktree(args: readonly string[]): Discarding | undefined {
  const { options, operands, afterDashes = [] } = splitWords(args);
  const [action, name, surplus] = [...operands, ...afterDashes];
  const isForced = options.length > 0 && options.every((option) => /^(-f+|--force)$/.test(option));
  return action === "remove" && isForced && name && !surplus ? { type: "remove-worktree", name } : undefined;
}

function readGit(words: readonly string[]): DiscardCommand | undefined {
  let [at, folder] = [1, "."];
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
