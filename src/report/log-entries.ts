// Reads hooks.log as a stream of logged calls, whether the guard or Forge's own hook wrote them.
// log.ts shows the lines that one call has.

import fs from "node:fs";
import { unescape as percentDecoded } from "node:querystring";
import { createInterface } from "node:readline";
import type { Author } from "../history/author.ts";
import { FORGE_PREFIX, GUARD_PREFIX } from "./log.ts";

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
