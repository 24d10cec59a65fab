// Streams the entries of a hooks.log, whether the guard or Forge's own hook wrote them.
import fs from "node:fs";
import { unescape as percentDecoded } from "node:querystring";
import { createInterface } from "node:readline";
import type { Author } from "../history/author.ts";
import { FORGE_PREFIX, GUARD_PREFIX } from "./log.ts";

export interface LogEntry extends Author {
  /** Absent for a fault of the guard's own, which stands alone. */
  decision?: string;
  verb?: string;
  entity?: string;
  payload?: string;
  reason?: string;
  isForced?: boolean;
  /** The rest comes from the guard's own line. */
  time?: number;
  door?: string;
  isEnforced?: boolean;
  rules?: string[];
  warned?: string[];
  fault?: string;
}

function readGuardLine(text: string): LogEntry {
  const [head = "", free] = text.split(/ (?:reason|fault)=(.*)/s);
  const field = (key: string): string | undefined => new RegExp(` ${key}=(\\S+)`).exec(head)?.[1];
  const name = (key: string): string | undefined => percentDecoded(field(key) ?? "") || undefined;
  const isFault = text.startsWith(" fault=", head.length);
  return {
    time: Date.parse(field("time") ?? "") || undefined,
    door: field("door"),
    isEnforced: field("mode") === "enforce",
    rules: field("rule")?.split(","),
    warned: field("warned")?.split(","),
    agent: name("agent"),
    session: name("session"),
    ...(isFault && { fault: free }),
    ...(field("forced") && { isForced: true, reason: free }),
  };
}

/** An entry is a subcmd line, a decision line and perhaps the guard's line. Any other line is passed over. */
export async function* entriesFrom(lines: AsyncIterable<string> | Iterable<string>): AsyncGenerator<LogEntry> {
  let entry: LogEntry = {};
  for await (const raw of lines) {
    const line = raw.trim();
    const rest = line.startsWith(FORGE_PREFIX) ? line.slice(FORGE_PREFIX.length).trimStart() : "";
    const call = /^subcmd=(\S+) entity=("(?:[^"\\]|\\.){0,999}"|\S*)(?: payload=(.*))?/s.exec(rest);
    const decided = /^decision=([\w-]+)(?: reason=(.*)| (\(--force)| entity=(\S+))?/s.exec(rest);
    if ((call || decided) && entry.decision) {
      yield entry;
      entry = {};
    }
    if (call) entry = { verb: call[1], entity: call[2], payload: call[3] };
    else if (decided)
      entry = { entity: decided[4], ...entry, decision: decided[1], reason: decided[2], isForced: !!decided[3] };
    else if (line.startsWith(GUARD_PREFIX)) {
      const more = readGuardLine(line);
      if (entry.decision) yield more.fault ? entry : { ...entry, ...more };
      if (more.fault) yield more;
      entry = {};
    }
  }
  if (entry.decision) yield entry;
}

export async function* readLogEntries(files: readonly string[]): AsyncGenerator<LogEntry> {
  for (const file of files)
    yield* entriesFrom(createInterface({ input: fs.createReadStream(file), crlfDelay: Infinity }));
}
