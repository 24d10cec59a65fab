import { isUtf8 } from "node:buffer";
import type { Payload } from "../base/json/payload.ts";
import { readPayloadBytes } from "../base/json/payload.ts";
import { objectFrom } from "../base/json/value.ts";
import { hasConflictMarkers } from "../store/source.ts";

/** Reads a stored file as the real tool does. A payload's limits do not apply to it. */
export function readRecordFile(bytes: Buffer): Payload {
  const text = bytes.toString();
  const record = isUtf8(bytes) ? objectFrom(text) : undefined;
  if (record) return { record };
  if (text.trim() === "") return { problem: "is empty." };
  return {
    problem: hasConflictMarkers(text)
      ? "holds merge conflict markers."
      : (readPayloadBytes(bytes).problem ?? "is not JSON."),
  };
}
