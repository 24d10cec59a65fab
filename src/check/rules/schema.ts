// The rule `schema`: the record as it would be stored breaks the project's schema, or is an event with impossible times.
// For a stored record, a finding also says how to mend it, and whether `scan --fix` may do so unasked.
//
// A field may be one that Forge writes, and that the project's copy of the schemas is too old to list. Such a field is
// good data, so the advice is to update the schemas and never to remove the field.

import path from "node:path";
import {
  isSameValue,
  type JsonObject,
  type JsonPath,
  objectAt,
  type Patch,
  startsWith,
  stringsAt,
  valueAt,
} from "../../base/json.ts";
import { isFolder } from "../../base/paths.ts";
import { hasControls, quote, shellLine, shellQuote } from "../../base/text.ts";
import {
  ENTITIES,
  type Entity,
  hasStatus,
  linkedIds,
  recordFile,
  staysInFolder,
  unlistedStatuses,
} from "../../forge/entities.ts";
import { SCHEMAS_FOLDER } from "../../forge/project.ts";
import { type NewerField, newerField } from "../../schema/documents.ts";
import {
  type Explanation,
  expectation,
  explainViolation,
  fieldName,
  isUnknownField,
  realToolRefuses,
  recordViolations,
  type Violation,
} from "../../schema/explain.ts";
import type { Schema } from "../../schema/validator.ts";
import type { StoreView } from "../../store/view.ts";
import {
  type Change,
  type Finding,
  type FindingCode,
  MOST_REASONS,
  type Name,
  ownRemedy,
  type Remedy,
  replacedRecord,
  UNKNOWN,
} from "../change.ts";
import type { ProjectView } from "../project-view.ts";

/** Whether the violation is in a value that the caller gave, and not in one that is unknown, filled in or untouched. */
function isCallersDoing({ path, error }: Violation, change: Change): boolean {
  const [field = ""] = path;
  if (error.data === UNKNOWN) return false;
  // The real tool completes a date that has no time. If the result has a bad format, the caller's date was bad.
  if (change.filled?.includes(field) && error.keyword !== "format") return false;
  // update-status stores some statuses that the schema does not list, such as `escalated` for a bug.
  const isUnlistedStatus = field === "status" && unlistedStatuses(change.kind).includes(error.data as string);
  if (isUnlistedStatus && change.action !== "replace") return false;
  return change.sets?.some((set) => startsWith(path, set)) ?? true;
}

/**
 * Returns a test for a violation that the stored record has already, and for which the real tool would not refuse it.
 */
function carriedOver(change: Change, schema: Schema): (violation: Violation) => boolean {
  const stored = replacedRecord(change);
  const key = ({ path, error }: Violation): string => [error.keyword, ...path].join("\0");
  const old = new Set(stored && recordViolations(schema, stored).map(key));
  return (violation) =>
    old.has(key(violation)) &&
    (change.isDirect === true || !realToolRefuses(violation)) &&
    isSameValue(valueAt(stored, violation.path), valueAt(change.after, violation.path));
}

/** The command or file to which a message points for the schema's full list of fields and values. */
function sourceOf({ kind }: Change, schema: Schema): string {
  return ENTITIES.includes(kind as Entity) ? `store-cli describe ${kind}` : path.basename(schema.file);
}

/** Says what to put in each missing field that is not plain text, so that one more try is enough. */
function missingFieldsHint(missing: readonly Violation[], change: Change, schema: Schema): string | undefined {
  const fields = missing.slice(0, MOST_REASONS).flatMap(({ path, error }) => {
    const owner = path.length === 1 ? schema.json : error.parentSchema;
    const wanted = expectation(objectAt(owner, ["properties", path.at(-1) ?? ""]), sourceOf(change, schema));
    return wanted === "a string" ? [] : `${fieldName(path)} is ${wanted}`;
  });
  return fields.length > 0 ? `${fields.join("; ")}.` : undefined;
}

function fixFor({ path, error }: Violation, suggestion: Explanation["suggestion"], change: Change): Patch | undefined {
  const { kind, folder, after, filled = [] } = change;
  // A missing sprintId is taken from the folder that the event is filed under.
  if (staysInFolder(folder?.value) && error.params.missingProperty === folder.label)
    return [{ path, value: folder.value }];
  const stored = hasStatus(kind) && !change.isFromSet ? replacedRecord(change) : undefined;
  const isLeftOut = error.keyword === "required" && valueAt(after, path) === undefined;
  // The caller sent only the fields to change, so the fix takes all the others from the stored record. Adding only the
  // required ones would drop the optional ones.
  if (isLeftOut && path.length === 1 && valueAt(stored, path) !== undefined) return [{ path: [], base: stored }];
  if (!suggestion || !("name" in suggestion)) return suggestion && [{ path, ...suggestion }];
  // A misspelt field is not renamed if the caller has also given the field under its right name.
  const isTaken = valueAt(after, path.with(-1, suggestion.name)) !== undefined && !filled.includes(suggestion.name);
  return isTaken ? undefined : [{ path, ...suggestion }];
}

