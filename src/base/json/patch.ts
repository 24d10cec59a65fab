// Changes to a JSON object, as data.
import { isObject, isSameValue, type JsonObject, type JsonPath, valueAt } from "./value.ts";

/** Sets the value at a path, gives its last key another name, or with neither removes it. */
export interface Edit {
  path: JsonPath;
  value?: unknown;
  name?: string;
  /** The value is an item that the list at the path gains if it lacks it, loses, or keeps only in its first place. */
  item?: "add" | "remove" | "once";
  /** With an empty path: the record is laid over this one, whose order of keys is kept. */
  base?: JsonObject;
}

export type Patch = readonly Edit[];

function editedValue(old: unknown, { value, name, item }: Edit): unknown {
  if (!item) return name === undefined ? value : old;
  const items: unknown[] = Array.isArray(old) ? old : [];
  if (item === "once") return items.filter((other, at) => other !== value || at === items.indexOf(value));
  const others = items.filter((other) => !isSameValue(other, value));
  return item === "remove" ? others : others.length < items.length ? items : [...items, value];
}

function edited(parent: unknown, [key = "", ...rest]: JsonPath, edit: Edit): unknown {
  const inner = valueAt(parent, [key]);
  if (inner === undefined && edit.value === undefined) return parent;
  const value = rest.length > 0 ? edited(inner, rest, edit) : editedValue(inner, edit);
  if (Array.isArray(parent)) return parent.toSpliced(Number(key), 1, ...(value === undefined ? [] : [value]));
  const name = rest.length > 0 ? key : (edit.name ?? key);
  const entries = Object.entries(isObject(parent) ? parent : {});
  const at = entries.findIndex(([other]) => other === key);
  if (value === undefined) entries.splice(at, 1);
  else entries[at < 0 ? entries.length : at] = [name, value];
  // fromEntries takes a key such as __proto__ as plain data.
  return Object.fromEntries(entries);
}

/** A changed copy, whose keys keep their order. */
export function patched(record: JsonObject, patch: Patch): JsonObject {
  let result = record;
  for (const edit of patch)
    result = edit.base ? { ...edit.base, ...result } : (edited(result, edit.path, edit) as JsonObject);
  return result;
}

/** Sets each of the fields, under `parent` if given. */
export function settingAll(fields: JsonObject, parent: JsonPath = []): Patch {
  return Object.entries(fields).map(([field, value]) => ({ path: [...parent, field], value }));
}
