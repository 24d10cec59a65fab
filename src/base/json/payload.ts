// Reads a payload as the real tool does, within the guard's limits.

import { utf8Text } from "../text/decode.ts";
import { quote } from "../text/escape.ts";
import { explainSyntax } from "./syntax.ts";
import { isObject, type JsonObject } from "./value.ts";

export const PAYLOAD_BYTES = 1024 * 1024;
const PAYLOAD_LEVELS = 64;

export type Payload =
  | { record: JsonObject; problem?: undefined }
  /** `problem` completes a sentence such as "the payload …"; `correctedText` is the text that was probably intended. */
  | { record?: undefined; problem: string; correctedText?: string };

export const NOT_UTF8 = "is not UTF-8 text, so store-cli would garble it: save it as UTF-8.";
export const TOO_LARGE: Payload = { problem: "is larger than the limit of 1 MiB." };

function isTooDeep(text: string): boolean {
  // Few payloads have this many brackets, and splitting is much quicker than the pattern.
  if (text.split("{", PAYLOAD_LEVELS).length + text.split("[", PAYLOAD_LEVELS).length <= PAYLOAD_LEVELS) return false;
  let depth = 0;
  for (const [token] of text.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"?|[{}[\]]/gs)) {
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

/** For a file's bytes. A byte-order mark is kept, since the real tool trips on it. */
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
