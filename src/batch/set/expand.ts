// Turns a `set` into the store-cli calls that carry it out.

import { Failure } from "../../base/failure.ts";
import { type Patch, patched } from "../../base/json/patch.ts";
import { isSameValue, type JsonObject, objectAt, stringsAt, valueAt } from "../../base/json/value.ts";
import { quote, showName } from "../../base/text/escape.ts";
import { didYouMean, nearMiss } from "../../base/text/near-miss.ts";
import type { ProjectView } from "../../check/project-view.ts";
import { unlistedStatuses } from "../../forge/allowances.ts";
import { ID_FIELDS, recordFile, staysInFolder, type TrackedEntity } from "../../forge/entities.ts";
import { LINKS, linkedIds } from "../../forge/links.ts";
import { probablyMeant } from "../../forge/vocabulary.ts";
import { fieldName } from "../../schema/explain.ts";
import { MISSING } from "../../store/source.ts";
import type { StoreView } from "../../store/view.ts";
import { fieldSchema, patchFor } from "./values.ts";
import type { Condition, SetRequest } from "./words.ts";

export interface RecordPatch {
  entity: TrackedEntity;
  id: string;
  patch: Patch;
}

export interface ExpandedSet {
  matched: number;
  /** Of the records that change, and then of the sprints that their tasks move between. */
  patches: RecordPatch[];
  changed: number;
  warnings: string[];
}

function meets(record: JsonObject, { path, isNegated, values }: Condition): boolean {
  const held = [valueAt(record, path) ?? ""]
    .flat()
    .map((value) => (typeof value === "string" ? value : JSON.stringify(value)));
  return (held.length > 0 ? held : [""]).some((value) => values.includes(value)) !== isNegated;
}

/** A misspelt field or value would match no record, or with != every one. */
function checkNames(
  { entity, conditions, assignments }: SetRequest,
  schema: JsonObject | undefined,
  records: readonly JsonObject[],
  store: StoreView,
): void {
  const declared = Object.keys(objectAt(schema, ["properties"]));
  for (const { path } of [...conditions, ...assignments.filter(({ operator }) => operator === "unset")]) {
    const [field = ""] = path;
    if (declared.includes(field) || records.some((record) => Object.hasOwn(record, field))) continue;
    throw new Failure(`a ${entity} has no field ${quote(field)}.${didYouMean(probablyMeant(field, declared))}`);
  }
  for (const { path, values, isNegated } of conditions) {
    if (
      path.length > 1 &&
      !fieldSchema(schema, path) &&
      records.every((record) => valueAt(record, path) === undefined)
    ) {
      throw new Failure(`no ${entity} has the field ${fieldName(path)}.`);
    }
    // With =, an id that names nothing simply has no match.
    const link = isNegated ? LINKS.find(({ from, field }) => from === entity && field === path.join(".")) : undefined;
    const listedValues = link ? store.ids(link.to) : stringsAt(fieldSchema(schema, path), ["enum"]);
    const known = [
      ...listedValues,
      ...unlistedStatuses(entity),
      "",
      ...records.flatMap((record) => valueAt(record, path)),
    ];
    const stranger = listedValues.length > 0 ? values.find((value) => !known.includes(value)) : undefined;
    if (stranger !== undefined)
      throw new Failure(
        `no ${entity} has ${fieldName(path)} ${quote(stranger)}.${didYouMean(probablyMeant(stranger, listedValues))}`,
      );
  }
}

