// Turns an assignment's text into a value of the type that the schema gives its field.

import { Failure } from "../../base/failure.ts";
import { roundedNumberIn } from "../../base/json/numbers.ts";
import { type Edit, type Patch, patched } from "../../base/json/patch.ts";
import { readPayload } from "../../base/json/payload.ts";
import { isObject, isSameValue, type JsonObject, valueAt } from "../../base/json/value.ts";
import { quote } from "../../base/text/escape.ts";
import type { Entity } from "../../forge/entities.ts";
import { LINKS } from "../../forge/links.ts";
import { fieldName } from "../../schema/explain.ts";
import { fieldSchema } from "../../schema/field-schema.ts";
import type { Schema } from "../../schema/validator.ts";
import { type Assignment, type SetRequest, splitList } from "./words.ts";

function parsedJson(text: string, field: string): unknown {
  const json = `{"value":${text}}`;
  const { record, problem } = readPayload(json);
  if (problem) throw new Failure(`the value of ${field} starts as JSON does, but is not valid JSON: ${quote(text)}.`);
  const rounded = roundedNumberIn(json);
  if (rounded !== undefined)
    throw new Failure(`the number ${quote(rounded)} in ${field} would be rounded. Put it in double quotes, as text.`);
  return record?.value;
}

/** Where the schema is silent, as behind a reference, the stored value gives the type. */
function typesOf(schema: unknown, stored: unknown): unknown[] {
  const declared = valueAt(schema, ["type"]);
  if (declared !== undefined) return [declared].flat();
  return stored === undefined || stored === null ? [] : [Array.isArray(stored) ? "array" : typeof stored];
}

/** Text that does not fit the type stays text, for the schema rule to report. */
function typed(text: string, schema: unknown, stored: unknown, field: string): unknown {
  const types = typesOf(schema, stored);
  if (text === "null" && types.includes("null")) return null;
  if (types.includes("string")) return text;
  if (/^\s*[[{]/.test(text)) return parsedJson(text, field);
  if (types.includes("array"))
    return splitList(text)
      .filter(Boolean)
      .map((item) => typed(item, valueAt(schema, ["items"]), undefined, field));
  if (types.includes("boolean") && /^(true|false)$/.test(text)) return text === "true";
  return (types.includes("integer") || types.includes("number")) && /^-?\d{1,15}(\.\d+)?$/.test(text)
    ? Number(text)
    : text;
}

/** Undefined removes the field. */
function assignedValue(
  { path, operator, text }: Assignment,
  entity: Entity,
  schema: unknown,
  stored: unknown,
): unknown {
  const field = fieldName(path);
  if (operator === "unset") return undefined;
  if (operator === "=") return typed(text, schema, stored, field);
  const list = stored ?? [];
  const types = typesOf(schema, stored);
  if (!Array.isArray(list) || (types.length > 0 && !types.includes("array")))
    throw new Failure(`${operator} is for a list, and ${field} is not one. Use ${field}=…`);
  if (text === "") throw new Failure(`${field}${operator} lacks its item.`);
  // An id holds no comma, and free text may.
  const texts =
    LINKS.some((link) => link.from === entity && link.field === field) && !list.includes(text)
      ? splitList(text).filter(Boolean)
      : [text];
  const items = [...new Set(texts)].map((item) => typed(item, valueAt(schema, ["items"]), undefined, field));
  const isAmong = (item: unknown, others: unknown[]): boolean => others.some((other) => isSameValue(item, other));
  if (operator === "+=") return [...list, ...items.filter((item) => !isAmong(item, list))];
  return stored && list.filter((item) => !isAmong(item, items));
}

export function patchFor(record: JsonObject, { entity, assignments }: SetRequest, schema: Schema | undefined): Patch {
  const patch: Edit[] = [];
  for (const assignment of assignments) {
    const { path } = assignment;
    const current = patched(record, patch);
    const parents = path.slice(1).map((_, depth) => valueAt(current, path.slice(0, depth + 1)) ?? {});
    if (
      !parents.every(
        (parent, depth) =>
          isObject(parent) || (Array.isArray(parent) && Object.keys(parent).includes(path[depth + 1] ?? "")),
      )
    )
      throw new Failure(`${fieldName(path)} cannot be set, as it is neither inside an object nor an item of a list.`);
    patch.push({ path, value: assignedValue(assignment, entity, fieldSchema(schema, path), valueAt(current, path)) });
  }
  return patch;
}
