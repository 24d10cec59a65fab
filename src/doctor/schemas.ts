// Reports where the schemas come from, and whether the project's copies are older than the Forge that it uses.

import path from "node:path";
import { type JsonPath, objectAt } from "../base/json/value.ts";
import { packagePath } from "../base/runtime.ts";
import { listed } from "../base/text/message.ts";
import type { ProjectView } from "../check/project-view.ts";
import { howToUpdate } from "../check/rules/schema.ts";
import { KINDS, type Kind } from "../forge/entities.ts";
import { hasBundledFields } from "../forge/transitions.ts";
import { groupedBy } from "../report/causes.ts";
import { fieldSchema, type NewerField, newerField, type SchemaFiles } from "../schema/documents.ts";
import { fieldName } from "../schema/explain.ts";
import { type Diagnosis, fine, note } from "./diagnosis.ts";

const FIELDS_NAMED = 3;
/** The deepest fields are those of a summary, such as summaries.plan.verdict. */
const DEEPEST_FIELD = 3;

interface LackingField extends NewerField {
  name: string;
}

/** The outermost fields below `parent` that the newer schema has and the used one lacks. */
function fieldsOnlyIn(newer: SchemaFiles, used: Pick<SchemaFiles, "documents">, parent: JsonPath = []): JsonPath[] {
  if (parent.length === DEEPEST_FIELD) return [];
  return Object.keys(objectAt(fieldSchema(newer, parent), ["properties"]) ?? {}).flatMap((key) => {
    const field = [...parent, key];
    return fieldSchema(used, field) === undefined ? [field] : fieldsOnlyIn(newer, used, field);
  });
}

/**
 * The fields that Forge's schema has and the project's lacks. Forge's schema is the one installed with its tools.
 * Without that, the bundled schema stands in, but only for a version of Forge that is known to have all of its fields.
 */
function lackingFields(kind: Kind, view: ProjectView, forgeVersion: string | undefined): LackingField[] {
  const used = view.schema(kind);
  const hidden = view.hiddenSchemas(kind);
  const forgeSchema = hidden.installed ?? (forgeVersion && hasBundledFields(forgeVersion) ? hidden.bundled : undefined);
  if (!used || !forgeSchema) return [];
  return fieldsOnlyIn(forgeSchema, used).flatMap((field) => {
    const newer = newerField(field, hidden);
    return newer ? [{ ...newer, name: `${kind}.${fieldName(field)}` }] : [];
  });
}

function sourceOf(kind: Kind, view: ProjectView): string {
  const file = view.schema(kind)?.file;
  if (file === undefined) return "unchecked";
  return path.dirname(file) === packagePath("schemas") ? "bundled" : path.dirname(file);
}

/** Names each source of schemas. Where there are several, each is followed by the kinds of record that it serves. */
function describeSources(view: ProjectView): string {
  const descriptions = groupedBy(KINDS, (kind) => sourceOf(kind, view)).map(({ items: kinds }) => {
    const source = sourceOf(kinds[0], view);
    return kinds.length < KINDS.length ? `${source} (${listed(kinds)})` : source;
  });
  return descriptions.join("; ");
}

export function diagnoseSchemas(view: ProjectView, forgeVersion: string | undefined): Diagnosis {
  const lacking = KINDS.flatMap((kind) => lackingFields(kind, view, forgeVersion));
  const [first] = lacking;
  if (!first) return fine("schemas", describeSources(view));
  const names = listed(
    lacking.map(({ name }) => name),
    FIELDS_NAMED,
  );
  return note("schemas", `the project's schemas are older than its Forge, and lack ${names}`, howToUpdate(first, view));
}
