// Edits of a YAML file that keep its comments, indentation and line ends.

import { type Document, isMap, parseDocument } from "yaml";
import { isSameValue, valueAt } from "../../base/json/value.ts";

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
