// Spells a call on a stored record as the `set` that does the same, which is shorter and cannot lose a field.

import { fieldChanges } from "../base/json/diff.ts";
import { readCall } from "../check/call/read-call.ts";
import type { Change } from "../check/change.ts";
import { ID_FIELDS, isTracked } from "../forge/entities.ts";

/** The words after `store-guard`. Undefined where the call is not one that `set` can make. */
export function asSetWords(argv: readonly string[], { kind, id, before }: Change): string[] | undefined {
  const call = readCall(argv);
  const after = call?.name === "update-status" ? { ...before.record, status: call.args.value } : call?.payload?.record;
  if (!isTracked(kind) || !before.record || !after || !/^\w[^=]*$/.test(String(id?.value))) return undefined;
  const fields = [...new Set(fieldChanges(before.record, after).map(({ path }) => path[0] ?? ""))];
  if (fields.length === 0 || fields.some((field) => !/^\w+$/.test(field) || field === ID_FIELDS[kind]))
    return undefined;
  const assignments = fields.flatMap((field) => {
    const value = after[field];
    if (value === undefined || value === null) return ["--unset", field];
    return `${field}=${typeof value === "string" ? value : JSON.stringify(value)}`;
  });
  return ["set", kind, String(id?.value), ...assignments];
}
