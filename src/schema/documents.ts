// Reads schemas as documents, without validating anything. It gathers a schema and the files that it refers to, each
// from the first folder that has a readable one, and finds the part that describes one field. A project's copy of the
// schemas can be older than its Forge, so a field that it lacks can also be looked up in the schemas that it hides.

import path from "node:path";
import { type JsonObject, type JsonPath, objectFrom, stringAt, valueAt } from "../base/json.ts";
import { readTextIfFile } from "../base/paths.ts";
import { packagePath } from "../base/runtime.ts";
import { widenSchemaNode } from "../forge/entities.ts";

/**
 * The texts of a schema and of the files that it refers to, by their paths in a folder of schemas. The schema is first.
 */
export type Documents = Map<string, string>;

interface SchemaFile {
  file: string;
  text: string;
  json: JsonObject;
}

export interface SchemaFiles extends SchemaFile {
  documents: Documents;
}

/**
 * The files in a schema's references, such as `_defs/a.json` in `"$ref": "_defs/a.json#/b"`. Every write needs them, and
 * compiling a pattern for the whole text would take longer than this.
 */
function referencedFiles(text: string): string[] {
  const [, ...afterKeys] = text.split('"$ref"');
  return afterKeys.flatMap((rest) => {
    const [between = "", reference = ""] = rest.split('"', 2);
    return (between.trim() === ":" && reference.split("#", 1)[0]) || [];
  });
}

/** Resolves a reference in the document named `from` to the name of another document. */
export function referencedName(from: string, reference: string): string {
  // Forge's schemas carry ids that start with "forge/", and a reference may use the id.
  return reference.startsWith("forge/") ? reference.slice("forge/".length) : path.join(path.dirname(from), reference);
}

function findDocument(
  name: string,
  folders: readonly string[],
  warn: (warning: string) => void,
): SchemaFile | undefined {
  // Some installs hold the shared definitions in .defs rather than _defs.
  const spellings = new Set([name, name.startsWith("_defs/") ? name.replace("_", ".") : name]);
  for (const folder of folders) {
    for (const spelling of spellings) {
      const file = `${folder}/${spelling}`;
      const text = readTextIfFile(file);
      if (text === undefined) continue;
      const json = objectFrom(text);
      if (json) return { file, text, json };
      warn(`${file} does not parse as a JSON schema, so the next one is used. Restore it from Forge.`);
    }
  }
  return undefined;
}

export function findSchemaFiles(
  name: string,
  folders: readonly string[],
  warn: (warning: string) => void,
): SchemaFiles | undefined {
  const root = findDocument(name, folders, warn);
  if (!root) return undefined;
  const documents: Documents = new Map([[name, root.text]]);
  const tried = new Set([name]);
  // The loop also visits the documents that it adds, and so follows their references too.
  for (const [from, text] of documents) {
    for (const reference of new Set(referencedFiles(text))) {
      const target = referencedName(from, reference.replaceAll("\\/", "/"));
      if (tried.has(target)) continue;
      tried.add(target);
      const found = findDocument(target, folders, warn);
      if (found) documents.set(target, found.text);
    }
  }
  return { ...root, documents };
}

/** Stops references that lead in a circle. */
const MOST_REFERENCES = 8;

type WithDocuments = Pick<SchemaFiles, "documents">;

const parsedDocuments = new WeakMap<WithDocuments, Map<string, unknown>>();

/** Parses a schema's documents once, and widens them to allow what Forge writes. */
function documentsOf(schema: WithDocuments): Map<string, unknown> {
  const parsed =
    parsedDocuments.get(schema) ??
    new Map([...schema.documents].map(([name, text]) => [name, JSON.parse(text, widenSchemaNode)]));
  parsedDocuments.set(schema, parsed);
  return parsed;
}

/** Returns undefined if the schema does not declare the field. */
export function fieldSchema(schema: WithDocuments | undefined, path: JsonPath): unknown {
  const documents = schema ? documentsOf(schema) : new Map<string, unknown>();
  let [name = ""] = documents.keys();
  let node = documents.get(name);
  for (const key of path) {
    node = valueAt(node, ["properties", key]) ?? (/^\d+$/.test(key) ? valueAt(node, ["items"]) : undefined);
    for (let hops = 0; hops < MOST_REFERENCES && stringAt(node, ["$ref"]); hops += 1) {
      const [file = "", pointer = ""] = stringAt(node, ["$ref"])?.split("#") ?? [];
      name = file ? referencedName(name, file) : name;
      node = valueAt(documents.get(name), pointer.split("/").slice(1));
    }
  }
  return node;
}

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
