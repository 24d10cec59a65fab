// Splits a file of the store into the smallest things that can be lost, and puts it together again.
//
// A part is the record's existence, one field, one key of an object field, one id of a list of ids, or one line of a
// progress log. The record {"status": "draft", "summaries": {"plan": {...}}, "dependencies": ["T2"]} has these parts:
//
//   exists                       true
//   field      status            "draft"
//   container  summaries         {}
//   key        summaries  plan   {...}
//   container  dependencies      []
//   id         dependencies  T2  true
//   order      dependencies      ["T2"]
//
// So a lost plan summary can come back without touching a review summary that was written since.

import path from "node:path";
import { isObject, isSameValue, type JsonObject } from "../base/json.ts";
import { PROGRESS_LOG, recordText } from "../forge/entities.ts";
import { isIdList } from "./merge.ts";
import { soundRecord } from "./source.ts";

export type Part =
  | { kind: "exists" }
  /** The whole content of a file that is not a log and cannot be read as a record, such as broken JSON. */
  | { kind: "bytes" }
  | { kind: "field"; field: string }
  /** Says that a field is an object or a list of ids, even an empty one. Its value is the empty object or list. */
  | { kind: "container"; field: string }
  | { kind: "key"; field: string; name: string }
  | { kind: "id"; field: string; name: string }
  /** The order of a list of ids. Its value is the whole list. */
  | { kind: "order"; field: string }
  /**
   * One line of a log. `repeat` counts the earlier lines with the same text, so that equal lines are different parts.
   */
  | { kind: "line"; text: string; repeat: number };

/** Maps each part's key, which is the Part as JSON, to its value, in the file's order. A missing file has no parts. */
export type Parts = Map<string, unknown>;

function keyOf(part: Part): string {
  return JSON.stringify(part);
}

export function partOf(key: string): Part {
  return JSON.parse(key);
}

export const EXISTS = keyOf({ kind: "exists" });
export const BYTES = keyOf({ kind: "bytes" });
export const STATUS = keyOf({ kind: "field", field: "status" });
export const TITLE = keyOf({ kind: "field", field: "title" });

export function isLog(file: string): boolean {
  return path.basename(file) === PROGRESS_LOG;
}

/** Adds the lines of `text` to the end of a log's parts, and returns their keys. */
export function addLines(parts: Parts, text: Buffer): string[] {
  // latin1 maps each byte to one character, so text in any encoding is written back unchanged.
  const lines = text.toString("latin1").split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  return lines.map((line) => {
    let repeat = 0;
    while (parts.has(keyOf({ kind: "line", text: line, repeat }))) repeat += 1;
    const key = keyOf({ kind: "line", text: line, repeat });
    parts.set(key, true);
    return key;
  });
}

function isListOfDistinctIds(field: string, value: unknown): value is string[] {
  if (!Array.isArray(value) || !isIdList([field], value)) return false;
  return value.every((id) => typeof id === "string") && new Set(value).size === value.length;
}

function addField(parts: Parts, field: string, value: unknown): void {
  if (isObject(value)) {
    parts.set(keyOf({ kind: "container", field }), {});
    for (const [name, inner] of Object.entries(value)) parts.set(keyOf({ kind: "key", field, name }), inner);
  } else if (isListOfDistinctIds(field, value)) {
    parts.set(keyOf({ kind: "container", field }), []);
    for (const name of value) parts.set(keyOf({ kind: "id", field, name }), true);
    parts.set(orderKey(field), value);
  } else parts.set(keyOf({ kind: "field", field }), value);
}

export function partsOf(file: string, content: Buffer | undefined): Parts {
  const parts: Parts = new Map();
  if (!content) return parts;
  if (isLog(file)) {
    addLines(parts, content);
    return parts;
  }
  parts.set(EXISTS, true);
  const record = soundRecord(content);
  if (!record) return parts.set(BYTES, content.toString("latin1"));
  for (const [field, value] of Object.entries(record)) addField(parts, field, value);
  return parts;
}

function hasSameIds(one: unknown, other: unknown): boolean {
  return Array.isArray(one) && Array.isArray(other) && isSameValue(one.toSorted(), other.toSorted());
}

export function holds(parts: Parts | undefined, key: string, value: unknown): boolean {
  return parts !== undefined && isSameValue(parts.get(key), value);
}

export function differingKeys(one: Parts, other: Parts): string[] {
  return [...new Set([...one.keys(), ...other.keys()])].filter((key) => !holds(one, key, other.get(key)));
}

/**
 * Like differingKeys, but a list's order counts as changed only if both sides have the same ids, so that adding an id
 * is one change and not two.
 */
export function changedKeys(one: Parts, other: Parts): string[] {
  return differingKeys(one, other).filter(
    (key) => partOf(key).kind !== "order" || hasSameIds(one.get(key), other.get(key)),
  );
}

/** Forge starts each line of a progress log with its time, in a form that sorts as text. */
function timeOfLine(key: string): string | undefined {
  const part = partOf(key);
  return part.kind === "line" ? /^\d{4}-[\d:.TZ-]+/.exec(part.text)?.[0] : undefined;
}

