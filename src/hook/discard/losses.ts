// Works out which records would be lost to `git reset --hard`, `git restore`, `git clean` or `rm -r`. For each of them,
// it also builds the fix: a command that does the same work, but leaves those records alone.

import path from "node:path";
import { filesMatching, isInside, linkStatOf, realPathOf, withContents } from "../../base/paths.ts";
import { isRecordFile } from "../../forge/entities.ts";
import { branchOf, type Checkout, findCheckout, worktreesOf } from "../../git/checkout.ts";
import { askGit, commitNamed, escapeGlob, splitAtNuls } from "../../git/run.ts";
import { objectIdAt } from "../../git/tree.ts";
import { subjectsOfFiles } from "../../report/changes.ts";
import type { BranchSwitch, Clean, DiscardCommand, Reset, Restore } from "./command.ts";
import { conflictedFiles, StoreInGit, unfinishedOperation } from "./uncommitted.ts";

export interface Fix {
  /** The words of each command. The commands run one after the other. */
  commands: string[][];
  /** What the user should know of the result. */
  note?: string;
}

interface GitWipe {
  /** The records whose uncommitted changes the command would throw away, relative to the store. */
  recordsLost(store: StoreInGit): string[];
  /** Commands that do the same but leave these stores alone. Undefined if git might refuse every such command. */
  fixSparing(stores: readonly StoreInGit[]): Fix | undefined;
}

/** The records that go when a file or folder is removed, relative to the store. */
function recordsUnder(target: string, store: string): string[] {
  if (!isInside(store, target) && !isInside(target, store)) return [];
  return withContents(isInside(store, target) ? store : target)
    .map((file) => path.relative(store, file))
    .filter(isRecordFile);
}

/** The prefix of a special pathspec, which git calls its magic: `:(top,exclude)`, or the short forms `:/` and `:!`. */
const PATHSPEC_MAGIC = /^:(\([^)]*\)|[/!^]*:?)/;

/** Whether a pathspec spells out the store or a part of it, which shows that the user means to drop its changes. */
function namesStore(pathspecs: readonly string[], cwd: string, store: StoreInGit): boolean {
  return pathspecs.some((pathspec) => {
    const magic = PATHSPEC_MAGIC.exec(pathspec)?.[0] ?? "";
    const isExclusion = /[!^]|exclude/.test(magic);
    const start = /\/|top/.test(magic) ? store.checkout.top : cwd;
    return !isExclusion && isInside(path.resolve(start, pathspec.slice(magic.length)), store.folder);
  });
}

/** A fix that names more files than this is too long to read. */
const MOST_SPARED_BY_NAME = 20;

/** Whether git refuses the switch for a reason that force does not overcome. */
function isSwitchRefused(
  { newBranch, needsBranch, detaches }: BranchSwitch,
  target: string,
  checkout: Checkout,
): boolean {
  const isBranch = (name: string): boolean =>
    askGit(checkout.top, "show-ref", "--verify", `refs/heads/${name}`) !== undefined;
  if (newBranch) {
    if (detaches || askGit(checkout.top, "check-ref-format", "--branch", newBranch.name) === undefined) return true;
    if (!newBranch.mayExist && isBranch(newBranch.name)) return true;
  } else if (detaches) return false;
  else if (needsBranch && !isBranch(target)) return true;
  // A branch cannot be checked out in two worktrees at once.
  const [, ...otherWorktrees] = worktreesOf(checkout);
  return otherWorktrees.some((worktree) => branchOf(worktree) === (newBranch?.name ?? target));
}

/**
 * The store's files in HEAD, in the index and in the target. An untracked file is replaced if the target has its name.
 */
function filesReplaced(store: StoreInGit, target: string): string[] {
  return [store.version("HEAD"), store.version(), store.version(target)].flatMap(({ entries }) => [...entries.keys()]);
}

