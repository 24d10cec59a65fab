// What can come next in `store-guard set`: ids, fields, and after `field=` that field's values.

import { objectAt, stringsAt } from "../../base/json/value.ts";
import type { ProjectView } from "../../check/project-view.ts";
import { type EntityWithStatus, hasStatus } from "../../forge/entities.ts";
import { LINKS } from "../../forge/links.ts";
import { fieldSchema } from "../../schema/field-schema.ts";
import { nextStates, withoutLoneSetback } from "./candidates.ts";

/** A field and its operator, with any values up to the last comma, as in `status!=draft,`. */
const ASSIGNMENT_START = /^(?<start>(?<field>\w+)[-+!]?=(?:.*,)?)/s;

/** A condition or a forced assignment may name any status. Others are offered only those that are legal next for all of the `ids`. */
function valuesOf(
  field: string,
  entity: EntityWithStatus,
  ids: readonly string[],
  takesAnyStatus: boolean,
  view: ProjectView,
): readonly string[] {
  const link = LINKS.find((one) => one.from === entity && one.field === field);
  if (link) return view.store.ids(link.to);
  if (field !== "status") return stringsAt(fieldSchema(view.schema(entity), [field]), ["enum"]);
  const states = view.machine(entity)?.states ?? [];
  return takesAnyStatus
    ? states
    : states.filter((state) => ids.every((id) => nextStates(entity, id, view).includes(state)));
}

export function setCandidates(
  [entity, ...given]: readonly string[],
  word: string,
  view: ProjectView,
): readonly string[] {
  if (!hasStatus(entity)) return [];
  const fields = Object.keys(objectAt(view.schema(entity)?.json, ["properties"]));
  const flag = given.at(-1);
  if (flag === "--unset") return fields;
  const stored = view.store.ids(entity);
  const { start, field } = ASSIGNMENT_START.exec(word)?.groups ?? {};
  if (field) {
    const ids = given.filter((one) => stored.includes(one));
    const values = valuesOf(field, entity, ids, flag === "--where" || given.includes("--force"), view);
    return withoutLoneSetback(values, word.slice(start?.length)).map((value) => start + value);
  }
  const takesIds = flag !== "--where" && !given.some((one) => one.includes("="));
  return [...(takesIds ? stored : []), ...fields.map((name) => `${name}=`)];
}
