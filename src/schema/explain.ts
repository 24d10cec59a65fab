// Finds where a record breaks its schema, and puts that into words: the field, what was given and what is allowed.
// ajv's errors become one violation for each field, and what Forge itself allows is left out.

import type { ErrorObject } from "ajv";
import { type JsonObject, type JsonPath, keepEntries, objectAt, stringAt, valueAt } from "../base/json.ts";
import { clip, didYouMean, listedOrNearest, nearMiss, quote, showName, withArticle } from "../base/text.ts";
import { NULLABLE_FIELDS, withoutNulls } from "../forge/entities.ts";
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

export interface Explanation {
  reason: string;
  /** Further help, such as the list of allowed fields. */
  hint?: string;
  /** The field name or the value that the caller probably intended. */
  suggestion?: { name: string } | { value: unknown };
}

const FORMAT_NAMES: Record<string, string> = {
  "date-time": "a real date and time, such as 2026-01-31T09:30:00Z",
  uri: "a full URL",
};

/** Spells a path for a message, such as `summaries.plan.key_changes[0]`. */
export function fieldName(path: JsonPath): string {
  const parts = path.map((key, depth) => {
    if (depth > 0 && /^\d+$/.test(key)) return `[${key}]`;
    return `${depth > 0 ? "." : ""}${showName(key)}`;
  });
  return clip(parts.join(""), 240) || "the record";
}

function typeNames(type: unknown): string {
  const types = Array.isArray(type) ? type.map(String) : [String(type)];
  return types.map((name) => (name === "null" ? name : withArticle(name))).join(" or ");
}

function choices(values: readonly unknown[], given: unknown, source: string): string {
  const names = values.map((value) => (typeof value === "string" ? showName(value) : quote(value)));
  return `one of: ${listedOrNearest(names, given, source)}`;
}

/** What a field's schema asks for, in a few words. */
export function expectation(fieldSchema: unknown, source: string): string {
  const values = valueAt(fieldSchema, ["enum"]);
  if (Array.isArray(values)) return choices(values, "", source);
  const format = FORMAT_NAMES[stringAt(fieldSchema, ["format"]) ?? ""];
  if (format) return format;
  const type = valueAt(fieldSchema, ["type"]);
  const minimum = valueAt(fieldSchema, ["minimum"]);
  const typeName = type === undefined ? "any value" : typeNames(type);
  return minimum === undefined ? typeName : `${typeName}, ${minimum} or more`;
}

/** Converts a value to the type that the schema wants, such as "3" to 3. Returns undefined if there is any doubt. */
function retyped(value: unknown, type: unknown): unknown {
  // A number beyond the safe range may have been rounded by parsing, so its digits cannot be trusted.
  if (type === "string" && typeof value === "number")
    return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? String(value) : undefined;
  if (typeof value !== "string") return undefined;
  if (type === "array") return /^[\w.:-]+$/.test(value) ? [value] : undefined;
  if (type === "boolean" && (value === "true" || value === "false")) return value === "true";
  return (type === "integer" || type === "number") && /^\d+(\.\d+)?$/.test(value) ? Number(value) : undefined;
}

/**
 * Turns 20260131T093000Z into 2026-01-31T09:30:00Z. An event's id starts with a time in the short form, and agents copy
 * it into fields that need the long one.
 */
function withSeparators(time: unknown): string | undefined {
  const spelt = String(time).replace(/^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z$/, "$1-$2-$3T$4:$5:$6Z");
  return spelt === time ? undefined : spelt;
}

function unknownField({ path, error }: Violation, source: string): Explanation {
  const declared = Object.keys(objectAt(error.parentSchema, ["properties"]));
  const name = probablyMeant(path.at(-1), declared);
  const owner = path.length > 1 ? ` of ${fieldName(path.slice(0, -1))}` : "";
  return {
    reason: `unknown field: ${fieldName(path)}.${didYouMean(name)}`,
    hint: `The fields${owner} are: ${listedOrNearest(declared, path.at(-1), source)}.`,
    suggestion: name === undefined ? undefined : { name },
  };
}

