// Tells whether the schema forbids a field of the stored record. Dropping such a field is a repair, so the rules
// `dropped-fields` and `summaries` do not report it.

import { isSameValue, type JsonPath } from "../../base/json/value.ts";
import { newerField } from "../../schema/outdated.ts";
import { isUnknownField, recordViolations } from "../../schema/violations.ts";
import type { Change } from "../change.ts";
import type { ProjectView } from "../project-view.ts";

/** A field that a newer schema of Forge's has is not forbidden: it is good data, and the project's schema is old. */
export function isForbiddenField(field: JsonPath, { kind, before }: Change, view: ProjectView): boolean {
  const schema = view.schema(kind);
  if (!schema || !before.record) return false;
  const isUnknown = recordViolations(schema, before.record).some(
    ({ path, error }) => isUnknownField(error) && isSameValue(path, field),
  );
  return isUnknown && !newerField(field, view.hiddenSchemas(kind));
}
