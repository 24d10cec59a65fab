// Finds where a record breaks its schema. It turns ajv's errors into one violation for each field,
// and leaves out what Forge itself allows.

import type { ErrorObject } from "ajv";
import { type JsonObject, type JsonPath, keepEntries } from "../base/json/value.ts";
import { NULLABLE_FIELDS, withoutNulls } from "../forge/allowances.ts";
import type { Schema } from "./validator.ts";

export interface Violation {
  /** Leads to the field at fault, also where that field is missing or not allowed. */
  path: JsonPath;
  error: ErrorObject;
}

/** Whether a violation is of `additionalProperties` or `unevaluatedProperties`: the schema does not list the field. */
export function isUnknownField({ keyword }: ErrorObject): boolean {
  return keyword === "additionalProperties" || keyword === "unevaluatedProperties";
}

/** A payload of 1 MiB can have half a million errors, and no message shows more than a few. */
const MOST_ERRORS = 10_000;

function toViolation(error: ErrorObject): Violation {
  // instancePath is a JSON Pointer, such as /summaries/plan, in which ~1 stands for a slash and ~0 for a tilde.
  const keys = error.instancePath.split("/").slice(1);
  const path = keys.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  const { missingProperty, additionalProperty, unevaluatedProperty } = error.params;
  const field = missingProperty ?? additionalProperty ?? unevaluatedProperty;
  return { path: field === undefined ? path : [...path, field], error };
}

/**
 * ajv reports two kinds of error that only repeat another one: that of an `if`, beside the errors of its branch, and
 * those of each alternative in an `anyOf` or `oneOf`, beside the error that none fits.
 */
function isWorthReporting({ keyword, schemaPath }: ErrorObject): boolean {
  return keyword !== "if" && !/\/(anyOf|oneOf)\/\d+\//.test(schemaPath);
}

/** Keeps one violation for each field. A value of the wrong type, for example, is also reported as not in its enum. */
function firstForEachField(violations: readonly Violation[]): Violation[] {
  const byField = new Map<string, Violation>();
  for (const violation of violations) {
    const field = violation.path.join("\0");
    if (!byField.has(field)) byField.set(field, violation);
  }
  return [...byField.values()];
}

/** Checks any value against a schema, with none of the allowances that recordViolations makes. */
export function plainViolations(schema: Schema, value: unknown): Violation[] {
  return firstForEachField(schema.validate(value).slice(0, MOST_ERRORS).filter(isWorthReporting).map(toViolation));
}

function isMissingAtTop({ error, path }: Violation): boolean {
  return error.keyword === "required" && path.length === 1;
}

/** Forge treats an empty string in a required field as a missing field. */
function emptyRequiredFields(schema: Schema, record: JsonObject): Violation[] {
  if (!Object.values(record).includes("")) return [];
  const withoutEmptyStrings = keepEntries(record, (_, value) => value !== "");
  return plainViolations(schema, withoutEmptyStrings).filter(isMissingAtTop);
}

/** withoutNulls makes a required field that is null look missing, but Forge lets some of those be null. */
function isAllowedNull(violation: Violation, record: JsonObject): boolean {
  const field = violation.path[0] ?? "";
  return isMissingAtTop(violation) && record[field] === null && NULLABLE_FIELDS.includes(field);
}

/** Checks a record, and treats its nulls and empty strings as Forge does. */
export function recordViolations(schema: Schema, record: JsonObject): Violation[] {
  const asForgeReads = withoutNulls(record, schema.json);
  const violations = [...emptyRequiredFields(schema, asForgeReads), ...plainViolations(schema, asForgeReads)];
  return firstForEachField(violations).filter((violation) => !isAllowedNull(violation, record));
}

/** Matches the parts of a schema that the real tool checks, such as `#/required` or `#/properties/title/type`. */
const CHECKED_BY_REAL_TOOL =
  /^#\/(required|additionalProperties|properties\/[^/]+\/(type|enum|minimum|(min|max)Length|pattern|maxItems))$/;

/** Whether the real tool would refuse this violation too. It checks only top-level fields, and only some keywords. */
export function realToolRefuses({ error, path }: Violation): boolean {
  return path.length === 1 && CHECKED_BY_REAL_TOOL.test(error.schemaPath);
}
