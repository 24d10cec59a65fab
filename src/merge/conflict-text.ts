// Writes two versions of a record as one text, with git's conflict markers round the fields that differ. Whichever
// side the user keeps of each conflict, the result is valid JSON.

import { isObject, isSameValue, type JsonObject, valueAt } from "../base/json/value.ts";
import { withoutByteOrderMark } from "../base/paths.ts";
import type { BranchMerge } from "./record-merge.ts";

const INDENT = "  ";

/** The lines of one field. A side that lacks the field has none. */
function entryLines(key: string, value: unknown, indent: string, comma: string): string[] {
  if (value === undefined) return [];
  return `${JSON.stringify(key)}: ${JSON.stringify(value, null, 2)}${comma}`.split("\n").map((line) => indent + line);
}

function marked(ours: readonly string[], theirs: readonly string[], markerSize: number): string[] {
  return [
    `${"<".repeat(markerSize)} ours`,
    ...ours,
    "=".repeat(markerSize),
    ...theirs,
    `${">".repeat(markerSize)} theirs`,
  ];
}

/**
 * The lines between an object's braces. JSON allows no comma after the last field, so a field that both sides have is
 * put last, where it stays whichever sides are kept. The result is undefined if the sides share no field.
 */
function fieldLines(ours: JsonObject, theirs: JsonObject, indent: string, markerSize: number): string[] | undefined {
  const keys = [...new Set([...Object.keys(ours), ...Object.keys(theirs)])];
  const last = keys.findLast((key) => Object.hasOwn(ours, key) && Object.hasOwn(theirs, key));
  if (last === undefined) return undefined;
  return [...keys.filter((key) => key !== last), last].flatMap((key) => {
    const our = valueAt(ours, [key]);
    const their = valueAt(theirs, [key]);
    const comma = key === last ? "" : ",";
    if (isSameValue(our, their)) return entryLines(key, our, indent, comma);
    // An object at the top level, such as `summaries`, is opened so that the markers go round its differing keys only.
    const canOpen = indent === INDENT && isObject(our) && isObject(their);
    const inner = canOpen ? fieldLines(our, their, indent + INDENT, markerSize) : undefined;
    if (inner) return [`${indent}${JSON.stringify(key)}: {`, ...inner, `${indent}}${comma}`];
    return marked(entryLines(key, our, indent, comma), entryLines(key, their, indent, comma), markerSize);
  });
}

/** One conflict that holds each side's text whole. */
export function wholeFilesText(ours: string, theirs: string, markerSize: number): string {
  const whole = (text: string): string[] => [withoutByteOrderMark(text).trim()];
  return `${marked(whole(ours), whole(theirs), markerSize).join("\n")}\n`;
}

/** The record with markers round only the fields that differ. */
export function conflictText({ ours, theirs }: BranchMerge, markerSize: number): string {
  const fields = fieldLines(ours, theirs, INDENT, markerSize);
  if (!fields) return wholeFilesText(JSON.stringify(ours, null, 2), JSON.stringify(theirs, null, 2), markerSize);
  return `${["{", ...fields, "}"].join("\n")}\n`;
}
