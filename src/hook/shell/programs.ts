// What the hook knows of common programs. After any other program it must treat every record as unknown, so each one
// that is listed here lets it check more of what follows.
//
// The first half has those that change no record, such as `cd` and `grep`. The second works out which files a command
// changes, either by itself, as `cp` and `sed -i` do, or through a redirection of what it prints.

import path from "node:path";
import type { Command, Redirection } from "unbash";
import { editsOfPatch, type FileEdit, type WrittenContent, withAbsolutePaths } from "../../agents/file-edit.ts";
import { isFile, isFolder, statOf } from "../../base/paths.ts";
import { PLAIN_RM_OPTION } from "../discard/command.ts";
import { type ExitStatus, type Field, inputOf, programName, type Scope, temporaryPath, textOf } from "./scope.ts";
import { type ShellStep, unknownEffect } from "./steps.ts";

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

function absolute(name: string | undefined, { cwd }: Scope): string | undefined {
  return name && (cwd || name.startsWith("/")) ? path.resolve(cwd ?? "/", name) : undefined;
}

function copyOf(name: string | undefined, scope: Scope): WrittenContent {
  const file = absolute(name, scope);
  return file ? { copyOf: file } : "unsure";
}

/** What a command reads on its standard input. */
export function inputContent({ redirects }: Command, scope: Scope): WrittenContent {
  const input = redirects.findLast(({ operator }) => operator.startsWith("<"));
  if (!input) return scope.input ?? "unsure";
  if (input.type === "Redirect") return copyOf(input.target && textOf(input.target, scope), scope);
  const text = inputOf(input, scope);
  return text === undefined ? "computed" : { text: input.type === "HereString" ? `${text}\n` : text };
}

/** Shells differ on what echo does with backslashes and options, so the output of such an echo is not judged at all. */
function echoOutput(words: readonly string[]): WrittenContent {
  const dependsOnShell = words.some((word) => word.includes("\\")) || words[0]?.startsWith("-");
  return dependsOnShell ? "unsure" : { text: `${words.join(" ")}\n` };
}

/** Only the formats `%s` and `%s\n`, and plain text with an optional `\n` at its end, are worked out. */
function printfOutput([format = "", ...values]: readonly string[]): WrittenContent {
  const line = format.replace(/\\n$/, "");
  const ending = line === format ? "" : "\n";
  if (line === "%s" && values.length <= 1) return { text: `${values[0] ?? ""}${ending}` };
  return /[%\\]/.test(line) ? "computed" : { text: `${line}${ending}` };
}

/** What a command prints. `input` is what it reads on its standard input. */
export function outputOf([program, ...args]: readonly Field[], input: WrittenContent, scope: Scope): WrittenContent {
  const name = programName(program);
  const words = args.map(({ value }) => value);
  if (!program || name === ":" || name === "true") return { text: "" };
  // `git show HEAD:T1.json > T1.json` is a way to restore a record, so what git prints is not held against it.
  if (name === "git" || scope.functions.has(name)) return "unsure";
  if (name === "tee" || (name === "cat" && args.length === 0)) return input;
  if (name === "cat" && args.length === 1 && !words[0]?.startsWith("-")) return copyOf(words[0], scope);
  if (!words.every((word) => word !== undefined)) return "computed";
  if (name === "echo") return echoOutput(words);
  return name === "printf" ? printfOutput(words) : "computed";
}

function isPattern(name: string): boolean {
  return /[*?]/.test(name);
}

/**
 * The path that an operand gives: its value, the made-up path of a temporary file, or a pattern such as `tasks/*.json`.
 */
