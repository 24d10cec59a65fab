// Gathers a schema and the files that it refers to, each from the first folder that has a readable one.
import path from "node:path";
import { type JsonObject, objectFrom } from "../base/json/value.ts";
import { readTextIfFile } from "../base/paths.ts";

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

/** Matches the file in a reference, such as `_defs/a.json` in `"$ref": "_defs/a.json#/b"`. */
const REFERENCED_FILE = /(?<="\$ref"\s*:\s*")[^"#]+/g;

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
    for (const reference of new Set(text.match(REFERENCED_FILE))) {
      const target = referencedName(from, reference.replaceAll("\\/", "/"));
      if (tried.has(target)) continue;
      tried.add(target);
      const found = findDocument(target, folders, warn);
      if (found) documents.set(target, found.text);
    }
  }
  return { ...root, documents };
}
