// The rule `json`: a call's payload, or the file that it names, is not one JSON object.

import { NOT_UTF8 } from "../../base/json/payload.ts";
import { type Call, positionOf, withArgument } from "../call.ts";
import { type Change, type Finding, subjectOf } from "../change.ts";

/** Judges the <json> argument. It takes the call, because a payload that cannot be parsed gives no Change. */
export function payloadJson(call: Call): Finding[] {
  const { payload } = call;
  if (!payload || payload.record) return [];
  const { problem, correctedText } = payload;
  const fixCall = (): string[] | undefined =>
    correctedText ? withArgument(call, positionOf(call, "json"), correctedText) : undefined;
  return [{ reason: `the payload ${problem}`, fixCall }];
}

export function json(change: Change): Finding[] {
  const { action, input, before } = change;
  if (input?.payload.problem) return [{ reason: `${input.name} ${input.payload.problem}` }];
  if (action !== "amend" || before.flaw !== "encoding") return [];
  return [{ reason: `the stored ${subjectOf(change)} ${NOT_UTF8}`, onlyWarns: true }];
}
