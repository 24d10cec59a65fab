// Reads and compares parsed JSON of unknown shape. A value of the wrong type is treated as absent, and nothing throws.

import util from "node:util";

export type JsonObject = Record<string, unknown>;

/** The keys that lead from a record to one of its values. */
export type JsonPath = readonly string[];

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isObjectOrAbsent(value: unknown): boolean {
  return value === undefined || isObject(value);
}

/** Deep equality of JSON values. Only objects are given to node:util, which takes 0.4 ms to load. */
export function isSameValue(one: unknown, other: unknown): boolean {
  return typeof one === "object" && typeof other === "object" ? util.isDeepStrictEqual(one, other) : one === other;
}

/** Parses a text. Returns undefined unless it is JSON. */
export function valueFrom(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Parses a text. Returns undefined unless it is one JSON object. */
export function objectFrom(text: string | undefined): JsonObject | undefined {
  const value = valueFrom(text);
  return isObject(value) ? value : undefined;
}

/** Returns the value at a path. Inherited keys are not followed, so a key such as `constructor` finds nothing. */
export function valueAt(root: unknown, path: JsonPath): unknown {
  let value = root;
  for (const key of path) {
    if (typeof value !== "object" || value === null || !Object.hasOwn(value, key)) return undefined;
    value = (value as JsonObject)[key];
  }
  return value;
}

/** Returns an empty object if there is no object at the path. */
export function objectAt(root: unknown, path: JsonPath): JsonObject {
  const value = valueAt(root, path);
  return isObject(value) ? value : {};
}

export function stringAt(root: unknown, path: JsonPath): string | undefined {
  const value = valueAt(root, path);
  return typeof value === "string" ? value : undefined;
}

/** Returns the strings in the list at the path, and skips its other items. */
export function stringsAt(root: unknown, path: JsonPath): string[] {
  const value = valueAt(root, path);
  return Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];
}

export function isListOfText(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((item) => typeof item === "string");
}

export function keepEntries(object: JsonObject, keep: (key: string, value: unknown) => boolean): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([key, value]) => keep(key, value)));
}

export function startsWith(path: JsonPath, prefix: JsonPath): boolean {
  return prefix.every((key, index) => path[index] === key);
}