function changedByTarget(store: StoreInGit, target: string): string[] {
  return store.version(target).changedSince(store.version("HEAD"));
}

/** The files that have uncommitted changes, and that the target changes too. */
function changedByBoth(store: StoreInGit, target: string): string[] {
  return changedByTarget(store, target).filter((file) => store.work.has(file));
}

/**
 * The pathspecs that keep a store's uncommitted work out of a `git restore`, or undefined if there would be too many.
 *
 * Usually one pathspec leaves out the whole store. But if the target changes a record that has no uncommitted work,
 * that record must be restored, or else the next commit would bring its old version back. Then each file is named
 * instead.
 */
function exclusionsFor(store: StoreInGit, target: string): string[] | undefined {
  if (changedByTarget(store, target).every((file) => store.work.has(file))) return [store.exclusion()];
  const spared = [...store.work]
    .filter(([file, status]) => status !== "ignored" || store.version(target).entries.has(file))
    .map(([file]) => store.exclusion(file));
  return spared.length <= MOST_SPARED_BY_NAME ? spared : undefined;
}

/** The start of a command that gives every file in the worktree the target's version. Exclusions are appended to it. */
function restoreEverything(program: readonly string[], target: string): string[] {
  return [...program, "restore", `--source=${target}`, "--staged", "--worktree", "--", ":/"];
}

/** Restores everything but the stores, and then switches without force, which carries their changes along. */
function fixForSwitch(
  program: readonly string[],
  target: string,
  { unforced }: BranchSwitch,
  stores: readonly StoreInGit[],
): Fix | undefined {
  // Without force, git refuses to switch where the other branch changes a file that has uncommitted changes.
  if (stores.some((store) => changedByBoth(store, target).length > 0)) return undefined;
  const restore = [...restoreEverything(program, target), ...stores.map((store) => store.exclusion())];
  return { commands: [restore, [...program, ...unforced]] };
}

/**
 * Restores everything but the stores' uncommitted work, and then moves the branch with a reset that changes no file.
 */
function fixForReset(program: readonly string[], target: string, stores: readonly StoreInGit[]): Fix | undefined {
  const restore = restoreEverything(program, target);
  for (const store of stores) {
    const exclusions = exclusionsFor(store, target);
    if (!exclusions) return undefined;
    restore.push(...exclusions);
  }
  const commands = target === "HEAD" ? [restore] : [restore, [...program, "reset", "-q", target, "--"]];
  const clashing = stores.flatMap((store) => changedByBoth(store, target));
  if (clashing.length === 0) return { commands };
  const names = subjectsOfFiles(clashing);
  return {
    commands,
    note: `The commit that you are moving to has another version of ${names}. The fix keeps yours, so compare the two with git diff afterwards.`,
  };
}

/**
 * `git reset --hard`, and a forced checkout or switch, replace every tracked file with its version in the target.
 * Returns undefined if git would refuse the command, or if the command gives up an unfinished merge or the like.
 */
function wipeByReset(program: readonly string[], reset: Reset, checkout: Checkout): GitWipe | undefined {
  const { target, branchSwitch } = reset;
  if (!commitNamed(checkout.top, target)) return undefined;
  if (branchSwitch && isSwitchRefused(branchSwitch, target, checkout)) return undefined;
  // A reset is the usual way to give up a merge, and no fix could do that while it spares the store. So it is allowed,
  // and the snapshot keeps any other uncommitted work.
  if (unfinishedOperation(checkout)) return undefined;
  return {
    recordsLost: (store) =>
      store.unsavedRecords(filesReplaced(store, target)).filter((file) => store.differs(file, target)),
    fixSparing: (stores) =>
      branchSwitch ? fixForSwitch(program, target, branchSwitch, stores) : fixForReset(program, target, stores),
  };
}

