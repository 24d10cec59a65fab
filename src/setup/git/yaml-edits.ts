// Edits of a YAML file that keep its comments, indentation and line ends.
// Only this module may import the yaml library. It loads lazily, so the other commands do not pay for the library.

import { type Document, isMap, isSeq, parse, parseDocument } from "yaml";
import { isSameValue, valueAt } from "../../base/json/value.ts";

export function parseYaml(text: string): unknown {
  return parse(text, { logLevel: "error" });
}

export function editYaml(text: string, change: (document: Document) => void): string {
  const document: Document = parseDocument(text.replaceAll("\r\n", "\n"));
  if (document.errors[0]) throw new SyntaxError(document.errors[0].message);
  const before = document.toJS();
  change(document);
  if (isSameValue(before, document.toJS())) return text;
  if (isMap(document.contents) && document.contents.items.length === 0)
    return text.match(/^#.*\r?\n/gm)?.join("") ?? "";
  const layout = { indent: /^[^#\s].*:\s*\n( +)\w/m.exec(text)?.[1]?.length ?? 2, indentSeq: !/^- /m.test(text) };
  const result = document.toString({ ...layout, lineWidth: 0, flowCollectionPadding: /[[{] /.test(text) });
  return text.includes("\r\n") ? result.replaceAll("\n", "\r\n") : result;
}

/** As setIn, but a key without a value counts as an empty map. */
export function setAt(document: Document, keys: readonly string[], value: unknown): void {
  const depth = keys.findIndex((_, at) => !isMap(document.getIn(keys.slice(0, at), true)));
  const nested = keys.slice(depth < 0 ? keys.length : depth).reduceRight((inner, key) => ({ [key]: inner }), value);
  const place = depth < 0 ? keys : keys.slice(0, depth);
  if (depth >= 0 && valueAt(document.toJS(), place))
    throw new SyntaxError(`${place.join(".") || "it"} is not a plain map`);
  document.setIn(place, document.createNode(nested));
}

/** Deletes the first matching item from the list under a top-level key, if there is such a list. */
export function deleteFirstItem(document: Document, key: string, matches: (item: unknown) => boolean): void {
  const list = document.get(key);
  if (!isSeq(list)) return;
  const items: unknown[] = list.toJS(document);
  const index = items.findIndex(matches);
  if (index >= 0) list.delete(index);
}
