// Parses a payload, which is the JSON object that a call passes to store-cli as an argument or in a file.
// The parsing is as strict as the real tool's, and the guard adds limits on size and depth.

import { isObject, type JsonObject } from "./json.ts";
import { explainSyntax } from "./json-syntax.ts";
import { utf8Text } from "./paths.ts";
import { quote } from "./text.ts";

export const PAYLOAD_BYTES = 1024 * 1024;
const PAYLOAD_LEVELS = 64;

export type Payload =
  | { record: JsonObject; problem?: undefined }
  /** `problem` completes a sentence such as "the payload …". `correctedText` is what the caller probably intended. */
  | { record?: undefined; problem: string; correctedText?: string };

export const NOT_UTF8 = "is not UTF-8 text, so store-cli would garble it: save it as UTF-8.";
export const TOO_LARGE: Payload = { problem: "is larger than the limit of 1 MiB." };

/** Matches a bracket, or a whole string so that the brackets inside it are skipped. */
const STRING_OR_BRACKET = /"[^"\\]*(?:\\.[^"\\]*)*"?|[{}[\]]/gs;

function isTooDeep(text: string): boolean {
  // Most payloads have too few brackets to be too deep, and need not pay for compiling the pattern.
  if (text.split("{").length + text.split("[").length <= PAYLOAD_LEVELS) return false;
  let depth = 0;
  for (const [token] of text.matchAll(STRING_OR_BRACKET)) {
    if (token === "{" || token === "[") depth += 1;
    else if (token === "}" || token === "]") depth = Math.max(0, depth - 1);
    if (depth > PAYLOAD_LEVELS) return true;
  }
  return false;
}

function notAnObject(value: unknown): Payload {
  if (typeof value === "string" && value.trimStart().startsWith("{")) {
    return { problem: "must be one JSON object, not a string. It was encoded as JSON twice.", correctedText: value };
  }
  const given = Array.isArray(value) ? "an array. Send one record in each call" : quote(value);
  return { problem: `must be one JSON object, not ${given}.` };
}

/** Parses a file's content. A byte-order mark is not stripped, because the real tool fails on one. */
export function readPayloadBytes(bytes: Buffer): Payload {
  const text = utf8Text(bytes);
  return text === undefined ? { problem: NOT_UTF8 } : readPayload(text);
}

export function readPayload(text: string): Payload {
  if (Buffer.byteLength(text) > PAYLOAD_BYTES) return TOO_LARGE;
  if (isTooDeep(text)) return { problem: `is nested deeper than the limit of ${PAYLOAD_LEVELS} levels.` };
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return explainSyntax(text);
  }
  return isObject(value) ? { record: value } : notAnObject(value);
}
