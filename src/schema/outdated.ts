// A project's copy of the schemas can be older than its Forge. When that copy lacks a field, this file tells whether
// the field is a mistake or the copy is out of date.

import path from "node:path";
import type { JsonPath } from "../base/json/value.ts";
import { packagePath } from "../base/runtime.ts";
import { findSchemaFiles, type SchemaFiles } from "./documents.ts";
import { fieldSchema } from "./field-schema.ts";

/**
 * The schemas of one kind that go unused because the project has its own copy: the installed Forge's, and the one that
 * is bundled with the guard.
 */
export interface HiddenSchemas {
  installed?: SchemaFiles;
  bundled?: SchemaFiles;
}

/**
 * `folders` are the folders that are searched for schemas, with the project's first. Nothing is hidden unless
 * `usedFile`, the schema in use, is the project's.
 */
export function hiddenSchemas(usedFile: string, folders: readonly string[]): HiddenSchemas {
  const [projectFolder, ...others] = folders;
  if (path.dirname(usedFile) !== projectFolder) return {};
  const bundledFolder = packagePath("schemas");
  // No record is checked against a hidden schema, so a broken one needs no warning.
  const firstIn = (searched: readonly string[]): SchemaFiles | undefined =>
    findSchemaFiles(path.basename(usedFile), searched, () => undefined);
  return { installed: firstIn(others.filter((folder) => folder !== bundledFolder)), bundled: firstIn([bundledFolder]) };
}

export interface NewerField {
  /** The folder of the installed Forge's schemas, where those have the field. */
  installedFolder?: string;
}

/**
 * Call this for a field that the project's schema lacks. It returns undefined if the bundled schema lacks it too, which
 * means that the field is a mistake.
 */
export function newerField(field: JsonPath, { installed, bundled }: HiddenSchemas): NewerField | undefined {
  if (fieldSchema(bundled, field) === undefined) return undefined;
  return installed && fieldSchema(installed, field) !== undefined
    ? { installedFolder: path.dirname(installed.file) }
    : {};
}
