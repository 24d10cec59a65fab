// A phase summary is what Forge keeps of one phase of a task or bug, such as its plan or its code review.

import { isObject } from "../base/json/value.ts";

export interface SummaryGist {
  objective: string;
  /** A review's verdict is `approved` or `revision`. Other phases have none, or `n/a`. */
  verdict: string | undefined;
}

/** What a reader wants first from a summary. It is undefined for a value that is no summary. */
export function summaryGist(value: unknown): SummaryGist | undefined {
  if (!isObject(value) || typeof value.objective !== "string") return undefined;
  return { objective: value.objective, verdict: typeof value.verdict === "string" ? value.verdict : undefined };
}
