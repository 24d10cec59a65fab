// Reads the arguments of `set`, such as `task --where status=draft status=planned`, from a command line or a batch, and
// turns its assignments into a patch. Each value's text gets the type that the schema gives its field.

import parse from "yargs-parser";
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
import { LITERAL_WORDS, oneOf } from "../../base/text/words.ts";
import { ENTITIES, type Entity, LINKS } from "../../forge/entities.ts";
import { fieldSchema } from "../../schema/documents.ts";
import { fieldName } from "../../schema/explain.ts";
import type { Schema } from "../../schema/validator.ts";

export interface Assignment {
  path: JsonPath;
  operator: "=" | "+=" | "-=" | "unset";
  text: string;
}

export interface Condition {
  path: JsonPath;
  isNegated: boolean;
  values: string[];
}

export interface SetRequest {
  entity: Entity;
  ids: string[];
  conditions: Condition[];
  assignments: Assignment[];
  isForced: boolean;
}

/** A field's name, or up to nine names joined by dots, such as `summaries.plan.verdict`. */
const FIELD = "([\\w-]+?(?:\\.[\\w-]+?){0,8})";
/** `field=value`, `field+=item` or `field-=item`. */
const ASSIGNMENT = new RegExp(`^${FIELD}([+-]?=)(.*)$`, "s");
/** `field=value` or `field!=value`. */
const CONDITION = new RegExp(`^\\s*${FIELD}\\s*(!?=)(.*)$`, "s");
/** `has:field` or `no:field`. */
const PRESENCE = new RegExp(`^\\s*(has|no):${FIELD}\\s*$`);
const LONGEST_FIELD = 200;

/** The pattern's groups, or none. A word with no `=` near its start is not tried, which keeps a huge one quick. */
function matchOf(pattern: RegExp, word: string): string[] {
  if (!word.slice(0, LONGEST_FIELD).includes("=")) return [];
  return pattern.exec(word) ?? [];
}

/** The values of an option that may be repeated. yargs-parser gives a list only if it was. */
function valuesOf(option: unknown): string[] {
  return Array.isArray(option) ? option.map(String) : [String(option)];
}

function splitList(text: string): string[] {
  return text.split(",").map((item) => item.trim());
}

function conditionOf(word: string): Condition {
  const [, presence, named] = (word.length <= LONGEST_FIELD && PRESENCE.exec(word)) || [];
  if (named) return { path: named.split("."), isNegated: presence === "has", values: [""] };
  const [, field, operator, values = ""] = matchOf(CONDITION, word);
  if (!field || values.startsWith("="))
    throw new Failure(`--where takes field=value, field!=value, has:field or no:field, not ${quote(word)}.`);
  if (splitList(values).includes(""))
    throw new Failure(
      `--where ${quote(word)} has an empty value, as an unset variable gives. For records without the field, use no:${field}. For those with it, use has:${field}.`,
    );
  return { path: field.split("."), isNegated: operator === "!=", values: splitList(values) };
}

function assignmentOf(word: string): Assignment {
  const [, field, operator, text = ""] = matchOf(ASSIGNMENT, word);
  if (!field)
    throw new Failure(
      `${quote(word)} is not field=value, field+=item or field-=item. Put no space around the sign, and --where before a condition.`,
    );
  return { path: field.split("."), operator: operator as Assignment["operator"], text };
}

/** `switches` are flags that the caller reads itself, such as --dry-run. Throws a Failure that says what is wrong. */
export function readSetWords(argv: readonly string[], switches: readonly string[] = []): SetRequest {
  const {
    _: positionals,
    where = [],
    unset = [],
    force = false,
    ...flags
  } = parse([...argv], { string: ["where", "unset"], boolean: ["force", ...switches], configuration: LITERAL_WORDS });
  const unknown = Object.keys(flags).find((flag) => !switches.includes(flag));
  if (unknown !== undefined) throw new Failure(`set has no option ${quote(`--${unknown}`)} here.`);
  const [name, ...words] = positionals.map(String);
  const entity = oneOf("entity", name, ENTITIES);
  const firstAssignment = words.findIndex((word) => word.includes("="));
  const ids = firstAssignment < 0 ? words : words.slice(0, firstAssignment);
  const removals = valuesOf(unset).map(
    (field): Assignment => ({ path: field.split("."), operator: "unset", text: "" }),
  );
  const assignments = [...words.slice(ids.length).map(assignmentOf), ...removals];
  const conditions = valuesOf(where).map(conditionOf);
  if (assignments.length === 0)
    throw new Failure("say what to set: field=value, field+=item, field-=item or --unset field.");
  if (ids.length + conditions.length === 0)
    throw new Failure(`name the ${entity}s to change, by id or with --where. set never takes all of them unasked.`);
  return { entity, ids: [...new Set(ids)], conditions, assignments, isForced: force };
}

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
