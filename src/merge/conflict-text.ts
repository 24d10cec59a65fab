// Lays out two records as one text, with conflict markers round what differs. Any choice of sides gives valid JSON.

import { isObject, isSameValue, type JsonObject, valueAt } from "../base/json/value.ts";
import { withoutByteOrderMark } from "../base/text/decode.ts";
import type { BranchMerge } from "./record-merge.ts";

function entryLines(key: string, value: unknown, indent: string, comma: string): string[] {
  if (value === undefined) return [];
  return `${JSON.stringify(key)}: ${JSON.stringify(value, null, 2)}${comma}`.split("\n").map((line) => indent + line);
}

function marked(ours: readonly string[], theirs: readonly string[], size: number): string[] {
  return [`${"<".repeat(size)} ours`, ...ours, "=".repeat(size), ...theirs, `${">".repeat(size)} theirs`];
}

/** The last field has no comma, so it must be one that both sides have. Undefined where there is none. */
function fieldLines(ours: JsonObject, theirs: JsonObject, indent: string, size: number): string[] | undefined {
  const keys = [...new Set([...Object.keys(ours), ...Object.keys(theirs)])];
  const last = keys.findLast((key) => Object.hasOwn(ours, key) && Object.hasOwn(theirs, key));
  if (last === undefined) return undefined;
  return [...keys.filter((key) => key !== last), last].flatMap((key) => {
    const [our, their, comma] = [valueAt(ours, [key]), valueAt(theirs, [key]), key === last ? "" : ","];
    if (isSameValue(our, their)) return entryLines(key, our, indent, comma);
    const inner =
      indent === "  " && isObject(our) && isObject(their) ? fieldLines(our, their, "    ", size) : undefined;
    return inner
      ? [`${indent}${JSON.stringify(key)}: {`, ...inner, `${indent}}${comma}`]
      : marked(entryLines(key, our, indent, comma), entryLines(key, their, indent, comma), size);
  });
}

/** Shows each side's text whole. `size` is the length of a marker. */
export function wholeFilesText(ours: string, theirs: string, size: number): string {
  const whole = (text: string): string[] => [withoutByteOrderMark(text).trim()];
  return `${marked(whole(ours), whole(theirs), size).join("\n")}\n`;
}

/** Marks only the fields that differ. `size` is the length of a marker. */
export function conflictText({ ours, theirs }: BranchMerge, size: number): string {
  const fields = fieldLines(ours, theirs, "  ", size);
  if (!fields) return wholeFilesText(JSON.stringify(ours, null, 2), JSON.stringify(theirs, null, 2), size);
  return `${["{", ...fields, "}"].join("\n")}\n`;
}
