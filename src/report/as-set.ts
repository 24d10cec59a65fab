// Writes a change to a stored record as a `store-guard set` command. Such a command is shorter than a store-cli call
// that carries the whole record, and it cannot lose a field.

import path from "node:path";
import { type Edit, fieldChanges, type Patch } from "../base/json.ts";
import { readCall } from "../check/call.ts";
import { type Change, UNKNOWN } from "../check/change.ts";
import { hasStatus, ID_FIELDS, placeOf } from "../forge/entities.ts";

/** `set` takes a word that starts with a hyphen for a flag, and one with an equals sign for an assignment. */
const READS_AS_ID = /^[^-=][^=]*$/;

function valueWord(value: unknown): string {
  if (value === UNKNOWN) return "<value>";
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** Such as `title=Parser`, `taskIds+=T1` or `--unset estimate`. */
function assignmentWords({ path, value, item }: Edit): string[] {
  const field = path.join(".");
  if (value === undefined || value === null) return ["--unset", field];
  const text = valueWord(value);
  if (item === "add") return [`${field}+=${text}`];
  if (item === "remove") return [`${field}-=${text}`];
  // To leave an item in a list once, every copy is removed and one is added.
  if (item === "once") return [`${field}-=${text}`, `${field}+=${text}`];
  return [`${field}=${text}`];
}

/** The entity and the id by which `set` names a file's record. Undefined where `set` cannot name it. */
export function setTarget(file: string): [entity: string, id: string] | undefined {
  const { kind = "", id, sprintId } = placeOf(file) ?? {};
  if (!id) return undefined;
  if (hasStatus(kind)) return READS_AS_ID.test(id) ? [kind, id] : undefined;
  if (!sprintId) return undefined;
  const eventName = `${sprintId}/${path.basename(file, ".json")}`;
  return READS_AS_ID.test(eventName) ? ["event", eventName] : undefined;
}

/** Whether `set` reads the key back as it is. A hyphen at its end would be taken for part of `-=`. */
function isPlainKey(key: string): boolean {
  return /^\w[\w-]*$/.test(key) && !key.endsWith("-");
}

/** The assignments that apply the patch. Undefined where `set` cannot name one of its fields. */
export function patchWords(patch: Patch): string[] | undefined {
  const canNameAll = patch.every(({ path }) => path.length > 0 && path.every(isPlainKey));
  return canNameAll ? patch.flatMap(assignmentWords) : undefined;
}

/** The words after `store-guard` that do what the store-cli call `argv` does. Undefined where `set` cannot do it. */
export function asSetWords(argv: readonly string[], { kind, id, before }: Change): string[] | undefined {
  const call = readCall(argv);
  const after = call?.name === "update-status" ? { ...before.record, status: call.args.value } : call?.payload?.record;
  const idWord = String(id?.value);
  const isPlainId = /^\w[^=]*$/.test(idWord);
  if (!hasStatus(kind) || !before.record || !after || !isPlainId) return undefined;

  const fields = [...new Set(fieldChanges(before.record, after).map(({ path }) => path[0] ?? ""))];
  const canSet = (field: string): boolean => /^\w+$/.test(field) && field !== ID_FIELDS[kind];
  if (fields.length === 0 || !fields.every(canSet)) return undefined;
  const assignments = fields.flatMap((field) => assignmentWords({ path: [field], value: after[field] }));
  return ["set", kind, idWord, ...assignments, ...(call?.isForced ? ["--force"] : [])];
}
