// Reads hooks.log as a stream of logged calls, whether the guard or Forge's own hook wrote them. log.ts shows the lines
// that one call has. For `store-guard log`, it counts what became of the calls, by which rules, and for what reasons.

import fs from "node:fs";
import { unescape as percentDecoded } from "node:querystring";
import { createInterface } from "node:readline";
import { objectFrom, valueFrom } from "../base/json.ts";
import { clip } from "../base/text.ts";
import type { Author } from "../history/author.ts";
import { authorName } from "./history.ts";
import { FORGE_PREFIX, GUARD_PREFIX, REASON_SEPARATOR } from "./log.ts";

export interface LogEntry extends Author {
  /** Such as `would-block`. It is absent for a fault of the guard, which belongs to no call. */
  decision?: string;
  verb?: string;
  entity?: string;
  payload?: string;
  reason?: string;
  isForced?: boolean;
  // The remaining fields come from the guard's line, so a call that Forge's own hook logged has none of them.
  time?: number;
  door?: string;
  isEnforced?: boolean;
  rules?: string[];
  warned?: string[];
  fault?: string;
}

/** Such as `subcmd=write entity=task payload={…}`. An unusual entity is in double quotes. */
const CALL_LINE = /^subcmd=(?<verb>\S+) entity=(?<entity>"(?:[^"\\]|\\.){0,999}"|\S*)(?: payload=(?<payload>.*))?/s;
/** After the decision comes a block's reason, Forge's note of `(--force…`, the entity of a failed lookup, or nothing. */
const DECISION_LINE =
  /^decision=(?<decision>[\w-]+)(?: reason=(?<reason>.*)| (?<force>\(--force)| entity=(?<entity>\S+))?/s;
/** The guard's line may end in free text, inside which no `key=value` counts. */
const FREE_TEXT = / (?:reason|fault)=(.*)/s;

function readGuardLine(line: string): LogEntry {
  const [fields = "", freeText] = line.split(FREE_TEXT);
  const field = (key: string): string | undefined => new RegExp(` ${key}=(\\S+)`).exec(fields)?.[1];
  const decodedField = (key: string): string | undefined => percentDecoded(field(key) ?? "") || undefined;
  const entry: LogEntry = {
    time: Date.parse(field("time") ?? "") || undefined,
    door: field("door"),
    isEnforced: field("mode") === "enforce",
    rules: field("rule")?.split(","),
    warned: field("warned")?.split(","),
    agent: decodedField("agent"),
    session: decodedField("session"),
  };
  if (line.startsWith(" fault=", fields.length)) entry.fault = freeText;
  if (field("forced")) {
    entry.isForced = true;
    entry.reason = freeText;
  }
  return entry;
}

/** A call has a subcmd line, a decision line and perhaps the guard's line. Any other line is passed over. */
export async function* entriesFrom(lines: AsyncIterable<string> | Iterable<string>): AsyncGenerator<LogEntry> {
  let entry: LogEntry = {};
  for await (const rawLine of lines) {
    const line = rawLine.trim();
    const forgeText = line.startsWith(FORGE_PREFIX) ? line.slice(FORGE_PREFIX.length).trimStart() : "";
    const call = CALL_LINE.exec(forgeText)?.groups;
    const decided = DECISION_LINE.exec(forgeText)?.groups;
    // A call that Forge's own hook logged has no closing line, so it ends where the next call starts.
    if ((call || decided) && entry.decision) {
      yield entry;
      entry = {};
    }
    if (call) entry = { verb: call.verb, entity: call.entity, payload: call.payload };
    else if (decided) {
      const { entity, decision, reason, force } = decided;
      entry = { entity, ...entry, decision, reason, isForced: force !== undefined };
    } else if (line.startsWith(GUARD_PREFIX)) {
      const fromGuard = readGuardLine(line);
      // The line of a fault is an entry by itself, and adds nothing to the call before it.
      if (entry.decision) yield fromGuard.fault ? entry : { ...entry, ...fromGuard };
      if (fromGuard.fault) yield fromGuard;
      entry = {};
    }
  }
  if (entry.decision) yield entry;
}

export async function* readLogEntries(files: readonly string[]): AsyncGenerator<LogEntry> {
  for (const file of files)
    yield* entriesFrom(createInterface({ input: fs.createReadStream(file), crlfDelay: Infinity }));
}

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
export interface ReasonCount {
  reason: string;
  count: number;
  example: string;
}

/** What became of a call. `would-block` is a call that only audit mode let through. */
export type CallOutcome = "blocked" | "would-block" | "forced" | "warned" | "no-record" | "allowed";

export interface LogSummary {
  calls: number;
  /** The counts by Forge's word for the decision, in which `would-allow` is any call that went ahead. */
  decisions: Record<string, number>;
  outcomes: Partial<Record<CallOutcome, number>>;
  rules: Record<string, number>;
  /** Whose calls were blocked, or would be: the agent and the session, as one name. */
  blockedAuthors: Record<string, number>;
  warnings: Record<string, number>;
  entities: Record<string, number>;
  doors: Record<string, number>;
  reasons: ReasonCount[];
  forced: { count: number; reasons: ReasonCount[] };
  faults: { count: number; reasons: ReasonCount[] };
  /** How many calls were left out because they have no time, and may be older than --since. */
  undated: number;
}

/** Counts how often each name is added, and keeps the first example of each. */
class Tally {
  total = 0;
  readonly #groups = new Map<string, ReasonCount>();

  add(name: string, example: () => string = () => ""): void {
    this.total += 1;
    const key = this.#groups.size < MOST_KINDS || this.#groups.has(name) ? name : "(others)";
    // The texts are copied, since V8 keeps a whole chunk of the file in memory for as long as a slice of it lives.
    // See https://github.com/nodejs/node/issues/25846
    const group = this.#groups.get(key) ?? structuredClone({ reason: key, count: 0, example: example() });
    group.count += 1;
    this.#groups.set(group.reason, group);
  }

  commonest(most: number = MOST_SHOWN): ReasonCount[] {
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

export function outcomeOf({ decision, isEnforced, isForced, warned }: LogEntry): CallOutcome {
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
