// schema: the record as it would be stored breaks the project's schema.

import path from "node:path";
import type { Patch } from "../../base/json/patch.ts";
import { isSameValue, objectAt, startsWith, valueAt } from "../../base/json/value.ts";
import { unlistedStatuses } from "../../forge/allowances.ts";
import { ENTITIES, type Entity, isTracked, staysInFolder } from "../../forge/entities.ts";
import { type Explanation, expectation, explainViolation, fieldName } from "../../schema/explain.ts";
import type { Schema } from "../../schema/validator.ts";
import { realToolRefuses, recordViolations, type Violation } from "../../schema/violations.ts";
import { type Change, UNKNOWN } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import { outdatedSchema } from "./outdated-schema.ts";
import { type Finding, MOST_REASONS, replacedRecord } from "./rule.ts";
import { schemaRemedy } from "./schema-remedy.ts";

function isCallersDoing({ path, error }: Violation, change: Change): boolean {
  const [field = ""] = path;
  if (error.data === UNKNOWN) return false;
  // A date that the tool completes is still the caller's.
  if (change.filled?.includes(field) && error.keyword !== "format") return false;
  if (
    field === "status" &&
    change.action !== "replace" &&
    unlistedStatuses(change.kind).includes(error.data as string)
  ) {
    return false;
  }
  return change.sets?.some((set) => startsWith(path, set)) ?? true;
}

/** Tells the violations that the stored record has already, and that the real tool would let stand. */
function carriedOver(change: Change, schema: Schema): (violation: Violation) => boolean {
  const stored = replacedRecord(change);
  const key = ({ path, error }: Violation): string => [error.keyword, ...path].join("\0");
  const old = new Set(stored && recordViolations(schema, stored).map(key));
  return (violation) =>
    old.has(key(violation)) &&
    (change.isDirect === true || !realToolRefuses(violation)) &&
    isSameValue(valueAt(stored, violation.path), valueAt(change.after, violation.path));
}

/** Where all of a schema's fields and values can be read. */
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
  // An event's folder gives its sprintId, which is the field that gets forgotten.
  if (staysInFolder(folder?.value) && error.params.missingProperty === folder.label)
    return [{ path, value: folder.value }];
  const stored = isTracked(kind) && !change.isFromSet ? replacedRecord(change) : undefined;
  const isLeftOut = error.keyword === "required" && valueAt(after, path) === undefined;
  // The caller sent only the fields to change. Adding just the missing ones would destroy the rest.
  if (isLeftOut && path.length === 1 && valueAt(stored, path) !== undefined) return [{ path: [], base: stored }];
  if (!suggestion || !("name" in suggestion)) return suggestion && [{ path, ...suggestion }];
  const isTaken = valueAt(after, path.with(-1, suggestion.name)) !== undefined && !filled.includes(suggestion.name);
  return isTaken ? undefined : [{ path, ...suggestion }];
}

/** A value that cannot be stored is left out, unless the record needs or has one. */
function exampleFor({ path, error }: Violation, change: Change): Patch {
  const isUnknownField = error.keyword.endsWith("Properties");
  const isNeeded =
    error.keyword === "required" || change.action !== "replace" || valueAt(replacedRecord(change), path) !== undefined;
  const isItem = /^\d+$/.test(path.at(-1) ?? "");
  return [{ path, value: isNeeded && !isUnknownField && !isItem ? UNKNOWN : undefined }];
}

function toFinding(violation: Violation, change: Change, schema: Schema, view: ProjectView): Finding {
  const { reason, hint, suggestion } = explainViolation(violation, sourceOf(change, schema));
  const { path, error } = violation;
  const isUnknownField = error.keyword.endsWith("Properties");

  return {
    reason,
    code: isUnknownField ? "unknown-field" : error.params.missingProperty === undefined ? "bad-value" : "missing-field",
    path,
    value: isUnknownField ? undefined : valueAt(change.after, path),
    remedy: change.action === "inspect" ? schemaRemedy(violation, suggestion, change, view.store) : undefined,
    hint: suggestion ? undefined : hint,
    fix: fixFor(violation, suggestion, change),
    example: exampleFor(violation, change),
  };
}

function faultFindings(violations: readonly Violation[], change: Change, rules: Schema, view: ProjectView): Finding[] {
  if (violations.length === 0) return [];

  const isCarried = carriedOver(change, rules);
  const fresh = violations.filter((violation) => !isCarried(violation));
  const missing = fresh.filter(({ error }) => error.keyword === "required");
  const hint = missing.length > 0 ? missingFieldsHint(missing, change, rules) : undefined;
  const findings = fresh.map((violation, index): Finding => {
    // The rest are only counted, so they need no explanation.
    if (index >= MOST_REASONS && change.action !== "inspect")
      return { reason: `${fieldName(violation.path)} breaks the schema.`, example: exampleFor(violation, change) };
    return { ...toFinding(violation, change, rules, view), ...(missing.includes(violation) && { hint }) };
  });
  // Whoever mends one field of a faulty record need not hear of the others each time.
  const carried = change.isFromSet ? [] : violations.filter(isCarried).slice(0, MOST_REASONS);
  const warnings = carried.map(
    (violation) =>
      `carried over from the stored record: ${explainViolation(violation, sourceOf(change, rules)).reason}`,
  );
  return [...findings, ...warnings.map((reason) => ({ reason, onlyWarns: true }))];
}

export function schema(change: Change, view: ProjectView): Finding[] {
  const rules = change.after && view.schema(change.kind);
  if (!change.after || !rules) return [];
  const outdated: Finding[] = [];
  const faults: Violation[] = [];
  for (const violation of recordViolations(rules, change.after)) {
    const finding = outdatedSchema(violation, change, view);
    if (finding) outdated.push(finding);
    else if (isCallersDoing(violation, change)) faults.push(violation);
  }
  return [...faultFindings(faults, change, rules, view), ...outdated];
}
