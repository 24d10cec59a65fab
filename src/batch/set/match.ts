// Finds the records that a `set` names.

import { Failure } from "../../base/failure.ts";
import { type JsonObject, objectAt, stringsAt, valueAt } from "../../base/json/value.ts";
import { quote, showName } from "../../base/text/escape.ts";
import { didYouMean, nearMiss } from "../../base/text/near-miss.ts";
import { withArticle } from "../../base/text/phrases.ts";
import type { ProjectView } from "../../check/project-view.ts";
import { unlistedStatuses } from "../../forge/allowances.ts";
import {
  type Entity,
  EVENTS_FOLDER,
  entityFolder,
  eventFolder,
  isTracked,
  placeOf,
  recordFile,
  staysInFolder,
} from "../../forge/entities.ts";
import { LINKS } from "../../forge/links.ts";
import { probablyMeant } from "../../forge/vocabulary.ts";
import { subjectOfFile } from "../../report/changes.ts";
import { fieldName } from "../../schema/explain.ts";
import { fieldSchema } from "../../schema/field-schema.ts";
import type { Schema } from "../../schema/validator.ts";
import type { StoreView } from "../../store/view.ts";
import type { Condition, SetRequest } from "./words.ts";

function meets(record: JsonObject, { path, isNegated, values }: Condition): boolean {
  const held = [valueAt(record, path) ?? ""]
    .flat()
    .map((value) => (typeof value === "string" ? value : JSON.stringify(value)));
  return (held.length > 0 ? held : [""]).some((value) => values.includes(value)) !== isNegated;
}

/** A misspelt field or value would match no record, or with != every one. */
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

function allFiles(entity: Entity, store: StoreView): string[] {
  if (entity !== "event") return store.ids(entity).map((id) => recordFile(entity, id));
  const files = store
    .names(EVENTS_FOLDER)
    .map(eventFolder)
    .flatMap((folder) => store.names(folder).map((name) => `${folder}/${name}`));
  return files.filter((file) => placeOf(file)?.kind === "event");
}

/** An event is named by its id, or with its folder as S1/E1. That form names a usage sidecar too. */
function namedFile(entity: Entity, id: string, store: StoreView): string {
  const folders =
    entity !== "event"
      ? [entityFolder(entity)]
      : id.includes("/")
        ? [EVENTS_FOLDER]
        : store.names(EVENTS_FOLDER).map(eventFolder);
  const candidates = id.split("/").every(staysInFolder) ? folders.map((folder) => `${folder}/${id}.json`) : [];
  const [file, other] = candidates.filter((one) => placeOf(one) && store.read(one).state !== "missing");
  if (!file)
    throw new Failure(
      `${entity} ${showName(id)} does not exist.${didYouMean(isTracked(entity) ? nearMiss(id, store.ids(entity)) : undefined)}`,
    );
  if (other)
    throw new Failure(
      `several sprints have an event ${showName(id)}. Name one, such as ${showName(`${placeOf(file)?.sprintId}/${id}`)}.`,
    );
  return file;
}

/** By their files. Throws a Failure for a request that makes no sense in this store. */
export function matchingRecords(request: SetRequest, view: ProjectView, warnings: string[]): Map<string, JsonObject> {
  const { entity, ids, conditions } = request;
  const records = new Map<string, JsonObject>();
  for (const file of ids.length > 0
    ? ids.map((id) => namedFile(entity, id, view.store))
    : allFiles(entity, view.store)) {
    const { record, flaw } = view.store.read(file);
    // Writing it back would garble it.
    if (record && !flaw) records.set(file, record);
    else if (ids.length > 0)
      throw new Failure(`${subjectOfFile(file)} cannot be read as that record. See store-guard scan.`);
    else warnings.push(`${subjectOfFile(file)} cannot be read as that record, so it was passed over.`);
  }
  checkNames(request, view.schema(entity), [...records.values()], view.store);
  return new Map([...records].filter(([, record]) => conditions.every((condition) => meets(record, condition))));
}
