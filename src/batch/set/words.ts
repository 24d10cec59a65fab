// Parses the arguments of `set`, such as `task --where status=draft status=planned`, from a command line or a batch.

import parse from "yargs-parser";
import type { JsonPath } from "../../base/json/value.ts";
import { Failure } from "../../base/output.ts";
import { quote } from "../../base/text/message.ts";
import { LITERAL_WORDS, oneOf } from "../../base/text/words.ts";
import { ENTITIES, type Entity } from "../../forge/entities.ts";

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

export function splitList(text: string): string[] {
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
