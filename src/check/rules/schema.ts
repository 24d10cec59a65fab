// The rule `schema`: the record as it would be stored breaks the project's schema.

import path from "node:path";
import { isSameValue, objectAt, type Patch, startsWith, valueAt } from "../../base/json/value.ts";
import { unlistedStatuses } from "../../forge/allowances.ts";
import { ENTITIES, type Entity, hasStatus, staysInFolder } from "../../forge/entities.ts";
import { type Explanation, expectation, explainViolation, fieldName } from "../../schema/explain.ts";
import type { Schema } from "../../schema/validator.ts";
import { isUnknownField, realToolRefuses, recordViolations, type Violation } from "../../schema/violations.ts";
import { type Change, UNKNOWN } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import { impossibleTimes } from "./event-times.ts";
import { outdatedSchema } from "./outdated-schema.ts";
import { type Finding, type FindingCode, MOST_REASONS, replacedRecord } from "./rule.ts";
import { schemaRemedy } from "./schema-remedy.ts";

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
