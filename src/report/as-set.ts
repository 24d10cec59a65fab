// Spells a call on a stored record as the `set` that does the same, which is shorter and cannot lose a field.

import path from "node:path";
import { fieldChanges } from "../base/json/diff.ts";
import type { Edit, Patch } from "../base/json/patch.ts";
import { readCall } from "../check/call/read-call.ts";
import { type Change, UNKNOWN } from "../check/change.ts";
import { ID_FIELDS, isTracked, placeOf } from "../forge/entities.ts";

function assignmentWords({ path, value, item }: Edit): string[] {
  const field = path.join(".");
  if (value === undefined || value === null) return ["--unset", field];
  const text = value === UNKNOWN ? "<value>" : typeof value === "string" ? value : JSON.stringify(value);
  if (item === "once") return [`${field}-=${text}`, `${field}+=${text}`];
  return [`${field}${item === "add" ? "+=" : item === "remove" ? "-=" : "="}${text}`];
}

/** The entity and the id by which `set` knows a file. Undefined where it cannot. */
export function setTarget(file: string): [entity: string, id: string] | undefined {
  const { kind = "", id, sprintId } = placeOf(file) ?? {};
  const name = isTracked(kind) ? id : sprintId && id && `${sprintId}/${path.basename(file, ".json")}`;
  return name && /^[^-=][^=]*$/.test(name) ? [isTracked(kind) ? kind : "event", name] : undefined;
}

/** Undefined where `set` cannot name one of the fields. */
export function patchWords(patch: Patch): string[] | undefined {
  const isNameable = ({ path }: Edit): boolean =>
    path.length > 0 && path.every((key) => /^\w[\w-]*$/.test(key) && !key.endsWith("-"));
  return patch.every(isNameable) ? patch.flatMap(assignmentWords) : undefined;
}

/** The words after `store-guard`. Undefined where the call is not one that `set` can make. */
export function asSetWords(argv: readonly string[], { kind, id, before }: Change): string[] | undefined {
  const call = readCall(argv);
  const after = call?.name === "update-status" ? { ...before.record, status: call.args.value } : call?.payload?.record;
  if (!isTracked(kind) || !before.record || !after || !/^\w[^=]*$/.test(String(id?.value))) return undefined;
  const fields = [...new Set(fieldChanges(before.record, after).map(({ path }) => path[0] ?? ""))];
  if (fields.length === 0 || fields.some((field) => !/^\w+$/.test(field) || field === ID_FIELDS[kind]))
    return undefined;
  return [
    "set",
    kind,
    String(id?.value),
    ...fields.flatMap((field) => assignmentWords({ path: [field], value: after[field] })),
  ];
}
