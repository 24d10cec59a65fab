// Appends decisions to the project's hooks.log, in the lines that Forge's own hook writes and one more.
import fs from "node:fs";
import path from "node:path";
import { isFolder, statOf } from "../base/paths.ts";
import { clip, showName, toLines } from "../base/text/escape.ts";
import { type Call, UNKNOWN } from "../check/call/call.ts";
import { isBlocked, type Verdict } from "../check/decide.ts";
import type { Problem } from "../check/judge.ts";
import { MOST_REASONS } from "../check/rules/rule.ts";
import type { Project } from "../forge/project.ts";

export const FORGE_PREFIX = "[store-cli-intercept]";
export const GUARD_PREFIX = "[store-guard]";
export const REASON_SEPARATOR = "; ";

const ROTATE_AT = 10 * 1024 * 1024;
const LONGEST_PAYLOAD = 16_384;

export type Door = "shim" | "preload" | "hook" | "batch";

export interface LogContext {
  project: Project;
  door: Door;
  isAudit: boolean;
}

export function isAuditMode(env: NodeJS.ProcessEnv): boolean {
  return env.FORGE_HOOK_AUDIT === "1";
}

/** The current log, and the one before it. */
export function logFiles(project: Project): [current: string, rotated: string] {
  const file = path.join(project.base, ".forge/logs/hooks.log");
  return [file, `${file}.1`];
}

function append(project: Project, lines: readonly string[]): void {
  // doctor's trial calls would distort the report.
  if (process.env.STORE_GUARD_TRIAL === "1" || !isFolder(path.join(project.base, ".forge"))) return;
  const [file, rotated] = logFiles(project);
  const folder = path.dirname(file);
  const { O_WRONLY, O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
  try {
    if (!fs.existsSync(`${folder}/.gitignore`)) {
      fs.mkdirSync(folder, { recursive: true });
      fs.writeFileSync(`${folder}/.gitignore`, "*\n", { flag: "wx" });
    }
    if ((statOf(file)?.size ?? 0) >= ROTATE_AT) fs.renameSync(file, rotated);
  } catch {
    // Another writer got there first, or the append below fails too.
  }
  try {
    // The hook runs outside the sandbox, so it must not be led elsewhere by a link, nor hang on a pipe.
    const descriptor = fs.openSync(file, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK);
    fs.writeSync(descriptor, toLines(lines));
    fs.closeSync(descriptor);
  } catch {
    // The log never fails a call.
  }
}

function payloadOf({ name, args, argv, payload }: Call): string {
  const shown = name === "update-status" ? { entityId: args.id, field: args.field, value: args.value } : argv.slice(1);
  const text = JSON.stringify(payload?.record ?? shown, (_, value) => (value === UNKNOWN ? "?" : value));
  return text.length > LONGEST_PAYLOAD ? JSON.stringify(clip(text, LONGEST_PAYLOAD)) : text;
}

function reasonsOf(problems: readonly Problem[]): string {
  return problems
    .slice(0, MOST_REASONS)
    .map(({ reason }) => reason)
    .join(REASON_SEPARATOR);
}

function rulesOf(key: string, problems: readonly Problem[]): string {
  return problems.length > 0 ? ` ${key}=${[...new Set(problems.map(({ rule }) => rule))].join(",")}` : "";
}

function guardLine({ door, isAudit }: LogContext): string {
  return `${GUARD_PREFIX} time=${new Date().toISOString()} door=${door} mode=${isAudit ? "audit" : "enforce"}`;
}

/** When enforcing, only blocks and forced overrides are worth a line. */
export function logVerdict(logContext: LogContext, verdict: Verdict): void {
  const { call, change, blocks, warnings } = verdict;
  const overridden = isBlocked(verdict) || !call.argv.includes("--force") ? [] : verdict.overridden;
  if (!logContext.isAudit && blocks.length === 0 && overridden.length === 0) return;
  const entity = showName(change?.kind ?? call.args.entity ?? "none");
  let decision = "would-allow";
  if (isBlocked(verdict)) decision = `would-block reason=${reasonsOf(blocks)}`;
  else if (verdict.lookupFailed) decision = `lookup-failed entity=${entity} entityId=${showName(call.args.id ?? "")}`;
  const forced = overridden.length > 0 ? `${rulesOf("forced", overridden)} reason=${reasonsOf(overridden)}` : "";
  append(logContext.project, [
    `${FORGE_PREFIX} subcmd=${call.name} entity=${entity} payload=${payloadOf(call)}`,
    `${FORGE_PREFIX} decision=${decision}`,
    `${guardLine(logContext)}${rulesOf("rule", blocks)}${rulesOf("warned", warnings)}${forced}`,
  ]);
}

export function logFault(logContext: LogContext, message: string): void {
  append(logContext.project, [`${guardLine(logContext)} fault=${clip(message, 500)}`]);
}
