// What a shell word comes to, as far as can be known without running anything.

import type { CommandExpansionPart, HereDoc, HereString, Word, WordPart } from "unbash";
import { PAYLOAD_BYTES } from "../../base/json/payload.ts";
import { TOOL_NAME } from "../../forge/real-tool.ts";
import type { Scope } from "./scope.ts";

/** Ends the doubling of a=$a$a, and still lets a payload past its limit be seen as such. */
const LONGEST_VALUE = 4 * PAYLOAD_BYTES;

export interface Field {
  /** Undefined where it cannot be known. */
  value: string | undefined;
  /** It may come to any number of arguments, or to none. */
  isOpen: boolean;
  /** The value, or else the word with its expansions as written. */
  spelling: string;
  /** Where the word ends in the source. */
  end: number;
}

function variableIn(part: WordPart): string | undefined {
  if (part.type === "SimpleExpansion") return part.text.slice(1);
  return part.type === "ParameterExpansion" && !part.prefix && !part.index && !part.operation
    ? part.parameter
    : undefined;
}

/** What `$(cat <<'EOF' … EOF)` prints, the usual way to pass a long payload. */
function catOutput({ script }: CommandExpansionPart, scope: Scope): string | undefined {
  const command = script?.commands.length === 1 && !script.errors?.length ? script.commands[0]?.command : undefined;
  if (command?.type !== "Command" || command.name?.value !== "cat" || scope.functions.has("cat")) return undefined;
  const [input, ...others] = command.redirects;
  const isPlain = input?.type === "HereDoc" && input.operator === "<<" && others.length + command.args.length === 0;
  const text = isPlain ? inputOf(input, scope) : undefined;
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

function joined(parts: readonly WordPart[], scope: Scope): string | undefined {
  let value = "";
  for (const [index, part] of parts.entries()) {
    if (hasZshSuffix(part, parts[index + 1]) || hasZshPrefix(part)) return undefined;
    let piece: string | undefined;
    if (part.type === "Literal" || part.type === "SingleQuoted" || part.type === "AnsiCQuoted") piece = part.value;
    else if (part.type === "DoubleQuoted") piece = joined(part.parts, scope);
    else if (part.type === "CommandExpansion") piece = catOutput(part, scope);
    else piece = scope.get(variableIn(part) ?? "");
    if (piece === undefined || value.length > LONGEST_VALUE) return undefined;
    value += piece;
  }
  return value.includes("\0") ? undefined : value;
}

/** The word as one piece of text, as an assignment takes it. */
export function textOf(word: Word, scope: Scope): string | undefined {
  // zsh turns =name into the path of that program.
  return /^(~|=\w)/.test(word.text)
    ? undefined
    : joined(word.parts ?? [{ ...word, type: "Literal", value: word.value }], scope);
}

/** What a variable holds if it is a path to store-cli through an unknown folder. The NUL keeps it from being a value. */
export const SOME_TOOL_PATH = `\0/${TOOL_NAME}`;

/** What a variable holds that was given the name of a new temporary file. */
export const SOME_TEMPORARY_FILE = "\0temporary";

/** A path that stands for the temporary file in this variable. No real file has it. */
export function temporaryPath(spelling: string, scope: Scope): string | undefined {
  const name = /^\$\{?(\w+)\}?$/.exec(spelling)?.[1];
  return name && scope.get(name) === SOME_TEMPORARY_FILE ? `/dev/null/${name}` : undefined;
}

function spellingOf(word: Word, scope: Scope): string {
  const name = /^\$\{?(\w+)\}?$/.exec(word.value)?.[1];
  return name && scope.get(name) === SOME_TOOL_PATH ? TOOL_NAME : word.value;
}

function isBare(part: WordPart): boolean {
  if (part.type === "DoubleQuoted")
    return part.parts.some((inner) => inner.type.endsWith("Expansion") && /^\$(@|\{[^}]*@)/.test(inner.text));
  return !["Literal", "SingleQuoted", "AnsiCQuoted"].includes(part.type);
}

/** bash splits a bare variable at its spaces and zsh does not, so only a command's name, which zsh would not find, is split. */
export function fieldsOf(word: Word, scope: Scope, isName: boolean): Field[] {
  const [value, { end }] = [textOf(word, scope), word];
  const bare = word.parts?.filter(isBare) ?? [];
  const known = (text: string): Field => ({ value: text, isOpen: false, spelling: text, end });
  const unknown = [
    { value: undefined, isOpen: bare.length > 0 || /^\$[=~^]/.test(word.text), spelling: spellingOf(word, scope), end },
  ];
  if (value === undefined) return unknown;
  if (bare.length === 0) return [known(value)];
  const expanded = joined(bare, scope) ?? "";
  if (scope.variables.has("IFS") || /[*?[]/.test(expanded)) return unknown;
  if (value !== "" && !/\s/.test(expanded)) return [known(value)];
  return isName && word.parts?.length === 1 ? value.split(/\s+/).filter(Boolean).map(known) : unknown;
}

/** The text that a here-document or a here-string feeds to its command. */
export function inputOf(input: HereDoc | HereString, scope: Scope): string | undefined {
  if (input.type === "HereString") return input.target && textOf(input.target, scope);
  const { text, parts } = input.body;
  if (input.delimiter?.quoted) return text;
  if (parts) return joined(parts, scope);
  return text.includes("\\") ? undefined : text;
}
