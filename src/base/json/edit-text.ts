// Changes one value of a JSON text, and leaves the rest as it was saved.

import { applyEdits, type FormattingOptions, modify } from "jsonc-parser";
import { type JsonPath, objectFrom, valueAt } from "./value.ts";

/**
 * Finds a text's indentation and line ends. Returns undefined if no line is indented, so that compact JSON stays
 * compact.
 */
function layoutOf(text: string): FormattingOptions | undefined {
  const indent = /\n([ \t]+)"/.exec(text)?.[1];
  if (indent === undefined) return undefined;
  return { insertSpaces: !indent.includes("\t"), tabSize: indent.length, eol: text.includes("\r\n") ? "\r\n" : "\n" };
}

/** Returns the text with a value set at the path. `text` must be one JSON object with no key twice. */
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
