// What is known of a shell's state at one point of a command, and what its words expand to in that state. Nothing is
// run. An agent's shell may be bash or zsh, so a word that the two expand differently counts as unknown.

import path from "node:path";
import type { Assignment, Command, CommandExpansionPart, HereDoc, HereString, Word, WordPart } from "unbash";
import type { WrittenContent } from "../../agents/file-edit.ts";
import { PAYLOAD_BYTES } from "../../base/payload.ts";
import { isToolName, TOOL_NAME } from "../../forge/project.ts";
import { AUDIT_VARIABLES } from "../../report/log.ts";
import type { Circumstances } from "./steps.ts";

/**
 * What is known of a command's exit status, which decides whether the commands after `&&`, `||` or `then` run.
 *
 * "likely-succeeds" is for a command that is run for its effect, such as `mkdir` or a store-cli call. The agent expects
 * it to succeed, so a command after `&&` is judged as one that will run. "unknown" is for a command that may be a test,
 * such as `grep`, and makes what follows conditional.
 */
export type ExitStatus = "succeeds" | "fails" | "likely-succeeds" | "unknown";

export class Scope {
  /** The shell's folder. It is undefined where it cannot be known. */
  cwd: string | undefined;
  /** The variables whose values are known. Any other variable may hold anything. */
  variables = new Map<string, string>();
  /** The names of the variables that the command exports. */
  exported = new Set<string>();
  /** The names of the functions that the command defines. */
  functions = new Set<string>();
  /** The commands here are in a branch or a loop, and may not run. */
  isBranch = false;
  /** An earlier command, such as `exit`, may have ended the shell. */
  mayHaveEnded = false;
  /** `set -e` is on. */
  stopsOnError = false;
  /** The commands here run beside others, in no known order. */
  isConcurrent = false;
  /** What the previous part of the pipeline prints. */
  input: WrittenContent | undefined;

  constructor(cwd: string | undefined) {
    this.cwd = cwd;
  }

  get isConditional(): boolean {
    return this.isBranch || this.mayHaveEnded;
  }

  get circumstances(): Circumstances {
    const { cwd, isConditional, isConcurrent } = this;
    return {
      cwd,
      isConditional,
      isConcurrent,
      isAudit: AUDIT_VARIABLES.some((name) => this.exportedValue(name) === "1"),
    };
  }

  exportedValue(name: string): string | undefined {
    return this.exported.has(name) ? this.variables.get(name) : undefined;
  }

  get(name: string): string | undefined {
    return name === "PWD" ? this.cwd : this.variables.get(name);
  }

  set(name: string, value: string | undefined): void {
    if (value === undefined) this.variables.delete(name);
    else this.variables.set(name, value);
  }

  /** Makes a copy for a subshell or a branch. Changes to the copy reach this scope only through `merge`. */
  fork(changes: Partial<Pick<Scope, "isBranch" | "isConcurrent" | "stopsOnError">> = {}): Scope {
    const copies = {
      variables: new Map(this.variables),
      exported: new Set(this.exported),
      functions: new Set(this.functions),
    };
    return Object.assign(new Scope(this.cwd), this, copies, changes);
  }

  /** The state of a new shell that is started from here. It gets only the exported variables, and no functions. */
  inherited(): Scope {
    const child = this.fork({ stopsOnError: false });
    for (const name of this.variables.keys()) if (!this.exported.has(name)) child.variables.delete(name);
    child.functions.clear();
    return child;
  }

  /** Takes in a branch that may or may not have run. A folder or a variable that the branch changed becomes unknown. */
  merge(branch: Scope): void {
    if (branch.cwd !== this.cwd) this.cwd = undefined;
    for (const [name, value] of this.variables) if (branch.variables.get(name) !== value) this.variables.delete(name);
    for (const name of branch.functions) this.functions.add(name);
    this.mayHaveEnded ||= branch.mayHaveEnded;
    this.stopsOnError ||= branch.stopsOnError;
  }

  /** Gives up what is known, after code that cannot be followed has run in this shell, as with `source` or `eval`. */
  forget(): void {
    this.cwd = undefined;
    this.variables.clear();
    this.mayHaveEnded = true;
  }
}

/**
 * A value that grows past this length counts as unknown, since repeating `a=$a$a` would otherwise fill the memory.
 * It is above the limit for a payload, so that a payload that is too large can still be blocked as such.
 */
const LONGEST_VALUE = 4 * PAYLOAD_BYTES;

