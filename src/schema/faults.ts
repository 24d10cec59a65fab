// Where a record breaks its schema, once Forge's own habits are allowed for.
import type { ErrorObject } from "ajv";
import { NULLABLE_FIELDS, withoutNulls } from "../forge/allowances.ts";
import { type JsonObject, type JsonPath, keepEntries } from "../json/value.ts";
import type { Schema } from "./validator.ts";

export interface Fault {
  /** Leads to the field at fault, also where that field is missing or not allowed. */
  path: JsonPath;
  error: ErrorObject;
}

/** A payload can hold half a million, and no message shows more than a few. */
const MOST_ERRORS = 10_000;

function toFault(error: ErrorObject): Fault {
  const keys = error.instancePath.split("/").slice(1);
  const path = keys.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  const { missingProperty, additionalProperty, unevaluatedProperty } = error.params;
  const field = missingProperty ?? additionalProperty ?? unevaluatedProperty;
  return { path: field === undefined ? path : [...path, field], error };
}

/** An `if` only repeats the errors of its branch, and an alternative that was not taken is no fault. */
function standsAlone({ keyword, schemaPath }: ErrorObject): boolean {
  return keyword !== "if" && !/\/(anyOf|oneOf)\/\d+\//.test(schemaPath);
}

/** One fault a field, since a value of the wrong type also misses its enum. */
function firstForEachField(faults: readonly Fault[]): Fault[] {
  const byField = new Map<string, Fault>();
  for (const fault of faults) {
    const field = fault.path.join("\0");
    if (!byField.has(field)) byField.set(field, fault);
  }
  return [...byField.values()];
}

export function plainFaults(schema: Schema, value: unknown): Fault[] {
  return firstForEachField(schema.validate(value).slice(0, MOST_ERRORS).filter(standsAlone).map(toFault));
}

function isMissingAtTop({ error, path }: Fault): boolean {
  return error.keyword === "required" && path.length === 1;
}

export function recordFaults(schema: Schema, record: JsonObject): Fault[] {
  const read = withoutNulls(record, schema.json);
  // To Forge, an empty string in a required field is a missing one.
  const filled = keepEntries(read, (_, value) => value !== "");
  const empty = Object.values(read).includes("") ? plainFaults(schema, filled).filter(isMissingAtTop) : [];
  return firstForEachField([...empty, ...plainFaults(schema, read)]).filter((fault) => {
    const field = fault.path[0] ?? "";
    return !(isMissingAtTop(fault) && record[field] === null && NULLABLE_FIELDS.includes(field));
  });
}

/** Whether the real tool's shallow check refuses this fault too. */
export function realToolRefuses({ error, path }: Fault): boolean {
  const checked =
    /^#\/(required|additionalProperties|properties\/[^/]+\/(type|enum|minimum|m..Length|pattern|maxItems))$/;
  return path.length === 1 && checked.test(error.schemaPath);
}
