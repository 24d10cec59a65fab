// Tells whether a stored field is one that the guard itself asks to have removed.

import { isSameValue, type JsonPath } from "../../base/json/value.ts";
import { newerField } from "../../schema/outdated.ts";
import { recordViolations } from "../../schema/violations.ts";
import type { Change } from "../change.ts";
import type { ProjectView } from "../project-view.ts";

/** A field of Forge's that the project's schemas are merely too old for is good data, and does not count. */
export function isForbiddenField(field: JsonPath, { kind, before }: Change, view: ProjectView): boolean {
  const schema = view.schema(kind);
  if (!schema || !before.record) return false;
  const isUnknown = recordViolations(schema, before.record).some(
    ({ path, error }) => error.keyword.endsWith("Properties") && isSameValue(path, field),
  );
  return isUnknown && !newerField(field, view.hiddenSchemas(kind));
}
