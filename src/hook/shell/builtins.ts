// The commands that are known to change no record, and what they do to the shell's state. After any other command, the
// hook must treat every record as unknown, so each command listed here lets it check more of what follows.

import path from "node:path";
import { isFile, isFolder, statOf } from "../../base/paths.ts";
import { type ExitStatus, type Field, programName, type Scope } from "./scope.ts";

/** These change no file's content, whatever their arguments are, and are expected to succeed. */
const READERS =
  `echo printf cat ls pwd head tail wc cut tr date sleep basename dirname wait mkdir mktemp realpath readlink stat
  du df nl tac column whoami id uname printenv sha256sum shasum md5sum`.split(/\s+/);
/** These only read too, but they are often run for their exit status. */
const TESTS = "test [ grep egrep fgrep rg jq diff cmp which type".split(" ");
const VARIABLE_SETTERS = ["read", "unset", "let", "getopts", "mapfile", "readarray"];
/** These run further code in the shell itself, or change what its words mean. */
const SHELL_CHANGERS = ["source", ".", "eval", "alias", "trap", "builtin"];
/** Arguments longer than this are not matched against the patterns below, which could be slow on them. */
const LONGEST_MATCHED = 1000;
/** These programs change no record if their arguments, joined by spaces, match the pattern. */
const READING_USES: Record<string, RegExp> = {
  // A subcommand that leaves the worktree alone, without --output.
  git: /^((-[Cc] \S+|--no-pager|--no-optional-locks) )*(status|log|diff|show|rev-parse|rev-list|ls-files|branch|add|blame|grep|remote|describe|fetch|tag)( (?!.*--output).*)?$/s,
  // No action that runs a program, deletes a file or writes one.
  find: /^(?!.*-(exec|ok|delete|fprint|fls))/s,
  // No -o or --output.
  sort: /^(?!.*(^| )(-\w*o|--output))/s,
  // No operands, since a second one would be written to.
  uniq: /^(-\w+ ?)?$/,
  // Only the form that prints lines, as in `sed -n 1,20p file`.
  sed: /^-n [\d,$]+p( [^-]\S*)*$/,
  "store-guard": /^(check|next|states|scan(?!.*--fix)|history|log|doctor|--help|--version)( |$)/,
};
/** The uses of git that only read and that are run for their exit status, such as `git diff --quiet`. */
const GIT_TESTS = /(^| )(grep |diff .*--(quiet|exit-code)|rev-parse .*--verify|ls-files .*--error-unmatch)/s;
/** The functions that a `node -e` script may call and still only read. Forge's workflows start with such a script. */
const READING_CALLS =
  /^(console\.log|process\.stdout\.write|JSON\.(parse|stringify)|require|String|.*\.(readFileSync|existsSync|trim|toString|join|resolve))$/;
const FILE_TESTS: Record<string, (file: string) => boolean> = {
  "-d": isFolder,
  "-f": isFile,
  "-e": (file) => statOf(file) !== undefined,
};

/** The new folder is known only if it is named outright and exists already. */
function changeFolder(args: readonly Field[], scope: Scope): ExitStatus {
  const operands = args.filter(({ value }) => value !== "--");
  const name = operands.length === 1 ? operands[0]?.value : undefined;
  const isPlain = name !== undefined && !name.startsWith("-") && !scope.variables.has("CDPATH");
  const from = name?.startsWith("/") ? "/" : scope.cwd;
  const folder = isPlain && from !== undefined ? path.resolve(from, name) : undefined;
  scope.cwd = folder && isFolder(folder) ? folder : undefined;
  return scope.cwd ? "succeeds" : "unknown";
}