/**
 * Where a line goes when no line that followed it is left: at the end of the log, but before any last lines that are
 * newer.
 */
function indexAtEnd(lines: readonly string[], key: string): number {
  const time = timeOfLine(key);
  if (time === undefined) return lines.length;
  return lines.findLastIndex((other) => (timeOfLine(other) ?? "") <= time) + 1;
}

/**
 * Returns `log` with the lines that `keys` names made as in `source`: added if `source` has them, and removed if not.
 * An added line goes before the line that followed it in `source`. So with `log` A C and `source` A B C, B goes between
 * A and C.
 */
export function withLinesOf(log: Parts, source: Parts, keys: ReadonlySet<string>): Parts {
  const lines = [...log.keys()].filter((key) => source.has(key) || !keys.has(key));
  let waiting: string[] = [];
  for (const key of source.keys()) {
    if (!log.has(key)) {
      if (keys.has(key)) waiting.push(key);
    } else if (waiting.length > 0) {
      lines.splice(lines.indexOf(key), 0, ...waiting);
      waiting = [];
    }
  }
  let earliestIndex = 0;
  for (const key of waiting) {
    const index = Math.max(earliestIndex, indexAtEnd(lines, key));
    lines.splice(index, 0, key);
    earliestIndex = index + 1;
  }
  return new Map(lines.map((key) => [key, true]));
}

/**
 * Returns `parts` with those that `keys` names made as in `source`: set if `source` has them, and removed if not.
 * An added part goes after the part that came before it in `source`, so that a field returns to its place in the file.
 */
export function withPartsOf(parts: Parts, source: Parts, keys: ReadonlySet<string>): Parts {
  const addedAtStart: string[] = [];
  const addedAfter = new Map<string, string[]>();
  let added = addedAtStart;
  for (const key of source.keys()) {
    if (parts.has(key)) {
      added = [];
      addedAfter.set(key, added);
    } else if (keys.has(key)) added.push(key);
  }
  const result: Parts = new Map(addedAtStart.map((key) => [key, source.get(key)]));
  for (const key of parts.keys()) {
    const from = keys.has(key) ? source : parts;
    if (from.has(key)) result.set(key, from.get(key));
    for (const addedKey of addedAfter.get(key) ?? []) result.set(addedKey, source.get(addedKey));
  }
  return result;
}

/**
 * Sorts the ids that `order` has, and leaves each other id in its place.
 * With the order A B, the ids B X A become A X B.
 */
function inOrder(ids: readonly unknown[], order: readonly unknown[]): unknown[] {
  const known = order.filter((id) => ids.includes(id));
  return ids.map((id) => (order.includes(id) ? known.shift() : id));
}

export function orderKey(field: string): string {
  return keyOf({ kind: "order", field });
}

function recordOf(parts: Parts): JsonObject {
  const fields = new Map<string, unknown>();
  for (const [key, value] of parts) {
    const part = partOf(key);
    if (!("field" in part)) continue;
    const held = fields.get(part.field);
    if (part.kind === "field") fields.set(part.field, value);
    else if (part.kind === "container") fields.set(part.field, held ?? value);
    else if (part.kind === "key") fields.set(part.field, { ...(isObject(held) ? held : {}), [part.name]: value });
    else if (part.kind === "id") fields.set(part.field, [...(Array.isArray(held) ? held : []), part.name]);
  }
  for (const [field, held] of fields) {
    const order = parts.get(orderKey(field));
    if (Array.isArray(order) && Array.isArray(held)) fields.set(field, inOrder(held, order));
  }
  return Object.fromEntries(fields);
}

/**
 * The content of a file with these parts, or undefined for no file. If one of the `known` contents has the same parts,
 * it is returned byte for byte, so that a record which comes back whole also gets its layout back.
 */
export function contentOf(file: string, parts: Parts, known: readonly (Buffer | undefined)[]): Buffer | undefined {
  const same = known.findIndex((content) => changedKeys(partsOf(file, content), parts).length === 0);
  if (same >= 0) return known[same];
  if (parts.size === 0) return undefined;
  if (isLog(file)) {
    const lines = [...parts.keys()].map(partOf).map((part) => (part.kind === "line" ? `${part.text}\n` : ""));
    return Buffer.from(lines.join(""), "latin1");
  }
  if (parts.has(BYTES)) return Buffer.from(parts.get(BYTES) as string, "latin1");
  return Buffer.from(recordText(recordOf(parts), known));
}

/** Whether the parts are those of a record that exists and is valid JSON. */
export function isSoundRecord(parts: Parts): boolean {
  return parts.has(EXISTS) && !parts.has(BYTES);
}

/** Adds the key of each list's order to the keys of its ids, so that ids from another version bring their order along. */
export function withListOrders(keys: readonly string[]): Set<string> {
  const orders = keys.map(partOf).flatMap((part) => (part.kind === "id" ? [orderKey(part.field)] : []));
  return new Set([...keys, ...orders]);
}