/** The example leaves a bad value out. If the field is required or is stored already, it gets a placeholder instead. */
function exampleFor({ path, error }: Violation, change: Change): Patch {
  const isNeeded =
    error.keyword === "required" || change.action !== "replace" || valueAt(replacedRecord(change), path) !== undefined;
  const isItem = /^\d+$/.test(path.at(-1) ?? "");
  return [{ path, value: isNeeded && !isUnknownField(error) && !isItem ? UNKNOWN : undefined }];
}

function codeOf({ error }: Violation): FindingCode {
  if (isUnknownField(error)) return "unknown-field";
  return error.params.missingProperty === undefined ? "bad-value" : "missing-field";
}

function toFinding(violation: Violation, change: Change, schema: Schema, view: ProjectView): Finding {
  const { reason, hint, suggestion } = explainViolation(violation, sourceOf(change, schema));
  const { path } = violation;
  const code = codeOf(violation);
  return {
    reason,
    code,
    path,
    value: code === "unknown-field" ? undefined : valueAt(change.after, path),
    remedy: change.action === "inspect" ? schemaRemedy(violation, suggestion, change, view.store) : undefined,
    hint: suggestion ? undefined : hint,
    fix: fixFor(violation, suggestion, change),
    example: exampleFor(violation, change),
  };
}

function faultFindings(
  violations: readonly Violation[],
  change: Change,
  recordSchema: Schema,
  view: ProjectView,
): Finding[] {
  if (violations.length === 0) return [];

  const isCarried = carriedOver(change, recordSchema);
  const fresh = violations.filter((violation) => !isCarried(violation));
  const missing = fresh.filter(({ error }) => error.keyword === "required");
  const hint = missing.length > 0 ? missingFieldsHint(missing, change, recordSchema) : undefined;
  const findings = fresh.map((violation, index): Finding => {
    // A message only counts the findings after these, so the time to explain them is saved.
    if (index >= MOST_REASONS && change.action !== "inspect")
      return { reason: `${fieldName(violation.path)} breaks the schema.`, example: exampleFor(violation, change) };
    const finding = toFinding(violation, change, recordSchema, view);
    return missing.includes(violation) ? { ...finding, hint } : finding;
  });
  // `set` gives no warning of old faults, because a user who mends one field at a time would see them on every call.
  const carried = change.isFromSet ? [] : violations.filter(isCarried).slice(0, MOST_REASONS);
  const warnings = carried.map(
    (violation) =>
      `carried over from the stored record: ${explainViolation(violation, sourceOf(change, recordSchema)).reason}`,
  );
  return [...findings, ...warnings.map((reason) => ({ reason, onlyWarns: true }))];
}

export function schema(change: Change, view: ProjectView): Finding[] {
  const recordSchema = change.after && view.schema(change.kind);
  if (!change.after || !recordSchema) return [];
  const outdated: Finding[] = [];
  const faults: Violation[] = [];
  for (const violation of recordViolations(recordSchema, change.after)) {
    const finding = outdatedSchema(violation, change, view);
    if (finding) outdated.push(finding);
    else if (isCallersDoing(violation, change)) faults.push(violation);
  }
  return [...faultFindings(faults, change, recordSchema, view), ...outdated, ...impossibleTimes(change)];
}

/**
 * Whether another record confirms that the name of the file or folder is an id, as when a task's sprint lists it. The
 * name alone proves nothing, because people make files such as `T2-login.json` and folders such as `archive`.
 */
function isConfirmedId(name: Name, { kind, folder, after }: Change, store: StoreView): boolean {
  const id = String(name.value);
  const recordOf = (entity: "sprint" | "task", other: string): JsonObject | undefined =>
    staysInFolder(other) ? store.read(recordFile(entity, other)).record : undefined;
  if (name === folder) return recordOf("sprint", id)?.sprintId === id;
  if (kind === "task")
    return linkedIds(after, "sprintId").some((sprint) => linkedIds(recordOf("sprint", sprint), "taskIds").includes(id));
  return kind === "sprint" && linkedIds(after, "taskIds").some((task) => recordOf("task", task)?.sprintId === id);
}

/** Sets a record's id to its file's name, or an event's sprintId to its folder's name. */
function placeRemedy(name: Name, change: Change, store: StoreView): Remedy | undefined {
  const path = [name.label];
  // An old Forge saved every feature as undefined.json.
  const isUnlikelyId = name.value === "undefined" || /\s/.test(String(name.value));
  if (isUnlikelyId) return undefined;
  const isConfirmed = isConfirmedId(name, change, store);
  if (name === change.folder && !isConfirmed) return undefined;
  const isAbsent = (valueAt(change.after, path) ?? "") === "";
  return ownRemedy(change, [{ path, value: name.value }], { isSafe: isAbsent && isConfirmed });
}

/**
 * Whether the suggested value is the stored one spelt properly, such as `draft` for ` Draft`, and no other would fit.
 */