/** Answers a test such as `[ -d .forge ]` from the disk. */
function testFile(args: readonly Field[], scope: Scope, isDiskCurrent: boolean): ExitStatus {
  const [operator = "", name, ...rest] = args.map(({ value }) => value);
  const test = Object.hasOwn(FILE_TESTS, operator) ? FILE_TESTS[operator] : undefined;
  if (!test || !name || !scope.cwd || !isDiskCurrent || rest.some((word) => word !== "]")) return "unknown";
  return test(path.resolve(scope.cwd, name)) ? "succeeds" : "fails";
}

/** Whether JavaScript requires only JSON files, `fs` and `path`, and calls only the READING_CALLS. */
function isReadingScript(code: string): boolean {
  const loadsOnlyData = [...code.matchAll(/require\s*\(([^)]*)\)/g)].every(([, name]) =>
    /^['"]([^'"]*\.json|(node:)?(fs|path))['"]$/.test(name ?? ""),
  );
  const withoutStrings = code.replace(/'[^'\\]*'|"[^"\\]*"/g, "''");
  // A template, or a string with an escape in it, could hide a call from the search below.
  if (/[`\\]/.test(withoutStrings)) return false;
  const callees = [...withoutStrings.matchAll(/([\w$.]*|[)\]])\s*\(/g)]
    .map(([, callee]) => callee ?? "")
    .filter(Boolean);
  return loadsOnlyData && callees.every((callee) => READING_CALLS.test(callee));
}

function argumentText(args: readonly Field[]): string {
  return args.map(({ spelling }) => spelling).join(" ");
}

function onlyReads(name: string, args: readonly Field[]): boolean {
  const text = argumentText(args);
  if (READERS.includes(name)) return true;
  if (text.length > LONGEST_MATCHED) return false;
  const [flag, code] = args.map(({ value }) => value);
  if (name === "node")
    return /^(-e|-p|-pe|--eval|--print)$/.test(flag ?? "") && code !== undefined && isReadingScript(code);
  return Object.hasOwn(READING_USES, name) && (READING_USES[name]?.test(text) ?? false);
}

/** `set -e` makes the shell stop at a command that fails, and after `set -n` it runs no more commands. */
function setOptions(args: readonly Field[], scope: Scope): ExitStatus {
  if (args.some(({ spelling }) => /^-[a-z]*e|^errexit$/.test(spelling))) scope.stopsOnError = true;
  if (args.some(({ spelling }) => /^-[a-z]*n/.test(spelling))) scope.mayHaveEnded = true;
  return "succeeds";
}

/**
 * Applies a harmless command to the scope, and returns its status. Returns undefined for a command that is not known
 * to be harmless. `isDiskCurrent` is false once an earlier step may have changed any file.
 */
export function followHarmless(
  [program, ...args]: readonly Field[],
  scope: Scope,
  isDiskCurrent: boolean,
): ExitStatus | undefined {
  const name = program?.value === undefined ? "" : programName(program);
  const [first = ""] = args.map(({ value }) => value);
  if (name === "true" || name === ":") return "succeeds";
  if (name === "false") return "fails";
  if (name === "cd" || name === "pushd" || name === "popd") return changeFolder(args, scope);
  if (name === "test" || name === "[") return testFile(args, scope, isDiskCurrent);
  if (name === "exit" || name === "return") {
    scope.mayHaveEnded = true;
    return "unknown";
  }
  if (name === "set") return setOptions(args, scope);
  if (VARIABLE_SETTERS.includes(name) || (name === "printf" && first === "-v")) {
    scope.variables.clear();
    return "unknown";
  }
  if (onlyReads(name, args))
    return name === "git" && GIT_TESTS.test(argumentText(args)) ? "unknown" : "likely-succeeds";
  const isTest = TESTS.includes(name) || (name === "command" && first === "-v");
  return isTest ? "unknown" : undefined;
}

/** Whether a command may change the shell's folder or variables in a way that cannot be followed. */
export function mayChangeShell({ value }: Field, scope: Scope): boolean {
  return value === undefined || scope.functions.has(value) || SHELL_CHANGERS.includes(value);
}
