// schema: the record as it would be stored breaks the project's schema.
import { isDeepStrictEqual } from "node:util";
import { objectAt, startsWith, stringsAt, valueAt } from "../../base/json/value.ts";
import { quote } from "../../base/text/escape.ts";
import { listed } from "../../base/text/phrases.ts";
import { unlistedStatuses } from "../../forge/allowances.ts";
import { staysInFolder } from "../../forge/entities.ts";
import { expectation, explainViolation, fieldName } from "../../schema/explain.ts";
import type { Schema } from "../../schema/validator.ts";
import { realToolRefuses, recordViolations, type Violation } from "../../schema/violations.ts";
import type { Change } from "../change.ts";
import { UNKNOWN } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import { type Finding, MOST_REASONS, replacedRecord } from "./rule.ts";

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
    !realToolRefuses(violation) &&
    isDeepStrictEqual(valueAt(stored, violation.path), valueAt(change.after, violation.path));
}

/** Says what to put in each missing field, so that one more try is enough. */
function missingFieldsHint(missing: readonly Violation[], change: Change, schema: Schema): string {
  const always = stringsAt(schema.json, ["required"]);
  const fields = missing.slice(0, MOST_REASONS).map(({ path, error }) => {
    const owner = path.length === 1 ? schema.json : error.parentSchema;
    const wanted = expectation(objectAt(owner, ["properties", path.at(-1) ?? ""]));
    const { type } = change.after ?? {};
    const because = path.length === 1 && type && !always.includes(path[0] ?? "") ? `, for type ${quote(type)}` : "";
    return `${fieldName(path)} (${wanted}${because})`;
  });
  const filled =
    change.kind === "event" && change.filled?.length ? ` store-cli fills in ${listed(change.filled)}.` : "";
  return `Give a value, not empty or null, for: ${listed(fields)}.${filled}`;
}

function toFinding(violation: Violation, change: Change): Finding {
  const { reason, hint, meant } = explainViolation(violation);
  const { folder } = change;
  const { path, error } = violation;
  // An event's folder gives its sprintId, which is the field that gets forgotten.
  const isFolder = staysInFolder(folder?.value) && error.params.missingProperty === folder.label;
  if (isFolder) return { reason, hint, fix: [{ path, value: folder.value }] };
  const isTaken = meant && "name" in meant && valueAt(change.after, path.with(-1, meant.name)) !== undefined;
  return { reason, hint, fix: meant && !isTaken ? [{ path, ...meant }] : undefined };
}

export function schema(change: Change, view: ProjectView): Finding[] {
  const rules = change.after && view.schema(change.kind);
  if (!change.after || !rules) return [];
  const violations = recordViolations(rules, change.after).filter((violation) => isCallersDoing(violation, change));
  if (violations.length === 0) return [];

  const isCarried = carriedOver(change, rules);
  const fresh = violations.filter((violation) => !isCarried(violation));
  const missing = fresh.filter(({ error }) => error.keyword === "required");
  const hint = missing.length > 0 ? missingFieldsHint(missing, change, rules) : undefined;
  const findings = fresh.map((violation, index): Finding => {
    // The rest are only counted, so they need no explanation.
    if (index >= MOST_REASONS) return { reason: `${fieldName(violation.path)} breaks the schema.` };
    return { ...toFinding(violation, change), ...(missing.includes(violation) && { hint }) };
  });
  const carried = violations.filter(isCarried).slice(0, MOST_REASONS);
  const warnings = carried.map(
    (violation) => `carried over from the stored record: ${explainViolation(violation).reason}`,
  );
  return [...findings, ...warnings.map((reason) => ({ reason, onlyWarns: true }))];
}
