// Turns a schema into a standalone validator with ajv. A bundle of its own: it runs only when the cache misses.

import { _, Ajv2020 } from "ajv/dist/2020.js";
import standaloneCode from "ajv/dist/standalone/index.js";
import { isObject } from "../base/json/value.ts";
import { unicodeEscape } from "../base/text/escape.ts";
import { messageOf } from "../base/text/phrases.ts";
import { widenSchemaNode } from "../forge/allowances.ts";
import { type Documents, referencedName } from "./documents.ts";
import { stringFormats } from "./formats.ts";

function prepare(name: string, documents: Documents): object {
  const schema = JSON.parse(documents.get(name) ?? "{}", (key, value: unknown) => {
    if (isObject(value)) widenSchemaNode(value);
    if (key !== "$ref" || typeof value !== "string") return value;
    const [file = "", pointer = ""] = value.split("#");
    const target = file === "" ? name : referencedName(name, file);
    // The real tool follows no reference, so one that leads nowhere must not stop a call.
    return documents.has(target) ? `guard:/${encodeURI(target)}#${pointer}` : undefined;
  });
  // Documents are known by their file names, whatever they call themselves.
  return { ...schema, $schema: undefined, $async: undefined, $id: `guard:/${encodeURI(name)}` };
}

function standaloneValidator(documents: Documents): string {
  const ajv = new Ajv2020({
    allErrors: true,
    verbose: true,
    // A copy of the summary schema for each phase would treble the code that each call loads.
    inlineRefs: false,
    // Loops take less code than one test for each name.
    loopRequired: 2,
    loopEnum: 2,
    ownProperties: true,
    strict: false,
    strictNumbers: true,
    meta: false,
    validateSchema: false,
    // The real tool compiles patterns without the u flag.
    unicodeRegExp: false,
    logger: false,
    formats: stringFormats(),
    code: {
      source: true,
      optimize: 2,
      regExp: Object.assign((pattern: string) => new RegExp(pattern), { code: 'require("pattern")' }),
      formats: _`require("formats")`,
    },
  });
  const [root = {}, ...referenced] = [...documents.keys()].map((name) => prepare(name, documents));
  const code = standaloneCode(ajv, ajv.addSchema(referenced).compile(root));
  // One dash in a description would make V8 hold all of the code at two bytes a character.
  return code.replace(/[\u0080-\uffff]/g, unicodeEscape);
}

/** `source` is a CommonJS module that exports the validator of the first document. */
export function compileValidator(documents: Documents): { source?: string; problem?: string } {
  try {
    return { source: standaloneValidator(documents) };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}
