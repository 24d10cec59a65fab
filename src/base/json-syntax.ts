// Works on JSON as text, where JSON.parse loses what matters. It says where and why a text is not JSON, finds repeated
// keys and the exact digits of numbers, and changes one value while the rest stays as it was saved. The build makes this
// file a bundle of its own, since a good call seldom needs it.

import {
  applyEdits,
  type FormattingOptions,
  modify,
  type ParseError,
  parse,
  printParseErrorCode,
  visit,
} from "jsonc-parser";
import { type JsonPath, objectFrom, valueAt } from "./json.ts";
import { quote } from "./text.ts";

/** A sentence for each of jsonc-parser's error codes. It is used when no likelier cause is found. */
const PARSER_ERRORS: Record<string, string> = {
  CommaExpected: "A comma is missing, or a quote inside a string is not escaped",
  ColonExpected: "A colon is missing after a key",
  CloseBraceExpected: "A closing } is missing",
  CloseBracketExpected: "A closing ] is missing",
  EndOfFileExpected: "Text follows the end of the object",
  InvalidCommentToken: "JSON has no comments",
  InvalidEscapeCharacter: "A backslash inside a string must be written \\\\",
  InvalidCharacter: "A tab or control character inside a string must be escaped",
  UnexpectedEndOfString: "A string is not closed, or holds a line break that must be written \\n",
};

const NUMBER_OR_NULL = /^(null|-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?)$/i;

/** Common mistakes, each with a pattern for the text that starts at the error. The first match is reported. */
const COMMON_MISTAKES: [pattern: RegExp, cause: string][] = [
  [/^\ufeff/, "It starts with a byte-order mark, which store-cli cannot read: save it as UTF-8 without one"],
  [/^\ufffd|^.?\0/, "It is not UTF-8 text: save it as UTF-8"],
  [/^'/, "JSON needs double quotes, not single ones"],
  [/^[\u2018\u2019\u201c\u201d]/, 'Typographic quotes stand where JSON needs plain ones (")'],
  [/^\\"/, "Quotes are escaped once too often: inside single quotes they need no backslash"],
  [/^(True|False|None|undefined|NaN)\b/, "JSON spells its literals true, false and null"],
  [/^\$[\w{(]/, "A shell variable was not expanded, as it stands inside single quotes"],
  [/^```/, "It is wrapped in a Markdown code fence"],
  [/^[^\S \t\r\n]/, "It holds an unusual space character"],
];

function likelyCause(text: string, { error, offset }: ParseError): string {
  const before = text.slice(0, offset).trimEnd();
  const rest = text.slice(offset);
  for (const [pattern, cause] of COMMON_MISTAKES) if (pattern.test(rest)) return cause;
  if (text.trim() === "") return "It is empty";
  if (before === "") return "It must be the JSON text itself, starting with {, not a name, a file or standard input";
  if (before.endsWith(",") && /^[}\]]/.test(rest)) return "A comma follows the last item";
  if (rest.trim() === "") return "It ends before the object is closed: keep the whole JSON in one quoted argument";
  if (/^"(?:[^"\\\n]|\\.)*$/.test(rest))
    return "A string is not closed at its end, as when an apostrophe ends the shell's single quotes: write each apostrophe as \\u0027";
  const isBareWord = /[{,:[]$/.test(before) && /^[A-Za-z_]/.test(rest);
  if (isBareWord) {
    return "Keys and strings need double quotes. If you typed them, the shell took them: put the JSON in single quotes";
  }
  return PARSER_ERRORS[printParseErrorCode(error)] ?? "A value is missing or misspelt";
}

function firstError(text: string): ParseError {
  let first: ParseError = { error: 1, offset: 0, length: 0 };
  const onError = (error: ParseError["error"], offset: number, length: number): never => {
    first = { error, offset, length };
    throw new SyntaxError();
  };
  try {
    visit(text, { onError }, { disallowComments: true });
  } catch {
    // onError throws to stop the parser, which would otherwise go on to the end of the text.
  }
  return first;
}

/** The first key that one object holds twice. JSON.parse keeps the last value in silence. */
export function repeatedKey(text: string): string | undefined {
  const objects: Set<string>[] = [];
  let repeated: string | undefined;
  visit(text, {
    onObjectBegin: () => void objects.push(new Set()),
    onObjectEnd: () => void objects.pop(),
    onObjectProperty(key: string): void {
      if (objects.at(-1)?.has(key)) repeated ??= key;
      objects.at(-1)?.add(key);
    },
  });
  return repeated;
}

/** A number as a text spells it. */
export interface NumberText {
  text: string;
  offset: number;
  /** The keys that lead to it, without the indexes of lists. */
  keys: string[];
}

/**
 * Lists the numbers of a JSON text in order. Each null is listed too, because JSON.stringify writes null for a number
 * beyond a double's range.
 */
export function numberTexts(json: string): NumberText[] {
  const numbers: NumberText[] = [];
  visit(json, {
    onLiteralValue(value, offset, length, _line, _column, pathOf): void {
      const text = json.slice(offset, offset + length);
      // The parser also reports what it can make of a broken text.
      if ((typeof value !== "number" && value !== null) || !NUMBER_OR_NULL.test(text)) return;
      numbers.push({ text, offset, keys: pathOf().filter((key) => typeof key === "string") });
    },
  });
  return numbers;
}

const EXCERPT_LENGTH = 24;
const LONGEST_CORRECTED_TEXT = 16_384;

/** Returns the text as strict JSON if its only mistakes are comments, trailing commas or odd spaces around it. */
function corrected(text: string): string | undefined {
  if (text.length >= LONGEST_CORRECTED_TEXT) return undefined;
  const errors: ParseError[] = [];
  const value = parse(text.trim(), errors, { allowTrailingComma: true });
  return value && errors.length === 0 ? JSON.stringify(value) : undefined;
}

/** Explains a text that JSON.parse has refused. `problem` completes a sentence such as "the payload …". */
export function explainSyntax(text: string): { problem: string; correctedText?: string } {
  const error = firstError(text);
  const lines = text.slice(0, error.offset).split("\n");
  const place = `position ${error.offset} (line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1})`;
  const excerpt = text.slice(error.offset, error.offset + EXCERPT_LENGTH);
  const near = excerpt === "" ? "" : `, near ${quote(excerpt)}`;
  const problem = `is not valid JSON at ${place}${near}. ${likelyCause(text, error)}.`;
  return { problem, correctedText: corrected(text) };
}

/**
 * Finds a text's indentation and line ends. Returns undefined if no line is indented, so that compact JSON stays
 * compact.
 */
function layoutOf(text: string): FormattingOptions | undefined {
  const indent = /\n([ \t]+)"/.exec(text)?.[1];
  if (indent === undefined) return undefined;
  return { insertSpaces: !indent.includes("\t"), tabSize: indent.length, eol: text.includes("\r\n") ? "\r\n" : "\n" };
}

/** Sets the value at the path, or removes the key if `value` is undefined. The text must have no key twice. */
export function withValueAt(text: string, path: JsonPath, value: unknown): string {
  const object = objectFrom(text);
  // jsonc-parser wants the index of a list as a number.
  const keys = path.map((key, depth) => (Array.isArray(valueAt(object, path.slice(0, depth))) ? Number(key) : key));
  // A new key, object or list has to be indented. Formatting any other change could disturb the spaces around it.
  const replacesPlainValue = typeof value !== "object" && valueAt(object, path) !== undefined;
  return applyEdits(
    text,
    modify(text, keys, value, { formattingOptions: replacesPlainValue ? undefined : layoutOf(text) }),
  );
}
