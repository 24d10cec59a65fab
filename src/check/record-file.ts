import type { Payload } from "../base/json/payload.ts";
import { readPayloadBytes } from "../base/json/payload.ts";
import { objectFrom } from "../base/json/value.ts";
import { utf8Text } from "../base/text/decode.ts";
import { hasConflictMarkers } from "../store/source.ts";

/** Reads a stored file as the real tool does. A payload's limits do not apply to it. */
export function readRecordFile(bytes: Buffer): Payload {
  const record = objectFrom(utf8Text(bytes));
  if (record) return { record };
  const text = bytes.toString();
  if (text.trim() === "") return { problem: "is empty." };
  return {
    problem: hasConflictMarkers(text)
      ? "holds merge conflict markers."
      : (readPayloadBytes(bytes).problem ?? "is not JSON."),
  };
}
