// The part of a schema that applies to one field, behind any references.

import { isObject, type JsonPath, stringAt, valueAt } from "../base/json/value.ts";
import { widenSchemaNode } from "../forge/allowances.ts";
import { referencedName } from "./documents.ts";
import type { Schema } from "./validator.ts";

const MOST_REFERENCES = 8;

type WithDocuments = Pick<Schema, "documents">;

const parsedDocuments = new WeakMap<WithDocuments, Map<string, unknown>>();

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
