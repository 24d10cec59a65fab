// Finds the records that a `set` applies to, by their ids and by its --where conditions.

import { type JsonObject, objectAt, stringsAt, valueAt } from "../../base/json/value.ts";
import { Failure } from "../../base/output.ts";
import { quote, showName, withArticle } from "../../base/text/message.ts";
import { didYouMean, nearMiss } from "../../base/text/words.ts";
import type { ProjectView } from "../../check/project-view.ts";
import { unlistedStatuses } from "../../forge/allowances.ts";
import {
  type Entity,
  EVENTS_FOLDER,
  entityFolder,
  eventFolder,
  hasStatus,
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
