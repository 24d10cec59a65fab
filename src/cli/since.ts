// Reads the value of --since.
import { Failure } from "../base/failure.ts";
import { quote } from "../base/text/escape.ts";

const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

export function startTime(since: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([smhdw])$/.exec(since.trim()) ?? [];
  const time = /^\d{4}-\d\d-\d\d/.test(since)
    ? Date.parse(since)
    : Date.now() - Number(amount) * (SECONDS[unit] ?? 0) * 1000;
  if (Number.isNaN(time))
    throw new Failure(
      `--since takes an age such as 30m, 12h, 7d or 2w, or a date such as 2026-01-31, not ${quote(since)}.`,
    );
  return time;
}
