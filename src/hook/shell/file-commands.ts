// Works out which files a command changes, either by itself, as `cp` and `sed -i` do, or through a redirection such as
// `> T1.json`. A redirection writes what the command prints, so that is worked out too for `echo`, `cat` and the like.

import path from "node:path";
import type { Command, Redirection } from "unbash";
import { editsOfPatch, type FileEdit, type WrittenContent, withAbsolutePaths } from "../../agents/file-edit.ts";
import { isFolder } from "../../base/paths.ts";
import { PLAIN_RM_OPTION } from "../discard/command.ts";
import { type Field, inputOf, programName, type Scope, temporaryPath, textOf } from "./scope.ts";
import { type ShellStep, unknownEffect } from "./steps.ts";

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
