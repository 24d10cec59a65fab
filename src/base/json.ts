// Reads, compares and patches parsed JSON of unknown shape. A value of the wrong type is treated as absent, and nothing
// throws.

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

/** `before` is undefined for a field that was added, and `after` for one that was removed. */
export interface FieldChange {
  path: JsonPath;
  before: unknown;
  after: unknown;
}

function differences(before: unknown, after: unknown, parent: JsonPath): FieldChange[] {
  const keys = new Set([before, after].flatMap((side) => Object.keys(side ?? {})));
  return [...keys].flatMap((key) => {
    const change = { path: [...parent, key], before: valueAt(before, [key]), after: valueAt(after, [key]) };
    if (isSameValue(change.before, change.after)) return [];
    const isTopLevelObject = parent.length === 0 && isObjectOrAbsent(change.before) && isObjectOrAbsent(change.after);
    const inner = isTopLevelObject ? differences(change.before, change.after, change.path) : [];
    // An empty object that was added or removed has no inner change, so it is listed itself.
    return inner.length > 0 ? inner : [change];
  });
}

/**
 * Each key of a top-level object counts as a field of its own, such as summaries.plan. Anything deeper is compared as a
 * whole, and so is a list.
 */
export function fieldChanges(before: JsonObject | undefined, after: JsonObject | undefined): FieldChange[] {
  return differences(before, after, []);
}

/**
 * One change. With `value` it sets the field at `path`, with `name` it renames that field, and with neither it removes
 * the field.
 */
export interface Edit {
  path: JsonPath;
  value?: unknown;
  name?: string;
  /**
   * Makes this an edit of the list at `path`, with `value` as the item. "add" appends the item unless the list has it,
   * "remove" takes it out, and "once" keeps its first copy and drops the others.
   */
  item?: "add" | "remove" | "once";
  /**
   * Fills in each field of `base` that the record lacks, and puts the keys in the order of `base`. `path` is not used.
   */
  base?: JsonObject;
}

/** Describes changes to a JSON object as data. Rules use patches to say how a record could be put right. */
export type Patch = readonly Edit[];

function editedList(items: unknown[], { value, item }: Edit): unknown[] {
  if (item === "once") return items.filter((other, index) => other !== value || index === items.indexOf(value));
  if (item === "remove") return items.filter((other) => !isSameValue(other, value));
  return items.some((other) => isSameValue(other, value)) ? items : [...items, value];
}

/** Returns the new value of the edited field, or undefined if the edit removes it. */
function editedValue(old: unknown, edit: Edit): unknown {
  if (edit.item) return editedList(Array.isArray(old) ? old : [], edit);
  return edit.name === undefined ? edit.value : old;
}

/** Returns a copy of `parent` with the edit made at the path inside it. */
function edited(parent: unknown, [key = "", ...rest]: JsonPath, edit: Edit): unknown {
  const old = valueAt(parent, [key]);
  // A field that is not there cannot be removed or renamed.
  if (old === undefined && edit.value === undefined) return parent;
  const isLastKey = rest.length === 0;
  const value = isLastKey ? editedValue(old, edit) : edited(old, rest, edit);
  if (Array.isArray(parent))
    return value === undefined ? parent.toSpliced(Number(key), 1) : parent.toSpliced(Number(key), 1, value);

  const name = isLastKey ? (edit.name ?? key) : key;
  const entries = Object.entries(isObject(parent) ? parent : {});
  const index = entries.findIndex(([other]) => other === key);
  if (value === undefined) entries.splice(index, 1);
  else if (index < 0) entries.push([name, value]);
  else entries[index] = [name, value];
  // Unlike an assignment, fromEntries treats a key such as __proto__ as plain data.
  return Object.fromEntries(entries);
}

/** Returns a copy of the record with the patch applied. Its keys keep their order. */
export function patched(record: JsonObject, patch: Patch): JsonObject {
  let result = record;
  for (const edit of patch)
    result = edit.base ? { ...edit.base, ...result } : (edited(result, edit.path, edit) as JsonObject);
  return result;
}

/** Makes a patch that sets each of the fields. `parent` is the path of the object that gets them. */
export function settingAll(fields: JsonObject, parent: JsonPath = []): Patch {
  return Object.entries(fields).map(([field, value]) => ({ path: [...parent, field], value }));
}