export function valueOrPattern({ value, spelling }: Field, scope: Scope): string | undefined {
  const known = value ?? temporaryPath(spelling, scope);
  if (known !== undefined) return known;
  const hasNoOtherExpansion = /^[\w./*?-]+$/.test(spelling);
  return hasNoOtherExpansion && isPattern(spelling) ? spelling : undefined;
}

/** The edits of cp or mv. Returns undefined if a source is a pattern or a folder. */
function editsOfCopy(name: "cp" | "mv", operands: readonly string[], scope: Scope): FileEdit[] | undefined {
  const destination = absolute(operands.at(-1), scope);
  const sources = operands.slice(0, -1);
  if (!destination || sources.length === 0) return undefined;
  if (sources.some((source) => isPattern(source) || isFolder(absolute(source, scope) ?? ""))) return undefined;
  const isIntoFolder = isFolder(destination);
  const edits: FileEdit[] = [];
  for (const source of sources) {
    const file = isIntoFolder ? path.join(destination, path.basename(source)) : destination;
    edits.push({ file, type: "write", content: copyOf(source, scope) });
    const moved = name === "mv" ? absolute(source, scope) : undefined;
    if (moved) edits.push({ file: moved, type: "remove" });
  }
  return edits;
}

/** apply_patch takes its patch as its first operand, or else on its standard input. */
function editsOfApplyPatch(operand: string | undefined, input: WrittenContent, scope: Scope): FileEdit[] | undefined {
  const inputText = typeof input === "object" && "text" in input ? input.text : undefined;
  const patch = operand ?? inputText;
  if (patch === undefined) return undefined;
  return editsOfPatch(patch).flatMap((edit) => withAbsolutePaths(edit, scope.cwd) ?? []);
}

const SED_IN_PLACE = /^(-[abElnrsuz]*[iI]|--i)/;
/** The option by which a program rewrites its files, alone or after others, as in `-pi`. BSD's sed also has `-I`. */
const IN_PLACE = new Map([
  ["sed", SED_IN_PLACE],
  ["gsed", SED_IN_PLACE],
  ["perl", /^-[\daElnpsStTuUwWX]*i/],
]);

/** For each command, the options that the hook understands. With any other option, its effect counts as unknown. */
const PLAIN_OPTIONS: Record<string, RegExp> = {
  cp: /^-[afpv]+$/,
  mv: /^-[fv]+$/,
  rm: PLAIN_RM_OPTION,
  tee: /^-a$/,
  sponge: /^-a$/,
};

function hasOnlyPlainOptions(name: string, options: readonly string[]): boolean {
  const plain = Object.hasOwn(PLAIN_OPTIONS, name) ? PLAIN_OPTIONS[name] : undefined;
  return plain !== undefined && options.every((option) => option === "--" || plain.test(option));
}

/** The edits that a command makes. Returns undefined for another program, or where the edits cannot be listed. */
export function editsOf(
  [program, ...args]: readonly Field[],
  input: WrittenContent,
  scope: Scope,
): FileEdit[] | undefined {
  const name = programName(program);
  const isOption = ({ value }: Field): boolean => value?.startsWith("-") ?? false;
  const options = args.filter(isOption).map(({ spelling }) => spelling);
  const operands = args.filter((field) => !isOption(field)).map((field) => valueOrPattern(field, scope));
  const files = operands.flatMap((operand) => absolute(operand, scope) ?? []);
  if (name === "apply_patch") return editsOfApplyPatch(operands[0], input, scope);
  if (options.some((option) => IN_PLACE.get(name)?.test(option))) {
    // The script is among the operands, and is taken for a file too. That does no harm, since no record has such a
    // name.
    return files.map((file) => ({ file, type: "write", content: "computed" }));
  }
  if (!hasOnlyPlainOptions(name, options) || !operands.every((operand) => operand !== undefined)) return undefined;
  if (name === "cp" || name === "mv") return editsOfCopy(name, operands, scope);
  if (files.length < operands.length || files.some(isFolder)) return undefined;
  if (name === "rm") return files.map((file) => ({ file, type: "remove" }));
  // What remains is tee or sponge.
  return files.map((file) => ({ file, type: "write", content: input, appends: options.includes("-a") }));
}

const DEVICE = /^\/dev\/(null|stdout|stderr|tty)$/;
/** The target of `2>&1` or `>&-`. */
const DESCRIPTOR = /^(\d+|-)$/;
/** `>`, `>>` or `>|`, alone or after `1` or `&`. These take the standard output, which `2>` does not. */
const OF_STANDARD_OUTPUT = /^[1&]?>[>|]?(?![&>|])/;

function namesNoFile(operator: string, name: string): boolean {
  return DEVICE.test(name) || (operator === ">&" && DESCRIPTOR.test(name));
}

/** In `cat a > a` the shell empties the file before cat reads it, so the result is not a copy of what was there. */
function contentWrittenTo(file: string, output: WrittenContent): WrittenContent {
  const isOwnCopy = typeof output === "object" && "copyOf" in output && output.copyOf === file;
  return isOwnCopy ? "computed" : output;
}

/** `output` is what the command prints, and `source` is the shell text that the redirections were parsed from. */
export function redirectionSteps(
  redirections: readonly Redirection[],
  output: WrittenContent,
  scope: Scope,
  source: string,
): ShellStep[] {
  return redirections.flatMap((redirection): ShellStep[] => {
    if (redirection.type !== "Redirect" || !redirection.operator.includes(">") || !redirection.target) return [];
    const { operator, target, pos, end } = redirection;
    const name = textOf(target, scope) ?? temporaryPath(target.value, scope);
    if (name && namesNoFile(operator, name)) return [];
    const folder = name?.startsWith("/") ? "/" : scope.cwd;
    if (!name || !folder) return [unknownEffect(target.text)];
    const file = path.resolve(folder, name);
    const content = OF_STANDARD_OUTPUT.test(source.slice(pos, end)) ? contentWrittenTo(file, output) : "unsure";
    const appends = operator.endsWith(">>");
    return [{ type: "edit", edit: { file, type: "write", content, appends }, ...scope.circumstances }];
  });
}