/** One word of a command after expansion, which POSIX calls a field. */
export interface Field {
  /** The text that the program gets. It is undefined where that cannot be known. */
  value: string | undefined;
  /** The word may expand to any number of arguments, or to none, as an unquoted `$ARGS` may. */
  hasUnknownCount: boolean;
  /** The value if it is known, and otherwise the word as it was written, such as `$ROOT/store-cli.cjs`. */
  spelling: string;
  /** Where the word ends in the source. */
  end: number;
}

export function programName(field: Field | undefined): string {
  return path.basename(field?.spelling ?? "");
}

/** The name in `$name` or `${name}`. Anything more, such as `${#name}` or `${name%.json}`, gives undefined. */
function variableIn(part: WordPart): string | undefined {
  if (part.type === "SimpleExpansion") return part.text.slice(1);
  if (part.type !== "ParameterExpansion" || part.prefix || part.index || part.operation) return undefined;
  return part.parameter;
}

/** The value of `$(cat <<'EOF' … EOF)`, which is how agents usually pass a long payload. */
function catOutput({ script }: CommandExpansionPart, scope: Scope): string | undefined {
  const command = script?.commands.length === 1 && !script.errors?.length ? script.commands[0]?.command : undefined;
  if (command?.type !== "Command" || command.name?.value !== "cat" || scope.functions.has("cat")) return undefined;
  const [input, ...others] = command.redirects;
  const isPlain = input?.type === "HereDoc" && input.operator === "<<" && others.length + command.args.length === 0;
  const text = isPlain ? inputOf(input, scope) : undefined;
  // The shell drops the newlines at the end of a command's output.
  let end = text?.length ?? 0;
  while (text?.[end - 1] === "\n") end -= 1;
  return text?.slice(0, end);
}