/** Completes a sentence that starts with the field's name. */
function requirement({ error }: Violation, source: string): string {
  const { keyword, params, data, parentSchema } = error;
  const given = `, not ${quote(data)}`;
  const size = typeof data === "string" || Array.isArray(data) ? [...data].length : 0;
  const bound = keyword.startsWith("max") ? "at most" : "at least";
  if (keyword === "minLength" || keyword === "maxLength")
    return `must have ${bound} ${params.limit} characters, not ${size}`;
  if (keyword === "minItems" || keyword === "maxItems") return `must have ${bound} ${params.limit} items, not ${size}`;
  if (keyword === "minimum" || keyword === "maximum") return `must be ${bound} ${params.limit}${given}`;
  if (keyword === "const") return `must be ${quote(params.allowedValue)}${given}`;
  if (keyword === "format") return `must be ${FORMAT_NAMES[params.format] ?? `in the format ${params.format}`}${given}`;
  if (keyword === "type")
    return `must be ${parentSchema?.enum ? expectation(parentSchema, source) : typeNames(params.type)}${given}`;
  return `${error.message}, but is ${quote(data)}`;
}

function notInEnum({ path, error }: Violation, source: string): Explanation {
  const { data, params } = error;
  const allowed: unknown[] = params.allowedValues;
  const words = allowed.filter((value) => typeof value === "string");
  const value = probablyMeant(data, words);
  const problem = `${fieldName(path)} cannot be ${quote(data)}.`;
  return {
    reason: `${problem} It must be ${choices(allowed, data, source)}.${didYouMean(value)}`,
    suggestion: value === undefined ? undefined : { value },
  };
}

/** Returns undefined unless the value is only in the wrong type or in the wrong form of a time. */
function correctedValue({ error }: Violation): unknown {
  if (error.keyword === "type") return retyped(error.data, error.params.type);
  return error.params.format === "date-time" ? withSeparators(error.data) : undefined;
}

/**
 * A long list of allowed names is cut short. `source` is the command or file to which the reader is
 * sent for the rest.
 */
export function explainViolation(violation: Violation, source: string): Explanation {
  const { keyword, params } = violation.error;
  const field = fieldName(violation.path);
  if (params.missingProperty !== undefined) return { reason: `missing required field: ${field}` };
  if (isUnknownField(violation.error)) return unknownField(violation, source);
  if (keyword === "enum") return notInEnum(violation, source);
  const value = correctedValue(violation);
  return {
    reason: `${field} ${requirement(violation, source)}.`,
    suggestion: value === undefined ? undefined : { value },
  };
}

const FINISHED = ["committed", "fixed", "completed", "shipped"];
const UNDER_WAY = ["implementing", "in-progress", "active"];

/** Words that agents often use in place of Forge's. No search by spelling would find these. */
const USUAL_MEANINGS = new Map<string, string[]>([
  ["completed", FINISHED],
  ["complete", FINISHED],
  ["done", FINISHED],
  ["closed", FINISHED],
  ["resolved", ["fixed"]],
  ["in-progress", UNDER_WAY],
  ["wip", UNDER_WAY],
  ["cancelled", ["abandoned"]],
  ["timestamp", ["startTimestamp"]],
  ["name", ["title"]],
  ["state", ["status"]],
  ["id", ["eventId", "bugId", "taskId", "sprintId"]],
  ["task", ["taskId"]],
  ["sprint", ["sprintId"]],
  ["agent", ["role"]],
]);

/** Returns the candidate that a wrong word probably stands for, by its usual meaning or else by its spelling. */
export function probablyMeant(word: unknown, candidates: readonly string[]): string | undefined {
  if (typeof word !== "string") return undefined;
  const meanings = USUAL_MEANINGS.get(word.toLowerCase().replace(/[ _]/g, "-")) ?? [];
  return meanings.find((meaning) => candidates.includes(meaning)) ?? nearMiss(word, candidates);
}
