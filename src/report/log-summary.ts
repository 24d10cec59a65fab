// Sums up the log, to show what enforcing would block.

import { objectFrom } from "../base/json/value.ts";
import { clip } from "../base/text/escape.ts";
import { authorName } from "./author.ts";
import { REASON_SEPARATOR } from "./log.ts";
import type { LogEntry } from "./log-entries.ts";

const MOST_SHOWN = 10;
/** Keeps memory flat on a log of any length. */
const MOST_KINDS = 5000;

export interface Group {
  reason: string;
  count: number;
  example: string;
}

/** What became of a call. `would-block` is a call that only audit mode let through. */
export type Outcome = "blocked" | "would-block" | "forced" | "warned" | "no-record" | "allowed";

export interface LogSummary {
  calls: number;
  /** By the word in the log, which is Forge's: `would-allow` stands for any call that went ahead. */
  decisions: Record<string, number>;
  outcomes: Partial<Record<Outcome, number>>;
  rules: Record<string, number>;
  /** Whose calls were blocked, or would be: the agent and the session, as one name. */
  blockedAuthors: Record<string, number>;
  warnings: Record<string, number>;
  entities: Record<string, number>;
  doors: Record<string, number>;
  reasons: Group[];
  forced: { count: number; reasons: Group[] };
  faults: { count: number; reasons: Group[] };
  /** Entries left out because they may be older than asked for. */
  undated: number;
}

class Tally {
  total = 0;
  readonly #groups = new Map<string, Group>();

  add(name: string, example: () => string = () => ""): void {
    this.total += 1;
    const key = this.#groups.size < MOST_KINDS || this.#groups.has(name) ? name : "(others)";
    // A copy, since a slice of a line would keep a whole chunk of the file in memory.
    const group = this.#groups.get(key) ?? structuredClone({ reason: key, count: 0, example: example() });
    group.count += 1;
    this.#groups.set(group.reason, group);
  }

  commonest(most: number = MOST_SHOWN): Group[] {
    return [...this.#groups.values()].sort((a, b) => b.count - a.count).slice(0, most);
  }

  counts(): Record<string, number> {
    return Object.fromEntries(this.commonest(Infinity).map(({ reason, count }) => [reason, count]));
  }
}

/** Reasons without the ids and values that differ from call to call. */
function reasonKinds(reason: string): Set<string> {
  const masked = clip(reason, 8000).replace(/"(?:[^"\\]|\\.)*"/g, "…");
  const kinds = masked.split(REASON_SEPARATOR).map((one) => {
    const sentence = one.split(/\.(?: |$)/, 1)[0] ?? "";
    return clip(
      sentence
        .replace(/\b((?:for|of) (?:task|sprint|bug|feature|event)) \S*[^\s:]/, "$1")
        .replace(/ at position .*/, ""),
      160,
    );
  });
  return new Set(kinds);
}

/** Forge's own hook names no rule, and has only these two. */
function rulesOf({ rules, reason = "" }: LogEntry): string[] {
  return rules ?? [reason.includes("is not a legal transition") ? "transition" : "schema"];
}

export function outcomeOf({ decision, isEnforced, isForced, warned }: LogEntry): Outcome {
  if (decision === "would-block") return isEnforced ? "blocked" : "would-block";
  if (decision === "lookup-failed") return "no-record";
  if (isForced) return "forced";
  return warned ? "warned" : "allowed";
}

/** It is empty for a decision that was about no one record, such as one on a git command. */
function exampleOf({ verb, entity, payload }: LogEntry): string {
  if (entity === "none" && payload === "[]") return "";
  const { entityId, field, value } = (verb === "update-status" && objectFrom(payload)) || {};
  const words = [entityId, field, value].filter((word) => typeof word === "string");
  return clip(
    [verb, entity !== "none" && entity, ...(words.length > 0 ? words : [payload])].filter(Boolean).join(" "),
    200,
  );
}

export async function summariseLog(entries: AsyncIterable<LogEntry>, since: number | undefined): Promise<LogSummary> {
  const decisions = new Tally();
  const outcomes = new Tally();
  const rules = new Tally();
  const blockedAuthors = new Tally();
  const warnings = new Tally();
  const entities = new Tally();
  const doors = new Tally();
  const reasons = new Tally();
  const forced = new Tally();
  const faults = new Tally();
  let undated = 0;
  let lastTime = -Infinity;
  for await (const entry of entries) {
    // Forge's own hook writes no time, but its entry is no older than the one before it.
    lastTime = entry.time ?? lastTime;
    if (since !== undefined && lastTime < since) {
      if (entry.time === undefined) undated += 1;
      continue;
    }
    const { decision, reason, fault } = entry;
    if (fault || !decision) {
      faults.add(clip(fault ?? "", 300));
      continue;
    }
    const isBlock = decision === "would-block";
    decisions.add(isBlock && entry.isEnforced ? "blocked" : clip(decision, 40));
    outcomes.add(outcomeOf(entry));
    entities.add(clip(entry.entity ?? "unknown", 40));
    doors.add(clip(entry.door ?? "Forge's hook", 40));
    if (isBlock) blockedAuthors.add(clip(authorName(entry)));
    for (const rule of entry.warned ?? []) warnings.add(clip(rule, 40));
    for (const rule of isBlock ? rulesOf(entry) : []) rules.add(clip(rule, 40));
    for (const kind of isBlock ? reasonKinds(reason ?? "") : []) reasons.add(kind, () => exampleOf(entry));
    if (entry.isForced)
      forced.add([...reasonKinds(reason ?? "--force")].join(REASON_SEPARATOR), () => exampleOf(entry));
  }
  return {
    calls: decisions.total,
    decisions: decisions.counts(),
    outcomes: outcomes.counts(),
    rules: rules.counts(),
    blockedAuthors: blockedAuthors.counts(),
    warnings: warnings.counts(),
    entities: entities.counts(),
    doors: doors.counts(),
    reasons: reasons.commonest(),
    forced: { count: forced.total, reasons: forced.commonest() },
    faults: { count: faults.total, reasons: faults.commonest() },
    undated,
  };
}