/** zsh reads a modifier or an index after a variable, as in $f:t or $a[1], where bash reads plain text. */
function hasZshSuffix(part: WordPart, next: WordPart | undefined): boolean {
  return (
    part.type === "SimpleExpansion" && next?.type === "Literal" && /^(:[aAcefFghlpPqQrsStuwWx&]|\[)/.test(next.text)
  );
}

/** zsh expands $=x, $~x, $^x and $+x, which bash keeps as they are. */
function hasZshPrefix(part: WordPart): boolean {
  return part.type === "Literal" && /(?<!\\)\$[=~^+]\w/.test(part.text);
}

function textOfPart(part: WordPart, scope: Scope): string | undefined {
  if (part.type === "Literal" || part.type === "SingleQuoted" || part.type === "AnsiCQuoted") return part.value;
  if (part.type === "DoubleQuoted") return textOfParts(part.parts, scope);
  if (part.type === "CommandExpansion") return catOutput(part, scope);
  return scope.get(variableIn(part) ?? "");
}

function textOfParts(parts: readonly WordPart[], scope: Scope): string | undefined {
  let value = "";
  for (const [index, part] of parts.entries()) {
    if (hasZshSuffix(part, parts[index + 1]) || hasZshPrefix(part)) return undefined;
    const piece = textOfPart(part, scope);
    if (piece === undefined || value.length > LONGEST_VALUE) return undefined;
    value += piece;
  }
  // No real argument can hold a NUL. It marks one of the placeholders below, whose text is unknown.
  return value.includes("\0") ? undefined : value;
}

/** The word as one piece of text that is not split at spaces, which is how an assignment takes it. */
export function textOf(word: Word, scope: Scope): string | undefined {
  // `~` stands for a home folder, and zsh turns `=name` into the path of that program.
  if (/^(~|=\w)/.test(word.text)) return undefined;
  return textOfParts(word.parts ?? [{ ...word, type: "Literal", value: word.value }], scope);
}

/** The placeholder for a variable's value after `CLI=$ROOT/store-cli.cjs`: a path to store-cli in an unknown folder. */
const SOME_TOOL_PATH = `\0/${TOOL_NAME}`;

/** The placeholder for a variable's value after `tmp=$(mktemp)`. */
const SOME_TEMPORARY_FILE = "\0temporary";

/** The variable's name, if the whole word is `$name` or `${name}`. */
function soleVariable(spelling: string): string | undefined {
  return /^\$\{?(\w+)\}?$/.exec(spelling)?.[1];
}

/**
 * If the word is a variable that names a temporary file, returns a made-up path for that file, which no real file can
 * have. This lets the hook follow `jq … > "$tmp" && mv "$tmp" T1.json`.
 */
export function temporaryPath(spelling: string, scope: Scope): string | undefined {
  const name = soleVariable(spelling);
  return name && scope.get(name) === SOME_TEMPORARY_FILE ? `/dev/null/${name}` : undefined;
}

function spellingOfWord(word: Word, scope: Scope): string {
  const name = soleVariable(word.value);
  return name && scope.get(name) === SOME_TOOL_PATH ? TOOL_NAME : word.value;
}

/** Whether the shell may make several arguments of this part: an expansion without quotes, or `"$@"` or `"${a[@]}"`. */
function maySplit(part: WordPart): boolean {
  if (part.type === "DoubleQuoted")
    return part.parts.some((inner) => inner.type.endsWith("Expansion") && /^\$(@|\{[^}]*@)/.test(inner.text));
  return !["Literal", "SingleQuoted", "AnsiCQuoted"].includes(part.type);
}

function knownField(value: string, { end }: Word): Field {
  return { value, hasUnknownCount: false, spelling: value, end };
}

function unknownField(word: Word, scope: Scope): Field {
  const isSplitByZsh = /^\$[=~^]/.test(word.text);
  const hasUnknownCount = (word.parts?.some(maySplit) ?? false) || isSplitByZsh;
  return { value: undefined, hasUnknownCount, spelling: spellingOfWord(word, scope), end: word.end };
}

/** What bash does with a word whose text is known: it keeps it whole, splits it at spaces, or does something else. */
function splittingOf(word: Word, value: string, scope: Scope): "none" | "at-spaces" | "unknown" {
  const splittable = word.parts?.filter(maySplit) ?? [];
  if (splittable.length === 0) return "none";
  const expanded = textOfParts(splittable, scope) ?? "";
  const isPattern = /[*?[]/.test(expanded);
  if (scope.variables.has("IFS") || isPattern) return "unknown";
  return value === "" || /\s/.test(expanded) ? "at-spaces" : "none";
}

/** bash splits an unquoted variable at its spaces and zsh does not, so an argument that would be split is unknown. */
export function argumentField(word: Word, scope: Scope): Field {
  const value = textOf(word, scope);
  const isKnown = value !== undefined && splittingOf(word, value, scope) === "none";
  return isKnown ? knownField(value, word) : unknownField(word, scope);
}

/**
 * Expands the first word of a command. After `CLI="node store-cli.cjs"`, the word `$CLI` is split as bash splits it.
 * That is safe because zsh, which does not split it, would find no such program and run nothing.
 */
export function nameFields(word: Word, scope: Scope): Field[] {
  const value = textOf(word, scope);
  const isSplit = value !== undefined && word.parts?.length === 1 && splittingOf(word, value, scope) === "at-spaces";
  if (!isSplit) return [argumentField(word, scope)];
  const pieces = value.split(/\s+/).filter(Boolean);
  return pieces.map((piece) => knownField(piece, word));
}

/** The text that a here-document or a here-string feeds to its command. */
export function inputOf(input: HereDoc | HereString, scope: Scope): string | undefined {
  if (input.type === "HereString") return input.target && textOf(input.target, scope);
  const { text, parts } = input.body;
  if (input.delimiter?.quoted) return text;
  if (parts) return textOfParts(parts, scope);
  // Under an unquoted delimiter a backslash may be an escape, which is not worked out here.
  return text.includes("\\") ? undefined : text;
}

export const DECLARING_COMMANDS = ["export", "declare", "typeset", "local", "readonly"];

/** These change how the shell splits words and finds folders. The hook needs to know only that they are set. */
const SHELL_SETTINGS = ["IFS", "CDPATH"];

/** Two kinds of value are worth following although their text is unknown: `$ROOT/store-cli.cjs` and `$(mktemp)`. */
function placeholderFor(spelling: string): string | undefined {
  if (isToolName(spelling)) return SOME_TOOL_PATH;
  return /^\$\(mktemp\b[^()]*\)$/.test(spelling) ? SOME_TEMPORARY_FILE : undefined;
}

/** An array, an element of one and `name+=value` all leave the variable unknown. */
export function assign({ name, value, append, index }: Assignment, scope: Scope): void {
  if (SHELL_SETTINGS.includes(name)) scope.set(name, "");
  else if (value.type !== "Word" || append || index) scope.set(name, undefined);
  else scope.set(name, textOf(value, scope) ?? placeholderFor(value.value));
}

/**
 * Follows one of the DECLARING_COMMANDS. An option such as `-n`, or an argument such as `$settings`, may change any
 * variable, so all values are forgotten then.
 */
export function followDeclaration(command: Command, scope: Scope): void {
  const hasOptions = command.args.some((arg) => arg.type === "Word" && arg.value.startsWith("-"));
  for (const arg of command.args) {
    if (arg.type === "Assignment") assign(arg, scope);
    else if (hasOptions || !/^\w+$/.test(arg.value)) scope.variables.clear();
    if (command.name?.value === "export") scope.exported.add(arg.type === "Word" ? arg.value : arg.name);
  }
  if (hasOptions) scope.variables.clear();
}
