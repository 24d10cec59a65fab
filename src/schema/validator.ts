// Gives a schema's validator, from the cache where it can.

import type { ErrorObject, ValidateFunction } from "ajv";
import { type Cache, fingerprint, readEntry, writeEntry } from "../base/cache.ts";
import { asModuleFunction, runCached } from "../base/code-cache.ts";
import { isSameValue, type JsonObject } from "../base/json/value.ts";
import { BUILD_ID } from "../base/package-files.ts";
import { isDateTime } from "../forge/allowances.ts";
import { compileValidator } from "./compile.ts";
import type { Documents, SchemaFiles } from "./documents.ts";
import { stringFormats } from "./formats.ts";
import { boundedPattern } from "./pattern.ts";

export interface Schema {
  file: string;
  json: JsonObject;
  /** Itself and the files that it refers to. */
  documents: Documents;
  validate(value: unknown): ErrorObject[];
}

function formatTest(name: string): (text: string) => boolean {
  if (name === "date-time") return isDateTime;
  // Forge checks no other format, and an empty link is one that is not there yet.
  return (text) => text === "" || (stringFormats()[name]?.(text) ?? true);
}

/** What generated code requires. It could not find these from a cache folder. */
const HELPERS: Record<string, unknown> = {
  formats: new Proxy({}, { get: (_, name: string) => formatTest(name) }),
  pattern: boundedPattern,
  "ajv/dist/runtime/equal": { default: isSameValue },
  "ajv/dist/runtime/ucs2length": { default: (text: string): number => [...text].length },
};

/** Undefined, with a warning, for a schema that ajv cannot compile: guessing at it could block a good call. */
export function loadValidator(files: SchemaFiles, cache: Cache, warn: (warning: string) => void): Schema | undefined {
  const content = [BUILD_ID, ...[...files.documents].flat(), ""].join("\0");
  const name = `validator-${fingerprint(content)}`;
  const key = Buffer.from(content);
  let code = readEntry(cache, name, key);
  if (!code) {
    const { source, problem } = compileValidator(files.documents);
    if (source === undefined) {
      warn(`${files.file} is not a valid JSON schema (${problem}), so nothing was checked against it.`);
      return undefined;
    }
    code = Buffer.from(asModuleFunction(source));
    writeEntry(cache, name, key, code);
  }
  const generated = { name, key, source: code.toString(), filename: name };
  const validate = runCached<ValidateFunction>(cache, generated, (helper) => HELPERS[helper]);
  return {
    file: files.file,
    json: files.json,
    documents: files.documents,
    validate: (value) => (validate(value) ? [] : (validate.errors ?? [])),
  };
}
