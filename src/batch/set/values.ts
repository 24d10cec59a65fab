// Turns the assignments of a `set` into a patch. Each value's text gets the type that the schema gives its field.

import { roundedNumberIn } from "../../base/json/numbers.ts";
import { readPayload } from "../../base/json/payload.ts";
import {
  type Edit,
  isObject,
  isSameValue,
  type JsonObject,
  type JsonPath,
  type Patch,
  patched,
  valueAt,
} from "../../base/json/value.ts";
import { Failure } from "../../base/output.ts";
import { quote } from "../../base/text/message.ts";
import type { Entity } from "../../forge/entities.ts";
import { LINKS } from "../../forge/links.ts";
import { fieldName } from "../../schema/explain.ts";
import { fieldSchema } from "../../schema/field-schema.ts";
import type { Schema } from "../../schema/validator.ts";
import { type Assignment, type SetRequest, splitList } from "./words.ts";

/** A decimal number with at most 15 digits before its point, since JavaScript may round a longer whole number. */
const PLAIN_NUMBER = /^-?\d{1,15}(\.\d+)?$/;

function parsedJson(text: string, field: string): unknown {
  const json = `{"value":${text}}`;
  const { record, problem } = readPayload(json);
  if (problem) throw new Failure(`the value of ${field} starts as JSON does, but is not valid JSON: ${quote(text)}.`);
  const rounded = roundedNumberIn(json);
  if (rounded !== undefined)
    throw new Failure(`the number ${quote(rounded)} in ${field} would be rounded. Put it in double quotes, as text.`);
  return record?.value;
}

/** The JSON types that a field may have. If its schema names none, as with a $ref, the stored value's type is used. */
function typesOf(schema: unknown, stored: unknown): unknown[] {
  const declared = valueAt(schema, ["type"]);
  if (declared !== undefined) return Array.isArray(declared) ? declared : [declared];
  if (stored === undefined || stored === null) return [];
  return [Array.isArray(stored) ? "array" : typeof stored];
}

/** Converts text to the field's type. Text that does not fit stays text, and the rule `schema` then reports it. */
function typedValue(text: string, schema: unknown, stored: unknown, field: string): unknown {
  const types = typesOf(schema, stored);
  if (text === "null" && types.includes("null")) return null;
  if (types.includes("string")) return text;
  if (/^\s*[[{]/.test(text)) return parsedJson(text, field);
  if (types.includes("array"))
    return splitList(text)
      .filter(Boolean)
      .map((item) => typedValue(item, valueAt(schema, ["items"]), undefined, field));
  if (types.includes("boolean") && /^(true|false)$/.test(text)) return text === "true";
  const isNumberField = types.includes("integer") || types.includes("number");
  return isNumberField && PLAIN_NUMBER.test(text) ? Number(text) : text;
}

/** The field's value after the assignment, or undefined if the field is to be absent. */
function assignedValue(
  { path, operator, text }: Assignment,
  entity: Entity,
  schema: unknown,
  stored: unknown,
): unknown {
  const field = fieldName(path);
  if (operator === "unset") return undefined;
  if (operator === "=") return typedValue(text, schema, stored, field);
  const list = stored ?? [];
  const types = typesOf(schema, stored);
  if (!Array.isArray(list) || (types.length > 0 && !types.includes("array")))
    throw new Failure(`${operator} is for a list, and ${field} is not one. Use ${field}=…`);
  if (text === "") throw new Failure(`${field}${operator} lacks its item.`);
  // In a list of ids, `dependencies+=T1,T2` gives two items. In any other list, the comma is part of one item's text.
  const isListOfIds = LINKS.some((link) => link.from === entity && link.field === field);
  const texts = isListOfIds && !list.includes(text) ? splitList(text).filter(Boolean) : [text];
  const items = [...new Set(texts)].map((item) => typedValue(item, valueAt(schema, ["items"]), undefined, field));
  const isAmong = (item: unknown, others: unknown[]): boolean => others.some((other) => isSameValue(item, other));
  if (operator === "+=") return [...list, ...items.filter((item) => !isAmong(item, list))];
  return stored && list.filter((item) => !isAmong(item, items));
}

/**
 * Whether each key of a path such as `summaries.plan.verdict` leads into an object, or to an existing item of a list.
 */
function canBeSet(record: JsonObject, path: JsonPath): boolean {
  return path.slice(1).every((key, depth) => {
    const parent = valueAt(record, path.slice(0, depth + 1)) ?? {};
    return isObject(parent) || (Array.isArray(parent) && Object.keys(parent).includes(key));
  });
}

export function patchFor(record: JsonObject, { entity, assignments }: SetRequest, schema: Schema | undefined): Patch {
  const patch: Edit[] = [];
  for (const assignment of assignments) {
    const { path } = assignment;
    const current = patched(record, patch);
    if (!canBeSet(current, path))
      throw new Failure(`${fieldName(path)} cannot be set, as it is neither inside an object nor an item of a list.`);
    patch.push({ path, value: assignedValue(assignment, entity, fieldSchema(schema, path), valueAt(current, path)) });
  }
  return patch;
}
