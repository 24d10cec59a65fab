// json: a payload, or the file that a call names, is not one JSON object.

import { showName } from "../../base/text/escape.ts";
import { type Call, type Change, indexOf, withArgument } from "../call/call.ts";
import type { Finding } from "./rule.ts";

export function json(call: Call, change: Change | undefined): Finding[] {
  const { payload } = call;
  if (payload && !payload.record) {
    const { problem, meant } = payload;
    const fix = (): string[] | undefined => (meant ? withArgument(call, indexOf(call, "json"), meant) : undefined);
    return [{ reason: `the payload ${problem}`, fix }];
  }
  const input = change?.input;
  return input?.payload.problem ? [{ reason: `the file ${showName(input.name)} ${input.payload.problem}` }] : [];
}
