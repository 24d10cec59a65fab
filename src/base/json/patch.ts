// A patch describes changes to a JSON object as data. Rules use patches to say how a record could be put right.

import { isObject, isSameValue, type JsonObject, type JsonPath, valueAt } from "./value.ts";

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