function isRespelling({ error }: Violation, suggestion: unknown): boolean {
  if (error.keyword === "format") return suggestion !== UNKNOWN;
  if (error.keyword !== "enum" || typeof error.data !== "string") return false;
  const given = error.data.trim().toLowerCase();
  const fitting = stringsAt(error.params, ["allowedValues"]).filter((allowed) => allowed.toLowerCase() === given);
  return fitting.length === 1 && fitting[0] === suggestion;
}

function schemaRemedy(
  violation: Violation,
  suggestion: Explanation["suggestion"],
  change: Change,
  store: StoreView,
): Remedy | undefined {
  const { path, error } = violation;
  const { id, folder, after } = change;
  if (isUnknownField(error)) {
    const renamed = suggestion && "name" in suggestion ? path.with(-1, suggestion.name) : undefined;
    const isRenamed = renamed !== undefined && valueAt(after, renamed) === undefined;
    return ownRemedy(change, isRenamed ? [{ path: renamed, value: valueAt(after, path) }, { path }] : [{ path }]);
  }
  const byPlace = [id, folder].find((name) => name?.label === path.join());
  if (byPlace) return placeRemedy(byPlace, change, store);
  const value = suggestion && "value" in suggestion ? suggestion.value : UNKNOWN;
  return ownRemedy(change, [{ path, value }], { isSafe: isRespelling(violation, value) });
}

/** A command that copies Forge's schemas and their shared definitions. Its paths are absolute, so it runs anywhere. */
function copyCommand(from: string, to: string): string {
  const definitions = `${from}/_defs`;
  const rest = isFolder(definitions) ? [definitions, to] : [to];
  return `cp -R ${shellQuote(from)}/*.schema.json ${shellLine(rest)}`;
}

export function howToUpdate({ installedFolder }: NewerField, { project }: ProjectView): string {
  const target = path.resolve(project.base, SCHEMAS_FOLDER);
  const command = installedFolder && copyCommand(installedFolder, target);
  return command && !hasControls(command)
    ? `Update the schemas with: ${command}`
    : `Update the schemas as /forge:update does: copy the files in the schemas folder of Forge's plugin into ${SCHEMAS_FOLDER}.`;
}

/** Whether the change sets the field, something inside it, or something around it. */
function isSetBy({ sets }: Change, field: JsonPath): boolean {
  return sets?.some((set) => startsWith(set, field) || startsWith(field, set)) ?? true;
}

/**
 * Whether the field only gets a warning. It does if its value is stored already, or if it is in a summary, which Forge
 * stores without checking the record's schema. A `write` that the real tool would refuse for the field is blocked.
 */
function isAllowed(violation: Violation, { action, isDirect, before, after }: Change): boolean {
  if (action === "inspect") return true;
  if (action === "replace" && !isDirect && realToolRefuses(violation)) return false;
  const { path: field } = violation;
  return field[0] === "summaries" || isSameValue(valueAt(before.record, field), valueAt(after, field));
}

/**
 * The finding for a violation that an outdated schema causes. It has no fix or remedy, since those would drop the
 * field.
 *
 * Returns undefined for any other violation. It does so too for a blocked call that adds the field to a record that
 * lacks it: the usual finding's example leaves the field out, and so loses nothing that is stored.
 */
function outdatedSchema(violation: Violation, change: Change, view: ProjectView): Finding | undefined {
  const { path: field, error } = violation;
  if (!isUnknownField(error) || !isSetBy(change, field)) return undefined;
  const onlyWarns = isAllowed(violation, change);
  if (!onlyWarns && valueAt(change.before.record, field) === undefined) return undefined;
  const newer = newerField(field, view.hiddenSchemas(change.kind));
  if (!newer) return undefined;
  const problem = `the project's schemas are out of date: ${SCHEMAS_FOLDER}/${change.kind}.schema.json lacks Forge's field ${fieldName(field)}.`;
  const hint = howToUpdate(newer, view);
  // A scan shows the hint as its remedy and a block shows it too, but a warning on a call shows only its reason.
  const reason = onlyWarns && change.action !== "inspect" ? `${problem} ${hint}` : problem;
  return { reason, code: "outdated-schema", path: field, hint, onlyWarns };
}

const DAY_MS = 86_400_000;

/** Only the times that the caller gave count. One that the real tool fills in, or that was stored already, does not. */
function impossibleTimes({ kind, action, before, after, filled = [] }: Change): Finding[] {
  if (kind !== "event" || action === "inspect" || !after) return [];
  const fields = ["startTimestamp", "endTimestamp"];
  const timeIn = (field: string): number => (filled.includes(field) ? Number.NaN : Date.parse(String(after[field])));
  if (fields.every((field) => after[field] === before.record?.[field])) return [];
  const ahead = fields.find((field) => timeIn(field) > Date.now() + DAY_MS);
  if (ahead) return [{ reason: `${ahead} ${quote(after[ahead])} lies more than a day ahead.`, onlyWarns: true }];
  if (!(timeIn("endTimestamp") < timeIn("startTimestamp"))) return [];
  const reason = `the event ends at ${quote(after.endTimestamp)}, before it starts at ${quote(after.startTimestamp)}.`;
  return [{ reason, onlyWarns: true }];
}
