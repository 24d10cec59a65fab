// Tells a field that no Forge knows from one that only the project's copy of the schemas is too old for.

import path from "node:path";
import type { JsonPath } from "../base/json/value.ts";
import { packagePath } from "../base/package-files.ts";
import { findSchemaFiles, type SchemaFiles } from "./documents.ts";
import { fieldSchema } from "./field-schema.ts";

/** The schemas of one kind that the project's own copy hides: those of the installed Forge, and the bundled one. */
export interface HiddenSchemas {
  installed?: SchemaFiles;
  bundled?: SchemaFiles;
}

/** `folders` are the places for schemas in their order, the first of which is the project's. */
export function hiddenSchemas(usedFile: string, folders: readonly string[]): HiddenSchemas {
  const [projectFolder, ...others] = folders;
  if (path.dirname(usedFile) !== projectFolder) return {};
  const bundledFolder = packagePath("schemas");
  // A hidden file checks nothing, so it needs no warning when it is broken.
  const firstIn = (searched: readonly string[]): SchemaFiles | undefined =>
    findSchemaFiles(path.basename(usedFile), searched, () => undefined);
  return { installed: firstIn(others.filter((folder) => folder !== bundledFolder)), bundled: firstIn([bundledFolder]) };
}

export interface NewerField {
  /** The folder of the installed Forge's schemas, where those have the field. */
  installedFolder?: string;
}

/** For a field that the project's schema lacks. Undefined where the newest Forge that the guard knows lacks it too. */
export function newerField(field: JsonPath, { installed, bundled }: HiddenSchemas): NewerField | undefined {
  if (fieldSchema(bundled, field) === undefined) return undefined;
  return installed && fieldSchema(installed, field) !== undefined
    ? { installedFolder: path.dirname(installed.file) }
    : {};
}
