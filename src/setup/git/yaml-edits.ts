// Edits of a YAML file that keep its comments, indentation and line ends.
// Only this module may import the yaml library. It loads lazily, so the other commands do not pay for the library.

import { type Document, isMap, parse, parseDocument, type ToStringOptions } from "yaml";
import { isSameValue, valueAt } from "../../base/json.ts";

export function parseYaml(text: string): unknown {
  return parse(text, { logLevel: "error" });
}

/** The options with which the yaml package prints a document in the style of this text. */
function layoutOf(text: string): ToStringOptions {
  const firstNestedIndent = /^[^#\s].*:\s*\n( +)\w/m.exec(text)?.[1];
  const hasUnindentedList = /^- /m.test(text);
  const padsBrackets = /[[{] /.test(text);
  return {
    indent: firstNestedIndent?.length ?? 2,
    indentSeq: !hasUnindentedList,
    flowCollectionPadding: padsBrackets,
    lineWidth: 0,
  };
}

/** Applies `change` to the parsed text. If the data stays the same, so does the text. */
export function editYaml(text: string, change: (document: Document) => void): string {
  const document: Document = parseDocument(text.replaceAll("\r\n", "\n"));
  if (document.errors[0]) throw new SyntaxError(document.errors[0].message);
  const before = document.toJS();
  change(document);
  if (isSameValue(before, document.toJS())) return text;
  // An emptied document would be printed as `{}`, so only its comments are kept.
  if (isMap(document.contents) && document.contents.items.length === 0)
    return text.match(/^#.*\r?\n/gm)?.join("") ?? "";
  const result = document.toString(layoutOf(text));
  return text.includes("\r\n") ? result.replaceAll("\n", "\r\n") : result;
}

/** Like the document's own setIn, but a key without a value, such as a bare `commands:`, counts as an empty map. */
export function setAt(document: Document, keys: readonly string[], value: unknown): void {
  const firstNonMap = keys.findIndex((_, at) => !isMap(document.getIn(keys.slice(0, at), true)));
  if (firstNonMap < 0) {
    document.setIn(keys, document.createNode(value));
    return;
  }
  const place = keys.slice(0, firstNonMap);
  if (valueAt(document.toJS(), place)) throw new SyntaxError(`${place.join(".") || "it"} is not a plain map`);
  const nested = keys.slice(firstNonMap).reduceRight((inner, key) => ({ [key]: inner }), value);
  document.setIn(place, document.createNode(nested));
}