/** Without `--`, git checkout takes its first operand for a version if there is one of that name. */
function withSourceSettled(restore: Restore, { top }: Checkout): Restore {
  const [first, ...others] = restore.paths;
  const startsWithSource = restore.mayStartWithSource && objectIdAt(top, first, "");
  return startsWithSource ? { ...restore, source: first, paths: others } : restore;
}

/**
 * The files of a version, or else of the index, that pathspecs typed in `cwd` name. They are listed by a diff against
 * the empty tree, because ls-tree does not understand every pathspec.
 */
function filesNamedBy(pathspecs: readonly string[], cwd: string, version?: string): string[] {
  const emptyTree = askGit(cwd, "hash-object", "-t", "tree", "--no-filters", "/dev/null") ?? "";
  const diff = version === undefined ? ["diff-index", "--cached", emptyTree] : ["diff-tree", "-r", emptyTree, version];
  return splitAtNuls(askGit(cwd, ...diff, "--name-only", "-z", "--", ...pathspecs));
}

/**
 * `git restore`, and `git checkout` with paths, replace the named files with those of a commit or of the index.
 * Returns undefined if the command only switches branches, or if git would refuse it for an unknown source.
 */
function wipeByRestore(
  { program, args }: DiscardCommand,
  restore: Restore,
  cwd: string,
  checkout: Checkout,
): GitWipe | undefined {
  const { source, paths, removesMissing } = withSourceSettled(restore, checkout);
  if (paths.length === 0 || (source !== undefined && !objectIdAt(checkout.top, source, ""))) return undefined;
  const inSource = (names: readonly string[]): string[] => filesNamedBy(names, cwd, source);
  const replacedBy = (names: readonly string[]): string[] =>
    source !== undefined && removesMissing ? [...inSource(names), ...filesNamedBy(names, cwd)] : inSource(names);
  const replaced = replacedBy(paths);

  /**
   * git refuses the whole command if one pathspec names no file, or if a file in conflict has no version in the source.
   */
  const isRefused = (): boolean => {
    if (paths.length > 1 && paths.some((name) => replacedBy([name]).length === 0)) return true;
    const conflicted = conflictedFiles(checkout);
    const resolvable = new Set(source === undefined ? [] : inSource(paths));
    return replaced.some((file) => conflicted.has(file) && !resolvable.has(file));
  };
  return {
    recordsLost(store) {
      if (namesStore(paths, cwd, store)) return [];
      const lost = store.unsavedRecords(store.filesAmong(replaced)).filter((file) => store.differs(file, source));
      return lost.length > 0 && isRefused() ? [] : lost;
    },
    fixSparing(stores) {
      const exclusions = stores.map((store) => store.exclusion());
      // git refuses a pathspec that names only excluded files, so such a pathspec is left out of the fix.
      const emptied = paths.filter((name) => replacedBy([name, ...exclusions]).length === 0);
      if (replacedBy([...paths, ...exclusions]).length === 0) return undefined;
      const [subcommand = "", ...rest] = args;
      const kept = rest.filter((word) => !emptied.includes(word));
      return { commands: [[...program, subcommand, ...kept, ...exclusions]] };
    },
  };
}

/**
 * git clean cannot print raw names: `git clean -nz` says "unknown switch". It puts a name that holds a quote, a backslash
 * or a tab in double quotes, and escapes those characters as JSON does.
 */
function unquoted(name: string): string {
  try {
    return name.startsWith('"') ? JSON.parse(name) : name;
  } catch {
    return name;
  }
}

/** The absolute paths of the files and folders that would go. Undefined where git refuses the command. */
export function dryRun({ options, paths, isForced }: Clean, cwd: string): string[] | undefined {
  // A dry run needs no force, so it does not show whether the real run would be refused for the lack of it.
  if (!isForced && askGit(cwd, "config", "--type=bool", "clean.requireForce") !== "false") return undefined;
  const said = askGit(cwd, "clean", ...options, "--dry-run", "--no-quiet", "--", ...paths);
  if (said === undefined) return undefined;
  return [...said.matchAll(/^Would remove (.*)$/gm)].map(([, name = ""]) => path.resolve(cwd, unquoted(name)));
}

