// Adds and removes one node in the text of a JSON file that may have comments, and leaves all other text as it is.
// jsonc-parser has edits of its own, but they reflow the neighbouring lines and drop comments beside a removed item.

import { createScanner, type Node } from "jsonc-parser";

/** The rest of a line that holds nothing more than a comma. */
const EMPTY_REST_OF_LINE = /^[ \t]*,?[ \t]*\r?\n/;

export function endOf({ offset, length }: Node): number {
  return offset + length;
}

function cutOut(text: string, start: number, end: number): string {
  return text.slice(0, start) + text.slice(end);
}

/** The text of a container, less the text of one node inside it. */
export function textAround(text: string, container: Node, inner: Node): string {
  return text.slice(container.offset, inner.offset) + text.slice(endOf(inner), endOf(container));
}

/** The offset of the comma that follows a node, if one does. */
function commaAfter(text: string, node: Node | undefined): number | undefined {
  if (!node) return undefined;
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

/**
 * Removes the white space before a position. It stays if it ends a line comment and more text follows on the position's
 * line, because that text would become part of the comment.
 */
function withoutSpaceBefore(text: string, position: number): string {
  const start = text.slice(0, position).trimEnd().length;
  const endsComment = text.slice(text.lastIndexOf("\n", start - 1) + 1, start).includes("//");
  if (endsComment && !EMPTY_REST_OF_LINE.test(text.slice(position))) return text;
  return cutOut(text, start, position);
}

/** Removes an item or a property with one comma: its own, or else that of the sibling before it. */
export function withoutNode(text: string, node: Node): string {
  const cutNode = (from: string): string => withoutSpaceBefore(cutOut(from, node.offset, endOf(node)), node.offset);
  // The later piece of text is always cut first, so that the offset of the earlier one stays right.
  const ownComma = commaAfter(text, node);
  if (ownComma !== undefined) return cutNode(cutOut(text, ownComma, ownComma + 1));
  const siblings = node.parent?.children ?? [];
  const earlierComma = commaAfter(text, siblings[siblings.indexOf(node) - 1]);
  return earlierComma === undefined ? cutNode(text) : cutOut(cutNode(text), earlierComma, earlierComma + 1);
}

/** Appends a property to an object, or without a `key` an item to an array, in the file's own layout. */
export function withChild(text: string, parent: Node, key: string | undefined, value: unknown): string {
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const indentUnit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const parentIndent = /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", parent.offset) + 1))?.[0] ?? "";
  const label = key === undefined ? "" : `"${key}": `;
  const json = `\n${label}${JSON.stringify(value, null, indentUnit)}`;
  const child = json.replaceAll("\n", newline + parentIndent + indentUnit);

  const last = parent.children?.at(-1);
  const closingBracket = endOf(parent) - 1;
  const at = text.slice(0, closingBracket).trimEnd().length;
  const hasTrailingComma = commaAfter(text, last) !== undefined;
  // In `{}` or `[]`, the closing bracket needs a line of its own.
  const closing = !last && at === closingBracket ? newline + parentIndent : "";
  const added = text.slice(0, at) + child + (hasTrailingComma ? "," : "") + closing + text.slice(at);
  if (!last || hasTrailingComma) return added;
  return `${added.slice(0, endOf(last))},${added.slice(endOf(last))}`;
}
