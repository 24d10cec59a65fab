// Turns a `set`, such as `task --where status=draft status=planned`, into the store-cli calls that carry it out.
//
// readSetWords parses it, from a command line or a batch. expandSet finds the records and gives a patch for each, in
// which a value's text has the type that the schema gives its field. callsFor gives the calls for one patch.

import parse from "yargs-parser";
import {
  type Edit,
  isObject,
  isSameValue,
  type JsonObject,
  type JsonPath,
  objectAt,
  type Patch,
  patched,
  stringsAt,
  valueAt,
} from "../base/json.ts";
import { roundedNumberIn } from "../base/json-numbers.ts";
import { Failure, oneOf } from "../base/output.ts";
import { readTextIfFile } from "../base/paths.ts";
import { readPayload } from "../base/payload.ts";
import { didYouMean, nearMiss, quote, showName, withArticle } from "../base/text.ts";
import type { ProjectView } from "../check/project-view.ts";
import {
  ENTITIES,
  type Entity,
  EVENTS_FOLDER,
  entityFolder,
  eventFolder,
  hasStatus,
  ID_FIELDS,
  LINKS,
  linkedIds,
  type Place,
  placeOf,
  recordFile,
  staysInFolder,
  unlistedStatuses,
} from "../forge/entities.ts";
import { subjectOfFile } from "../report/changes.ts";
import { fieldSchema } from "../schema/documents.ts";
import { fieldName, probablyMeant, realToolRefuses, recordViolations } from "../schema/explain.ts";
import type { Schema } from "../schema/validator.ts";
import type { StoreView } from "../store/view.ts";

/** yargs-parser's settings for taking each word as it is typed, so that 007 stays 007. */
export const LITERAL_WORDS = {
  "parse-numbers": false,
  "parse-positional-numbers": false,
  "camel-case-expansion": false,
  "dot-notation": false,
};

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

