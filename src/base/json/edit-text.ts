// Changes one value of a JSON text, and leaves the rest as it was saved.

import { applyEdits, type FormattingOptions, modify } from "jsonc-parser";
import { type JsonPath, objectFrom, valueAt } from "./value.ts";

/** Undefined for a text without indented lines, which is then not laid out anew. */
function layoutOf(text: string): FormattingOptions | undefined {
  const indent = /\n([ \t]+)"/.exec(text)?.[1];
  if (indent === undefined) return undefined;
  return { insertSpaces: !indent.includes("\t"), tabSize: indent.length, eol: text.includes("\r\n") ? "\r\n" : "\n" };
}

/** `text` must be one JSON object with no key twice. */
export function withValueAt(text: string, path: JsonPath, value: unknown): string {
  const object = objectFrom(text);
  const steps = path.map((key, depth) => (Array.isArray(valueAt(object, path.slice(0, depth))) ? Number(key) : key));
  const replacesPlainValue = typeof value !== "object" && valueAt(object, path) !== undefined;
  return applyEdits(
    text,
    modify(text, steps, value, { formattingOptions: replacesPlainValue ? undefined : layoutOf(text) }),
  );
}
