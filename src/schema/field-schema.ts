// Finds the part of a schema that describes one field, and follows any `$ref` on the way.

import { isObject, type JsonPath, stringAt, valueAt } from "../base/json/value.ts";
import { widenSchemaNode } from "../forge/allowances.ts";
import { referencedName } from "./documents.ts";
import type { Schema } from "./validator.ts";

/** Stops references that lead in a circle. */
const MOST_REFERENCES = 8;

type WithDocuments = Pick<Schema, "documents">;

const parsedDocuments = new WeakMap<WithDocuments, Map<string, unknown>>();

/** Parses a schema's documents once, and widens them to allow what Forge writes. */
function documentsOf(schema: WithDocuments): Map<string, unknown> {
  const widen = (_: string, value: unknown): unknown => {
    if (isObject(value)) widenSchemaNode(value);
    return value;
  };
  const parsed =
    parsedDocuments.get(schema) ??
    new Map([...schema.documents].map(([name, text]) => [name, JSON.parse(text, widen)]));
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