function patchFor(record: JsonObject, { entity, assignments }: SetRequest, schema: Schema | undefined): Patch {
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

/** A list meets `field=value` if any of its items does. A missing field and an empty list count as the empty text. */
function meets(record: JsonObject, { path, isNegated, values }: Condition): boolean {
  const stored = valueAt(record, path) ?? "";
  const items: unknown[] = Array.isArray(stored) ? stored : [stored];
  const texts = items.map((item) => (typeof item === "string" ? item : JSON.stringify(item)));
  const isEqual = texts.length > 0 ? texts.some((text) => values.includes(text)) : values.includes("");
  return isEqual !== isNegated;
}

/**
 * Throws if a condition or an --unset names a field or value that neither the schema nor any record has. It is probably
 * misspelt, and would match no record or, with !=, every record.
 */
function checkNames(
  { entity, conditions, assignments }: SetRequest,
  schema: Schema | undefined,
  records: readonly JsonObject[],
  store: StoreView,
): void {
  const declared = Object.keys(objectAt(schema?.json, ["properties"]));
  for (const { path } of [...conditions, ...assignments.filter(({ operator }) => operator === "unset")]) {
    const [field = ""] = path;
    if (declared.includes(field) || records.some((record) => Object.hasOwn(record, field))) continue;
    throw new Failure(
      `${withArticle(entity)} has no field ${quote(field)}.${didYouMean(probablyMeant(field, declared))}`,
    );
  }
  for (const { path, values, isNegated } of conditions) {
    const isUndeclaredInnerField = path.length > 1 && !fieldSchema(schema, path);
    if (isUndeclaredInnerField && records.every((record) => valueAt(record, path) === undefined))
      throw new Failure(`no ${entity} has the field ${fieldName(path)}.`);
    // The id in a link, such as sprintId, is checked only with !=. With =, a wrong id harmlessly matches nothing.
    const link = isNegated ? LINKS.find(({ from, field }) => from === entity && field === path.join(".")) : undefined;
    const listedValues = link ? store.ids(link.to) : stringsAt(fieldSchema(schema, path), ["enum"]);
    const known = [
      ...listedValues,
      ...unlistedStatuses(entity),
      "",
      ...records.flatMap((record) => valueAt(record, path)),
    ];
    const unknownValue = listedValues.length > 0 ? values.find((value) => !known.includes(value)) : undefined;
    if (unknownValue !== undefined)
      throw new Failure(
        `no ${entity} has ${fieldName(path)} ${quote(unknownValue)}.${didYouMean(probablyMeant(unknownValue, listedValues))}`,
      );
  }
}

function allFiles(entity: Entity, store: StoreView): string[] {
  if (entity !== "event") return store.ids(entity).map((id) => recordFile(entity, id));
  const files = store
    .names(EVENTS_FOLDER)
    .map(eventFolder)
    .flatMap((folder) => store.names(folder).map((name) => `${folder}/${name}`));
  return files.filter((file) => placeOf(file)?.kind === "event");
}

function foldersToSearch(entity: Entity, id: string, store: StoreView): string[] {
  if (entity !== "event") return [entityFolder(entity)];
  return id.includes("/") ? [EVENTS_FOLDER] : store.names(EVENTS_FOLDER).map(eventFolder);
}

/** The file of the record with this id. An event or a usage sidecar may be given with its folder, as in `S1/E1`. */
function namedFile(entity: Entity, id: string, store: StoreView): string {
  const folders = foldersToSearch(entity, id, store);
  const candidates = id.split("/").every(staysInFolder) ? folders.map((folder) => `${folder}/${id}.json`) : [];
  const [file, other] = candidates.filter((one) => placeOf(one) && store.read(one).state !== "missing");
  if (!file)
    throw new Failure(
      `${entity} ${showName(id)} does not exist.${didYouMean(hasStatus(entity) ? nearMiss(id, store.ids(entity)) : undefined)}`,
    );
  if (other)
    throw new Failure(
      `several sprints have an event ${showName(id)}. Name one, such as ${showName(`${placeOf(file)?.sprintId}/${id}`)}.`,
    );
  return file;
}

/**
 * The matching records, by their files. It adds to `warnings`, and throws a Failure for an unknown id, field or value.
 */
export function matchingRecords(request: SetRequest, view: ProjectView, warnings: string[]): Map<string, JsonObject> {
  const { entity, ids, conditions } = request;
  const records = new Map<string, JsonObject>();
  const files = ids.length > 0 ? ids.map((id) => namedFile(entity, id, view.store)) : allFiles(entity, view.store);
  for (const file of files) {
    const { record, flaw } = view.store.read(file);
    // A file that is not UTF-8 can be parsed, but writing it back would garble its text.
    if (record && !flaw) records.set(file, record);
    else if (ids.length > 0)
      throw new Failure(`${subjectOfFile(file)} cannot be read as that record. See store-guard scan.`);
    else warnings.push(`${subjectOfFile(file)} cannot be read as that record, so it was passed over.`);
  }
  checkNames(request, view.schema(entity), [...records.values()], view.store);
  return new Map([...records].filter(([, record]) => conditions.every((condition) => meets(record, condition))));
}

export interface RecordPatch {
  /** Relative to the store. */
  file: string;
  patch: Patch;
}

export interface ExpandedSet {
  matched: number;
  /** The patches for the matched records, followed by those for the sprints that tasks leave or join. */
  patches: RecordPatch[];
  /** How many of the matched records change. */
  changed: number;
  warnings: string[];
}

/** A task whose sprintId is set, with the old and the new value. */
interface SprintMove {
  taskId: string;
  from: unknown;
  to: unknown;
}

/** Keeps each sprint's taskIds in step with the tasks that leave or join it. */
function sprintPatches(moves: readonly SprintMove[], { store }: ProjectView): RecordPatch[] {
  const sprints = new Set(moves.flatMap(({ from, to }) => [from, to]).filter(staysInFolder));
  return [...sprints].flatMap((id): RecordPatch[] => {
    const file = recordFile("sprint", id);
    const { record } = store.read(file);
    const listedIds = linkedIds(record, "taskIds");
    const leaving = new Set(moves.filter(({ from, to }) => from === id && to !== id).map(({ taskId }) => taskId));
    const joining = moves
      .filter(({ taskId, to }) => to === id && !listedIds.includes(taskId))
      .map(({ taskId }) => taskId);
    const value = [...listedIds.filter((taskId) => !leaving.has(taskId)), ...joining];
    return record && !isSameValue(value, listedIds) ? [{ file, patch: [{ path: ["taskIds"], value }] }] : [];
  });
}

/** Throws a Failure for a request that makes no sense in this store. */
export function expandSet(request: SetRequest, view: ProjectView): ExpandedSet {
  const { entity, assignments } = request;
  const sets = (field: string): boolean => assignments.some(({ path }) => path[0] === field);

  const warnings: string[] = [];
  const records = matchingRecords(request, view, warnings);
  const patches: RecordPatch[] = [];
  const moves: SprintMove[] = [];
  const unchanged: RecordPatch[] = [];
  for (const [file, record] of records) {
    const { kind, id = "" } = placeOf(file) as Place;
    const patch = patchFor(record, request, view.schema(kind));
    const after = patched(record, patch);
    if (sets(ID_FIELDS[entity]) && after[ID_FIELDS[entity]] !== id)
      throw new Failure(
        `set cannot change ${ID_FIELDS[entity]}, which names the record's file. Write a new record, and delete this one.`,
      );
    if (!isSameValue(after, record)) patches.push({ file, patch });
    // Setting the status that a record has already changes nothing, but the call is still made for a record that was
    // named by its id. The rule `claim` can then warn that another session has taken up the work.
    else if (sets("status") && request.ids.length > 0) unchanged.push({ file, patch });
    if (entity === "task" && sets("sprintId")) moves.push({ taskId: id, from: record.sprintId, to: after.sprintId });
  }
  if (records.size === 0) warnings.push(`no ${entity} matches the --where.`);
  return {
    matched: records.size,
    changed: patches.length,
    patches: [...patches, ...unchanged, ...sprintPatches(moves, view)],
    warnings,
  };
}

/**
 * Whether store-cli would store this record in the file that it came from. It would not for an event, which it may
 * rename, for a feature, which Forge before 1.4.10 saves as undefined.json, or if the id differs from the file's name.
 */
function toolKeepsFile({ kind, id }: Place, record: JsonObject): boolean {
  return hasStatus(kind) && kind !== "feature" && record[ID_FIELDS[kind]] === id;
}

/** Whether the stored record has a fault for which store-cli refuses a `write`. */
function toolRefusesWrite({ kind }: Place, record: JsonObject, view: ProjectView): boolean {
  const schema = view.schema(kind);
  return schema !== undefined && recordViolations(schema, record).some(realToolRefuses);
}

/** Whether the file has a number that JSON.parse would round. store-cli parses and rewrites the whole record. */
function toolWouldRound(file: string, { project }: ProjectView): boolean {
  return roundedNumberIn(readTextIfFile(`${project.store}/${file}`) ?? "") !== undefined;
}

export interface SetCall {
  argv: string[];
  /** The real tool is missing or would harm the record, so the guard judges the call and writes the file itself. */
  isDirect: boolean;
}

/** The calls that apply a patch to one record: a `write`, an `update-status`, or one of each. */
export function callsFor(
  { file, patch }: RecordPatch,
  view: ProjectView,
  { hasTool }: { hasTool: boolean },
): SetCall[] {
  const place = placeOf(file) as Place;
  const { kind, id = "" } = place;
  const { record = {} } = view.store.read(file);
  const after = patched(record, patch);
  const withOldStatus = { ...after, status: record.status };
  const write = (whole: JsonObject): string[] => ["write", hasStatus(kind) ? kind : "event", JSON.stringify(whole)];
  const updateStatus = ["update-status", kind, id, "status", String(after.status)];

  const statuses: readonly unknown[] = (hasStatus(kind) && view.machine(kind)?.states) || [];
  const areStatusesKnown = statuses.includes(record.status) && statuses.includes(after.status);
  const setsOnlyStatus = areStatusesKnown && isSameValue(withOldStatus, record);
  // `write` refuses a status that the schema does not list, such as `escalated` for a bug. update-status stores it.
  const needsUpdateStatus = areStatusesKnown && unlistedStatuses(kind).includes(after.status as string);

  const direct = (whole: JsonObject): SetCall => ({ argv: write(whole), isDirect: true });
  const byTool = (argv: string[]): SetCall => ({ argv, isDirect: false });
  const writing = (whole: JsonObject): SetCall =>
    toolRefusesWrite(place, record, view) ? direct(whole) : byTool(write(whole));

  if (!hasTool || !toolKeepsFile(place, record) || (!needsUpdateStatus && toolWouldRound(file, view)))
    return [direct(after)];
  if (setsOnlyStatus) return [byTool(updateStatus)];
  if (needsUpdateStatus && after.status !== record.status) return [writing(withOldStatus), byTool(updateStatus)];
  return [writing(after)];
}
