// The commands that are known to change no record, and what they do to the shell.
import path from "node:path";
import { isFile, isFolder, statOf } from "../../base/paths.ts";
import type { Scope } from "./scope.ts";
import type { Field } from "./words.ts";
import { programName } from "./wrappers.ts";

/** How a command ends. One that `works` is there for its effect; one that `asks` is there to decide what follows. */
export type Outcome = "succeeds" | "fails" | "works" | "asks";

const READERS =
  `echo printf cat ls pwd head tail wc cut tr date sleep basename dirname wait mkdir mktemp realpath readlink stat
  du df nl tac column whoami id uname printenv sha256sum shasum md5sum`.split(/\s+/);
const QUESTIONS = "test [ grep egrep fgrep rg jq diff cmp which type".split(" ");
/** These only read when the words after them match. */
const READING_USES: Record<string, RegExp> = {
  git: /^((-[Cc] \S+|--no-pager|--no-optional-locks) )*(status|log|diff|show|rev-parse|rev-list|ls-files|branch|add|blame|grep|remote|describe|fetch|tag)( (?!.*--output).*)?$/s,
  find: /^(?!.*-(exec|ok|delete|fprint|fls))/s,
  sort: /^(?!.*(^| )(-\w*o|--output))/s,
  uniq: /^(-\w+ ?)?$/,
  sed: /^-n [\d,$]+p( [^-]\S*)*$/,
  "store-guard": /^(check|next|states|scan(?!.*--fix)|history|log|doctor|--help|--version)( |$)/,
};
/** What a Node one-liner may call and still only read, as the one by which Forge's workflows find their root. */
const READING_CALLS =
  /^(console\.log|process\.stdout\.write|JSON\.(parse|stringify)|require|String|.*\.(readFileSync|existsSync|trim|toString|join|resolve))$/;
const FILE_TESTS: Record<string, (file: string) => boolean> = {
  "-d": isFolder,
  "-f": isFile,
  "-e": (file) => !!statOf(file),
};

function changeFolder(args: readonly Field[], scope: Scope): Outcome {
  const operands = args.filter(({ value }) => value !== "--");
  const name = operands.length === 1 ? operands[0]?.value : undefined;
  const isPlain = name !== undefined && !name.startsWith("-") && !scope.variables.has("CDPATH");
  const from = name?.startsWith("/") ? "/" : scope.cwd;
  const folder = isPlain && from !== undefined ? path.resolve(from, name) : undefined;
  scope.cwd = folder && isFolder(folder) ? folder : undefined;
  return scope.cwd ? "succeeds" : "asks";
}

/** `isDiskCurrent` is false once an earlier step may have changed any file. */
function testFile(args: readonly Field[], scope: Scope, isDiskCurrent: boolean): Outcome {
  const [operator = "", name, ...rest] = args.map(({ value }) => value);
  const test = Object.hasOwn(FILE_TESTS, operator) ? FILE_TESTS[operator] : undefined;
  if (!test || !name || !scope.cwd || !isDiskCurrent || rest.some((word) => word !== "]")) return "asks";
  return test(path.resolve(scope.cwd, name)) ? "succeeds" : "fails";
}

function isReadingScript(code: string): boolean {
  const loadsOnlyData = [...code.matchAll(/require\s*\(([^)]*)\)/g)].every(([, name]) =>
    /^['"]([^'"]*\.json|(node:)?(fs|path))['"]$/.test(name ?? ""),
  );
  const bare = code.replace(/'[^'\\]*'|"[^"\\]*"/g, "''");
  const callees = [...bare.matchAll(/([\w$.]*|[)\]])\s*\(/g)].map(([, callee]) => callee ?? "").filter(Boolean);
  return loadsOnlyData && !/[`\\]/.test(bare) && callees.every((callee) => READING_CALLS.test(callee));
}

function onlyReads(name: string, args: readonly Field[]): boolean {
  const text = args.map(({ spelling }) => spelling).join(" ");
  if (READERS.includes(name)) return true;
  if (text.length > 1000) return false;
  const [flag, code] = args.map(({ value }) => value);
  if (name === "node")
    return /^(-e|-p|-pe|--eval|--print)$/.test(flag ?? "") && code !== undefined && isReadingScript(code);
  return Object.hasOwn(READING_USES, name) && (READING_USES[name]?.test(text) ?? false);
}

/** Undefined for a command that may change anything. */
export function runHarmless(
  [program, ...args]: readonly Field[],
  scope: Scope,
  isDiskCurrent: boolean,
): Outcome | undefined {
  const name = program?.value === undefined ? "" : programName(program);
  const [first = ""] = args.map(({ value }) => value);
  if (name === "true" || name === ":") return "succeeds";
  if (name === "false") return "fails";
  if (name === "cd" || name === "pushd" || name === "popd") return changeFolder(args, scope);
  if (name === "test" || name === "[") return testFile(args, scope, isDiskCurrent);
  if (name === "exit" || name === "return") {
    scope.mayHaveEnded = true;
    return "asks";
  }
  if (name === "set") {
    scope.stopsOnError ||= args.some(({ spelling }) => /^-[a-z]*e|^errexit$/.test(spelling));
    scope.mayHaveEnded ||= args.some(({ spelling }) => /^-[a-z]*n/.test(spelling));
    return "succeeds";
  }
  if (
    ["read", "unset", "let", "getopts", "mapfile", "readarray"].includes(name) ||
    (name === "printf" && first === "-v")
  ) {
    scope.variables.clear();
    return "asks";
  }
  if (onlyReads(name, args)) return "works";
  return QUESTIONS.includes(name) || (name === "command" && first === "-v") ? "asks" : undefined;
}

/** Commands that run further code in this very shell, or change what its words mean. */
export function mayChangeShell(program: Field, scope: Scope): boolean {
  const { value } = program;
  return (
    value === undefined ||
    scope.functions.has(value) ||
    ["source", ".", "eval", "alias", "trap", "builtin"].includes(value)
  );
}
