// Counts the calls in the log for `store-guard log`: what became of them, by which rules, and for what reasons.

import { objectFrom, valueFrom } from "../base/json/value.ts";
import { clip } from "../base/text/message.ts";
import { authorName } from "./author.ts";
import { REASON_SEPARATOR } from "./log.ts";
import type { LogEntry } from "./log-entries.ts";

const MOST_SHOWN = 10;
/** A tally tells this many names apart and counts the rest as "(others)", so that a long log needs no more memory. */
const MOST_KINDS = 5000;
// These lengths are in characters.
const LONGEST_NAME = 40;
const LONGEST_REASON_READ = 8000;
const LONGEST_REASON_KIND = 160;
const LONGEST_EXAMPLE = 200;
const LONGEST_FAULT = 300;

/** The calls that share one kind of reason, with one of them as an example. */
export interface Group {
  reason: string;
  count: number;
  example: string;
}

/** What became of a call. `would-block` is a call that only audit mode let through. */
export type Outcome = "blocked" | "would-block" | "forced" | "warned" | "no-record" | "allowed";

export interface LogSummary {
  calls: number;
  /** The counts by Forge's word for the decision, in which `would-allow` is any call that went ahead. */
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
  /** How many calls were left out because they have no time, and may be older than --since. */
  undated: number;
}

/** Counts how often each name is added, and keeps the first example of each. */
class Tally {
  total = 0;
  readonly #groups = new Map<string, Group>();

  add(name: string, example: () => string = () => ""): void {
    this.total += 1;
    const key = this.#groups.size < MOST_KINDS || this.#groups.has(name) ? name : "(others)";
    // The texts are copied, since V8 keeps a whole chunk of the file in memory for as long as a slice of it lives.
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

const QUOTED_VALUE = /"(?:[^"\\]|\\.)*"/g;
const SENTENCE_END = /\.(?: |$)/;
/** Such as `for task T1`. Its first group is the words before the id. */
const NAMED_RECORD = /\b((?:for|of) (?:task|sprint|bug|feature|event)) \S*[^\s:]/;
const JSON_ERROR_POSITION = / at position .*/;

/** The first sentence of each of a call's reasons, without the ids and values that differ from call to call. */
function reasonKinds(reasons: string): Set<string> {
  const withoutValues = clip(reasons, LONGEST_REASON_READ).replace(QUOTED_VALUE, "…");
  const kinds = withoutValues.split(REASON_SEPARATOR).map((reason) => {
    const [sentence = ""] = reason.split(SENTENCE_END, 1);
    return clip(sentence.replace(NAMED_RECORD, "$1").replace(JSON_ERROR_POSITION, ""), LONGEST_REASON_KIND);
  });
  return new Set(kinds);
}

/** Forge's own hook logs no rule. It checks only transitions and schemas, so its reason tells which it was. */
function rulesOf({ rules, reason = "" }: LogEntry): string[] {
  return rules ?? [reason.includes("is not a legal transition") ? "transition" : "schema"];
}

export function outcomeOf({ decision, isEnforced, isForced, warned }: LogEntry): Outcome {
  if (decision === "would-block") return isEnforced ? "blocked" : "would-block";
  if (decision === "lookup-failed") return "no-record";
  if (isForced) return "forced";
  return warned ? "warned" : "allowed";
}

/** A call that carries no record, such as `delete task T1`, is logged with the list of its arguments as its payload. */
function argumentsIn(payload: string | undefined): unknown[] | undefined {
  const value = valueFrom(payload);
  return Array.isArray(value) ? value : undefined;
}

/** Such as `update-status task T1 status done`. It is empty for a decision about no one record, as on a git command. */
function exampleOf({ verb, entity, payload }: LogEntry): string {
  if (entity === "none" && payload === "[]") return "";
  const loggedArguments = argumentsIn(payload);
  if (loggedArguments) return clip([verb, ...loggedArguments].join(" "), LONGEST_EXAMPLE);
  const { entityId, field, value } = (verb === "update-status" && objectFrom(payload)) || {};
  const statusWords = [entityId, field, value].filter((word) => typeof word === "string");
  const details = statusWords.length > 0 ? statusWords : [payload];
  const words = entity === "none" ? [verb, ...details] : [verb, entity, ...details];
  return clip(words.filter(Boolean).join(" "), LONGEST_EXAMPLE);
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
      faults.add(clip(fault ?? "", LONGEST_FAULT));
      continue;
    }
    const isBlock = decision === "would-block";
    decisions.add(isBlock && entry.isEnforced ? "blocked" : clip(decision, LONGEST_NAME));
    outcomes.add(outcomeOf(entry));
    entities.add(clip(entry.entity ?? "unknown", LONGEST_NAME));
    doors.add(clip(entry.door ?? "Forge's hook", LONGEST_NAME));
    for (const rule of entry.warned ?? []) warnings.add(clip(rule, LONGEST_NAME));
    if (isBlock) {
      blockedAuthors.add(clip(authorName(entry)));
      for (const rule of rulesOf(entry)) rules.add(clip(rule, LONGEST_NAME));
      for (const kind of reasonKinds(reason ?? "")) reasons.add(kind, () => exampleOf(entry));
    }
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
