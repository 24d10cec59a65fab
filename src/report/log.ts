// Appends decisions to the project's hooks.log, in the lines that Forge's own hook writes and one more.

import fs from "node:fs";
import path from "node:path";
import { isFolder, statOf } from "../base/paths.ts";
import { ignoreInGit, makeSharedFolder, shareLikeParent } from "../base/sharing.ts";
import { clip, showName, toLines } from "../base/text/escape.ts";
import { listed } from "../base/text/phrases.ts";
import type { Call } from "../check/call/call.ts";
import { UNKNOWN } from "../check/change.ts";
import type { Verdict } from "../check/decide.ts";
import type { Judgement, Problem } from "../check/judge.ts";
import { MOST_REASONS } from "../check/rules/rule.ts";
import type { Project } from "../forge/project.ts";

export const FORGE_PREFIX = "[store-cli-intercept]";
export const GUARD_PREFIX = "[store-guard]";
export const REASON_SEPARATOR = "; ";

const ROTATE_AT = 10 * 1024 * 1024;
const LONGEST_PAYLOAD = 16_384;

export type Door = "shim" | "preload" | "hook" | "batch" | "set" | "undo" | "recover" | "scan" | "tool";

export interface LogContext {
  project: Project;
  door: Door;
  isAudit: boolean;
}

/** The guard sets only the first. Forge's also turns off forge-cli's own blocks. */
export const AUDIT_VARIABLES = ["STORE_GUARD_AUDIT", "FORGE_HOOK_AUDIT"];

/** Says which of them to unset. */
export function auditRemedy(env: NodeJS.ProcessEnv): string {
  const also = env.FORGE_HOOK_AUDIT === "1" ? " FORGE_HOOK_AUDIT also turns off forge-cli's own blocks." : "";
  return `To enforce, unset ${listed(AUDIT_VARIABLES.filter((name) => env[name] === "1"))}.${also}`;
}

export function isAuditMode(env: NodeJS.ProcessEnv): boolean {
  return AUDIT_VARIABLES.some((name) => env[name] === "1");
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
    makeSharedFolder(folder);
    if (!statOf(`${folder}/.gitignore`)?.size) ignoreInGit(folder);
    if ((statOf(file)?.size ?? 0) >= ROTATE_AT) fs.renameSync(file, rotated);
  } catch {
    // Another writer got there first, or the append below fails too.
  }
  try {
    // The hook runs outside the sandbox, so it must not be led elsewhere by a link, nor hang on a pipe.
    const descriptor = fs.openSync(file, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK);
    if (fs.fstatSync(descriptor).size === 0) shareLikeParent(file);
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

/** A decision as the log will hold it. */
export interface LogRecord {
  /** The lines in the form of Forge's own hook. */
  lines: string[];
  /** The end of the guard's line. */
  details: string;
  /** When enforcing, an override is logged only once the change has landed. */
  isOverride?: boolean;
}

/** When enforcing, only blocks and overrides are logged. */
function isLogged({ blocks, overridden }: Judgement, isAudit: boolean): boolean {
  return isAudit || blocks.length > 0 || overridden.length > 0;
}

/** `subject` is the first line's `subcmd=… entity=… payload=…`. */
function recordOf(subject: string, { blocks, warnings, overridden }: Judgement, allowed: string): LogRecord {
  const isOverride = blocks.length === 0 && overridden.length > 0;
  const decision = blocks.length > 0 ? `would-block reason=${reasonsOf(blocks)}` : allowed;
  const forced = isOverride ? `${rulesOf("forced", overridden)} reason=${reasonsOf(overridden)}` : "";
  const lines = [`${FORGE_PREFIX} ${subject}`, `${FORGE_PREFIX} decision=${decision}`];
  return { lines, details: `${rulesOf("rule", blocks)}${rulesOf("warned", warnings)}${forced}`, isOverride };
}

export function verdictRecord(verdict: Verdict, isAudit: boolean): LogRecord | undefined {
  const { call, change, lookupFailed } = verdict;
  // The hook takes an unknown word for a possible --force, which is no override to count.
  const judgement = call.argv.includes("--force") ? verdict : { ...verdict, overridden: [] };
  if (!isLogged(judgement, isAudit)) return undefined;
  const entity = showName(change?.kind ?? call.args.entity ?? "none");
  const allowed = lookupFailed
    ? `lookup-failed entity=${entity} entityId=${showName(call.args.id ?? "")}`
    : "would-allow";
  return recordOf(`subcmd=${call.name} entity=${entity} payload=${payloadOf(call)}`, judgement, allowed);
}

/** For a change that no call made. `origin` names what did, in one word. */
export function changeRecord(origin: string, judgement: Judgement, isAudit: boolean): LogRecord | undefined {
  if (!isLogged(judgement, isAudit)) return undefined;
  const { kind = "none", file } = judgement.change ?? {};
  const subject = `subcmd=${origin.replace(/\s/g, "_")} entity=${kind} payload=${JSON.stringify(file ? [file] : [])}`;
  return recordOf(subject, judgement, "would-allow");
}

export function faultRecord(message: string): LogRecord {
  return { lines: [], details: ` fault=${clip(message, 500)}` };
}

export function writeLog(context: LogContext, record: LogRecord | undefined): void {
  if (record) append(context.project, [...record.lines, guardLine(context) + record.details]);
}

/** When enforcing, an override is left for logOverrides. Audit mode logs every decision when it is made. */
export function logDecisions(project: Project, door: Door, records: Iterable<LogRecord>): void {
  const isAudit = isAuditMode(process.env);
  for (const record of records) if (isAudit || !record.isOverride) writeLog({ project, door, isAudit }, record);
}

/** For a change that has landed. */
export function logOverrides(project: Project, door: Door, records: Iterable<LogRecord>): void {
  if (isAuditMode(process.env)) return;
  for (const record of records) if (record.isOverride) writeLog({ project, door, isAudit: false }, record);
}
