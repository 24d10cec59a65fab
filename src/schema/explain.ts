// Puts a schema violation into words: the field, what was given and what is allowed.

import { type JsonPath, objectAt, stringAt, valueAt } from "../base/json/value.ts";
import { clip, quote, showName } from "../base/text/escape.ts";
import { didYouMean, listedOrNearest } from "../base/text/near-miss.ts";
import { withArticle } from "../base/text/phrases.ts";
import { probablyMeant } from "../forge/vocabulary.ts";
import type { Violation } from "./violations.ts";

export interface Explanation {
  reason: string;
  hint?: string;
  /** The name or the value that was probably meant. */
  suggestion?: { name: string } | { value: unknown };
}

const FORMAT_NAMES: Record<string, string> = {
  "date-time": "a real date and time, such as 2026-01-31T09:30:00Z",
  uri: "a full URL",
};

export function fieldName(path: JsonPath): string {
  const steps = path.map((key, depth) => {
    if (depth > 0 && /^\d+$/.test(key)) return `[${key}]`;
    return `${depth > 0 ? "." : ""}${showName(key)}`;
  });
  return clip(steps.join(""), 240) || "the record";
}

function typeNames(type: unknown): string {
  const types = [type].flat().map(String);
  return types.map((name) => (name === "null" ? name : withArticle(name))).join(" or ");
}

function choices(values: readonly unknown[], given: unknown, source: string): string {
  return `one of: ${listedOrNearest(
    values.map((value) => (typeof value === "string" ? showName(value) : quote(value))),
    given,
    source,
  )}`;
}

/** What a field's schema asks for, in a few words. */
export function expectation(fieldSchema: unknown, source: string): string {
  const [values, type, minimum] = ["enum", "type", "minimum"].map((keyword) => valueAt(fieldSchema, [keyword]));
  if (Array.isArray(values)) return choices(values, "", source);
  const format = FORMAT_NAMES[stringAt(fieldSchema, ["format"]) ?? ""];
  if (format) return format;
  return (type === undefined ? "any value" : typeNames(type)) + (minimum === undefined ? "" : `, ${minimum} or more`);
}

/** The same value in the type that the schema wants, where there is no doubt about it. */
function retyped(value: unknown, type: unknown): unknown {
  // Parsing may have rounded a larger number.
  if (type === "string" && typeof value === "number")
    return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? String(value) : undefined;
  if (typeof value !== "string") return undefined;
  if (type === "array") return /^[\w.:-]+$/.test(value) ? [value] : undefined;
  if (type === "boolean") return value === "true" || value === "false" ? value === "true" : undefined;
  return (type === "integer" || type === "number") && /^\d+(\.\d+)?$/.test(value) ? Number(value) : undefined;
}

/** Forge starts an event's id with a time such as 20260131T093000Z, which agents copy into its fields. */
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

function requirement({ error }: Violation, source: string): string {
  const { keyword, params, data, parentSchema } = error;
  const given = `, not ${quote(data)}`;
  const size = typeof data === "string" || Array.isArray(data) ? [...data].length : 0;
  const bound = keyword.startsWith("max") ? "at most" : "at least";
  if (/^m..Length$/.test(keyword)) return `must have ${bound} ${params.limit} characters, not ${size}`;
  if (/^m..Items$/.test(keyword)) return `must have ${bound} ${params.limit} items, not ${size}`;
  if (/^m..imum$/.test(keyword)) return `must be ${bound} ${params.limit}${given}`;
  if (keyword === "const") return `must be ${quote(params.allowedValue)}${given}`;
  if (keyword === "format") return `must be ${FORMAT_NAMES[params.format] ?? `in the format ${params.format}`}${given}`;
  if (keyword === "type")
    return `must be ${parentSchema?.enum ? expectation(parentSchema, source) : typeNames(params.type)}${given}`;
  return `${error.message}, but is ${quote(data)}`;
}

/** `source` names the command or file that lists what a long list leaves out. */
export function explainViolation(violation: Violation, source: string): Explanation {
  const { keyword, params, data } = violation.error;
  const field = fieldName(violation.path);
  if (params.missingProperty !== undefined) return { reason: `missing required field: ${field}` };
  if (keyword === "additionalProperties" || keyword === "unevaluatedProperties") return unknownField(violation, source);
  if (keyword === "enum") {
    const allowed: unknown[] = params.allowedValues;
    const words = allowed.filter((value) => typeof value === "string");
    const value = probablyMeant(data, words);
    const reason = `${field} cannot be ${quote(data)}. It must be ${choices(allowed, data, source)}.${didYouMean(value)}`;
    return { reason, suggestion: value === undefined ? undefined : { value } };
  }
  const value =
    keyword === "type" ? retyped(data, params.type) : params.format === "date-time" ? withSeparators(data) : undefined;
  return {
    reason: `${field} ${requirement(violation, source)}.`,
    suggestion: value === undefined ? undefined : { value },
  };
}
