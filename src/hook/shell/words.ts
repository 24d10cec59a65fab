// Expands shell words, as far as that can be done without running anything. An agent's shell may be bash or zsh, so a
// word that the two expand differently counts as unknown.

import type { CommandExpansionPart, HereDoc, HereString, Word, WordPart } from "unbash";
import { PAYLOAD_BYTES } from "../../base/json/payload.ts";
import { TOOL_NAME } from "../../forge/real-tool.ts";
import type { Scope } from "./scope.ts";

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
export const SOME_TOOL_PATH = `\0/${TOOL_NAME}`;

/** The placeholder for a variable's value after `tmp=$(mktemp)`. */
export const SOME_TEMPORARY_FILE = "\0temporary";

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

function spellingOf(word: Word, scope: Scope): string {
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
  return { value: undefined, hasUnknownCount, spelling: spellingOf(word, scope), end: word.end };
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
