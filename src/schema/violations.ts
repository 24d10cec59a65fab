// Where a record breaks its schema, once Forge's own habits are allowed for.

import type { ErrorObject } from "ajv";
import { type JsonObject, type JsonPath, keepEntries } from "../base/json/value.ts";
import { NULLABLE_FIELDS, withoutNulls } from "../forge/allowances.ts";
import type { Schema } from "./validator.ts";

export interface Violation {
  /** Leads to the field at fault, also where that field is missing or not allowed. */
  path: JsonPath;
  error: ErrorObject;
}

/** A payload can hold half a million, and no message shows more than a few. */
const MOST_ERRORS = 10_000;

function toViolation(error: ErrorObject): Violation {
  const keys = error.instancePath.split("/").slice(1);
  const path = keys.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  const { missingProperty, additionalProperty, unevaluatedProperty } = error.params;
  const field = missingProperty ?? additionalProperty ?? unevaluatedProperty;
  return { path: field === undefined ? path : [...path, field], error };
}

/** An `if` only repeats the errors of its branch, and an alternative that was not taken is no violation. */
function standsAlone({ keyword, schemaPath }: ErrorObject): boolean {
  return keyword !== "if" && !/\/(anyOf|oneOf)\/\d+\//.test(schemaPath);
}

/** One violation a field, since a value of the wrong type also misses its enum. */
function firstForEachField(violations: readonly Violation[]): Violation[] {
  const byField = new Map<string, Violation>();
  for (const violation of violations) {
    const field = violation.path.join("\0");
    if (!byField.has(field)) byField.set(field, violation);
  }
  return [...byField.values()];
}

export function plainViolations(schema: Schema, value: unknown): Violation[] {
  return firstForEachField(schema.validate(value).slice(0, MOST_ERRORS).filter(standsAlone).map(toViolation));
}

function isMissingAtTop({ error, path }: Violation): boolean {
  return error.keyword === "required" && path.length === 1;
}

export function recordViolations(schema: Schema, record: JsonObject): Violation[] {
  const read = withoutNulls(record, schema.json);
  // To Forge, an empty string in a required field is a missing one.
  const filled = keepEntries(read, (_, value) => value !== "");
  const empty = Object.values(read).includes("") ? plainViolations(schema, filled).filter(isMissingAtTop) : [];
  return firstForEachField([...empty, ...plainViolations(schema, read)]).filter((violation) => {
    const field = violation.path[0] ?? "";
    return !(isMissingAtTop(violation) && record[field] === null && NULLABLE_FIELDS.includes(field));
  });
}

/** Whether the real tool's shallow check refuses this violation too. */
export function realToolRefuses({ error, path }: Violation): boolean {
  const checked =
    /^#\/(required|additionalProperties|properties\/[^/]+\/(type|enum|minimum|m..Length|pattern|maxItems))$/;
  return path.length === 1 && checked.test(error.schemaPath);
}