function matchingRecords(request: SetRequest, view: ProjectView, warnings: string[]): Map<string, JsonObject> {
  const { entity, ids, conditions } = request;
  const records = new Map<string, JsonObject>();
  for (const id of ids.length > 0 ? ids : view.store.ids(entity)) {
    const { state, record, flaw } = staysInFolder(id) ? view.store.read(recordFile(entity, id)) : MISSING;
    const subject = `${entity} ${showName(id)}`;
    if (state === "missing")
      throw new Failure(`${subject} does not exist.${didYouMean(nearMiss(id, view.store.ids(entity)))}`);
    // Writing it back would garble it, or put it in another record's file.
    if (record && !flaw && record[ID_FIELDS[entity]] === id) records.set(id, record);
    else if (ids.length > 0) throw new Failure(`${subject} cannot be read as that record. See store-guard scan.`);
    else warnings.push(`${subject} cannot be read as that record, so it was passed over.`);
  }
  checkNames(request, view.schema(entity)?.json, [...records.values()], view.store);
  return new Map([...records].filter(([, record]) => conditions.every((condition) => meets(record, condition))));
}

/** `moves` gives the old and the new sprint of each task. */
function sprintPatches(
  moves: readonly [id: string, from: unknown, to: unknown][],
  { store }: ProjectView,
): RecordPatch[] {
  const sprints = new Set(moves.flatMap(([, from, to]) => [from, to]).filter(staysInFolder));
  return [...sprints].flatMap((id): RecordPatch[] => {
    const { record } = store.read(recordFile("sprint", id));
    const listedIds = linkedIds(record, "taskIds");
    const leaving = new Set(moves.filter(([, from, to]) => from === id && to !== id).map(([task]) => task));
    const coming = moves.filter(([task, , to]) => to === id && !listedIds.includes(task)).map(([task]) => task);
    const value = [...listedIds.filter((task) => !leaving.has(task)), ...coming];
    return record && !isSameValue(value, listedIds)
      ? [{ entity: "sprint", id, patch: [{ path: ["taskIds"], value }] }]
      : [];
  });
}

/** Throws a Failure for a request that makes no sense in this store. */
export function expandSet(request: SetRequest, view: ProjectView): ExpandedSet {
  const { entity, assignments } = request;
  const sets = (field: string): boolean => assignments.some(({ path }) => path[0] === field);
  if (sets(ID_FIELDS[entity]))
    throw new Failure(
      `set cannot change ${ID_FIELDS[entity]}, which names the record's file. Write a new record, and delete this one.`,
    );
  const warnings: string[] = [];
  const records = matchingRecords(request, view, warnings);
  const patches: RecordPatch[] = [];
  const moves: [string, unknown, unknown][] = [];
  const repeats: RecordPatch[] = [];
  for (const [id, record] of records) {
    const patch = patchFor(record, request, view.schema(entity)?.json);
    const after = patched(record, patch);
    if (!isSameValue(after, record)) patches.push({ entity, id, patch });
    // Setting a named record's status again changes nothing, but the rule claim must see it.
    else if (sets("status") && request.ids.length > 0) repeats.push({ entity, id, patch });
    if (entity === "task" && sets("sprintId")) moves.push([id, record.sprintId, after.sprintId]);
  }
  if (records.size === 0) warnings.push(`no ${entity} matches the --where.`);
  return {
    matched: records.size,
    changed: patches.length,
    patches: [...patches, ...repeats, ...sprintPatches(moves, view)],
    warnings,
  };
}

/** A status alone goes by `update-status`, which also sets those that `write` refuses. */
export function callsFor(
  { entity, id, patch }: RecordPatch,
  record: JsonObject,
  statuses: readonly string[],
): string[][] {
  const after = patched(record, patch);
  const { status } = after;
  const write = (whole: JsonObject): string[] => ["write", entity, JSON.stringify(whole)];
  if (isSameValue(after, record)) return [["update-status", entity, id, "status", String(status)]];
  if (typeof status !== "string" || status === record.status || !statuses.includes(record.status as string))
    return [write(after)];
  const [rest, move] = [{ ...after, status: record.status }, ["update-status", entity, id, "status", status]];
  if (isSameValue(rest, record) && statuses.includes(status)) return [move];
  return unlistedStatuses(entity).includes(status) ? [write(rest), move] : [write(after)];
}