/**
 * The options that keep git clean out of a store. `-e` makes files count as ignored, which normally spares them.
 * With `-X` it is the ignored files that are removed, so the patterns must then say that the store is not ignored.
 */
function optionsSparing({ repoPath }: StoreInGit, { removesOnlyIgnored }: Clean): string[] {
  const pattern = `/${escapeGlob(repoPath)}`;
  return removesOnlyIgnored ? ["-e", `!${pattern}`, "-e", `!${pattern}/**`] : ["-e", pattern];
}

/** git's own dry run tells what the command would remove, and a second one confirms that the fix spares the store. */
function wipeByClean(program: readonly string[], clean: Clean, cwd: string): GitWipe {
  const removed = dryRun(clean, cwd) ?? [];
  const recordsAmong = (targets: readonly string[], store: StoreInGit): string[] =>
    targets.flatMap((target) => recordsUnder(target, store.folder));
  return {
    recordsLost: (store) =>
      namesStore(clean.paths, cwd, store) ? [] : store.unsavedRecords(recordsAmong(removed, store)),
    fixSparing(stores) {
      const options = [...clean.options, ...stores.flatMap((store) => optionsSparing(store, clean))];
      const stillRemoved = dryRun({ ...clean, options }, cwd);
      if (!stillRemoved || stores.some((store) => recordsAmong(stillRemoved, store).length > 0)) return undefined;
      const paths = clean.paths.length > 0 ? ["--", ...clean.paths] : [];
      return { commands: [[...program, "clean", ...options, ...paths]] };
    },
  };
}

export function gitWipeBy(command: DiscardCommand, cwd: string, checkout: Checkout): GitWipe | undefined {
  const { program, discarding } = command;
  if (discarding.type === "reset") return wipeByReset(program, discarding, checkout);
  if (discarding.type === "restore") return wipeByRestore(command, discarding, cwd, checkout);
  if (discarding.type === "clean") return wipeByClean(program, discarding, cwd);
  return undefined;
}

const PATTERN = /[*?]/;

/** The real paths of the folders that one operand of rm names. */
export function foldersNamed(operand: string, cwd: string): string[] {
  return filesMatching(path.resolve(cwd, operand))
    .filter((target) => linkStatOf(target)?.isDirectory())
    .map(realPathOf);
}

/** For each operand, the records with uncommitted changes that go with it. Outside git, that is every record. */
export function recordsLostByOperand(operands: readonly string[], cwd: string, store: string): Map<string, string[]> {
  const checkout = findCheckout(store);
  const inGit = checkout && new StoreInGit(store, checkout);
  return new Map(
    operands.map((operand) => {
      const records = foldersNamed(operand, cwd).flatMap((folder) => recordsUnder(folder, store));
      return [operand, inGit ? inGit.unsavedRecords(records) : records];
    }),
  );
}

/**
 * The same rm without the `spared` operands, or undefined if nothing else is to be removed. A fix quotes its words, and
 * the shell does not expand a quoted pattern, so each pattern is replaced by the paths that it matches.
 */
export function removalWithout(
  { program, args }: DiscardCommand,
  operands: readonly string[],
  spared: readonly string[],
  cwd: string,
): Fix | undefined {
  const pathsOf = (operand: string): string[] =>
    filesMatching(path.resolve(cwd, operand)).map((file) => `${path.dirname(operand)}/${path.basename(file)}`);
  const others = operands.filter((operand) => !spared.includes(operand));
  // filesMatching expands only the last part of a path.
  if (others.length === 0 || others.some((operand) => PATTERN.test(path.dirname(operand)))) return undefined;
  const words = args.filter((word) => !spared.includes(word));
  return { commands: [[...program, ...words.flatMap((word) => (PATTERN.test(word) ? pathsOf(word) : word))]] };
}
