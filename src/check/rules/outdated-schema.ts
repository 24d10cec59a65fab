// Part of the rule `schema`: a record has a field that Forge writes, but the project's copy of the schemas is too old
// to list it. The field is good data, so the advice is to update the schemas and never to remove the field.

import path from "node:path";
import { isSameValue, type JsonPath, startsWith, valueAt } from "../../base/json/value.ts";
import { isFolder } from "../../base/paths.ts";
import { hasControls, shellLine, shellQuote } from "../../base/text/message.ts";
import { SCHEMAS_FOLDER } from "../../forge/project.ts";
import { fieldName } from "../../schema/explain.ts";
import { type NewerField, newerField } from "../../schema/outdated.ts";
import { isUnknownField, realToolRefuses, type Violation } from "../../schema/violations.ts";
import type { Change } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import type { Finding } from "./rule.ts";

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
export function outdatedSchema(violation: Violation, change: Change, view: ProjectView): Finding | undefined {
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
