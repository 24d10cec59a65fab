// Turns a schema into the source code of a validator, with ajv. The build makes this file a bundle of its own,
// because ajv is slow to load and is needed only when the cache has no validator for the schema.

import { _, Ajv2020 } from "ajv/dist/2020.js";
import standaloneCode from "ajv/dist/standalone/index.js";
import { messageOf, unicodeEscape } from "../base/text.ts";
import { widenSchemaNode } from "../forge/entities.ts";
import { type Documents, referencedName } from "./documents.ts";
import { stringFormats } from "./formats.ts";

/**
 * Parses one document for ajv. It is widened to allow what Forge writes, and each `$ref` is rewritten to the id that
 * this function gives the target.
 */
function prepareDocument(name: string, documents: Documents): object {
  const schema = JSON.parse(documents.get(name) ?? "{}", (key, value: unknown) => {
    if (key !== "$ref" || typeof value !== "string") return widenSchemaNode(key, value);
    const [file = "", pointer = ""] = value.split("#");
    const target = file === "" ? name : referencedName(name, file);
    // A reference to a missing file is dropped. The real tool follows no references, so it would accept the call.
    return documents.has(target) ? `guard:/${encodeURI(target)}#${pointer}` : undefined;
  });
  // The id is made from the file's name, and replaces any `$id` that the document has.
  return { ...schema, $schema: undefined, $async: undefined, $id: `guard:/${encodeURI(name)}` };
}

function standaloneValidator(documents: Documents): string {
  const ajv = new Ajv2020({
    allErrors: true,
    verbose: true,
    // Inlining would copy the summary's schema for each phase, and treble the code that each call loads.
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
      // The generated code gets these two from HELPERS in validator.ts.
      regExp: Object.assign((pattern: string) => new RegExp(pattern), { code: 'require("pattern")' }),
      formats: _`require("formats")`,
    },
  });
  const [root = {}, ...referenced] = [...documents.keys()].map((name) => prepareDocument(name, documents));
  const code = standaloneCode(ajv, ajv.addSchema(referenced).compile(root));
  // One character such as a long dash in a description would make V8 store the whole code at two bytes a character.
  // On Node 24, this shows it: node -p 'v8.isStringOneByteRepresentation("a\u2014")'
  return code.replace(/[\u0080-\uffff]/g, unicodeEscape);
}

/** `source` is a CommonJS module that exports the first document's validator. If ajv fails, `problem` says why. */
export function compileValidator(documents: Documents): { source?: string; problem?: string } {
  try {
    return { source: standaloneValidator(documents) };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}
