// Appends decisions to the project's hooks.log. Each has the two lines that Forge's own hook writes, and then a line
// of the guard's with what those cannot hold:
//
//   [store-cli-intercept] subcmd=update-status entity=task payload={…}
//   [store-cli-intercept] decision=would-block reason=…
//   [store-guard] time=… door=shim mode=enforce rule=transition agent=claude session=…

import fs from "node:fs";
import path from "node:path";
import {
  ignoreInGit,
  isFolder,
  makeSharedFolder,
  modeForWriters,
  OWNER_ONLY,
  shareLikeParent,
  statOf,
  wouldExpose,
} from "../base/paths.ts";
import { clip, listed, showName, toLines } from "../base/text.ts";
import { MOST_REASONS, UNKNOWN } from "../check/change.ts";
import type { Verdict } from "../check/decide.ts";
import type { Judgement, Problem } from "../check/judge.ts";
import type { Call } from "../check/verbs.ts";
import type { Project } from "../forge/project.ts";
import { type Author, currentAuthor } from "../history/author.ts";
import { currentLog, linkLogs } from "../history/git-links.ts";

export const FORGE_PREFIX = "[store-cli-intercept]";
export const GUARD_PREFIX = "[store-guard]";
export const REASON_SEPARATOR = "; ";

const ROTATE_AT_BYTES = 10 * 1024 * 1024;
const LONGEST_PAYLOAD = 16_384;
const LONGEST_FAULT = 500;

/** Where a change came from, as the `door` key stores it: one of the three doors, a command, or another Forge tool. */
export type Door = "shim" | "preload" | "hook" | "batch" | "set" | "undo" | "recover" | "status" | "scan" | "tool";

interface LogContext {
  project: Project;
  door: Door;
  isAudit: boolean;
  author: Author;
}

/** Either turns audit mode on. --audit sets only the guard's, since Forge's also turns off forge-cli's own blocks. */
export const AUDIT_VARIABLES = ["STORE_GUARD_AUDIT", "FORGE_HOOK_AUDIT"];

/** The advice for leaving audit mode, which names the variables that are set. */
export function auditRemedy(env: NodeJS.ProcessEnv): string {
  const also = env.FORGE_HOOK_AUDIT === "1" ? " FORGE_HOOK_AUDIT also turns off forge-cli's own blocks." : "";
  return `To enforce, unset ${listed(AUDIT_VARIABLES.filter((name) => env[name] === "1"))}.${also}`;
}

export function isAuditMode(env: NodeJS.ProcessEnv): boolean {
  return AUDIT_VARIABLES.some((name) => env[name] === "1");
}

/** The current log, and the one before it. */
export function logFiles(project: Project): [current: string, rotated: string] {
  const file = currentLog(project);
  return [file, `${file}.1`];
}

function append(project: Project, lines: readonly string[]): void {
  // The bad calls that doctor makes on purpose are not logged, since they would count as an agent's.
  if (process.env.STORE_GUARD_TRIAL === "1" || !isFolder(path.join(project.base, ".forge"))) return;
  const [file, rotated] = logFiles(project);
  const folder = path.dirname(file);
  const { O_WRONLY, O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
  try {
    makeSharedFolder(folder);
    ignoreInGit(folder);
    if ((statOf(file)?.size ?? 0) >= ROTATE_AT_BYTES) fs.renameSync(file, rotated);
  } catch {
    // Either another writer has just done the same, or the log cannot be written, which the append below deals with.
  }
  try {
    // The hook runs outside the agent's sandbox. These flags keep it from following a symlink that was put in the
    // log's place, and from hanging on a named pipe.
    const descriptor = fs.openSync(file, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK, OWNER_ONLY);
    const { size, nlink, mode } = fs.fstatSync(descriptor);
    // An earlier release, or Forge's own hook, may have left the log open to all.
    if (size === 0 || wouldExpose(mode, modeForWriters(fs.statSync(folder).mode)))
      for (const log of [file, rotated]) shareLikeParent(log, modeForWriters);
    fs.writeSync(descriptor, toLines(lines));
    fs.closeSync(descriptor);
    // A hard link in git's folder keeps the log when its worktree is removed.
    if (nlink === 1) linkLogs(project);
  } catch {
    // A log that cannot be written must not make the call fail.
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

/** Such as ` rule=schema,transition`. It is empty where there are no problems. */
function rulesField(key: string, problems: readonly Problem[]): string {
  return problems.length > 0 ? ` ${key}=${[...new Set(problems.map(({ rule }) => rule))].join(",")}` : "";
}

/** A name is percent-encoded, so that it stays one word and cannot pass for another key. */
function nameField(key: string, name: string | undefined): string {
  // encodeURIComponent throws on half a surrogate pair. Converting to a Buffer and back replaces any such half.
  return name ? ` ${key}=${encodeURIComponent(Buffer.from(name).toString())}` : "";
}

function guardLine({ door, isAudit, author }: LogContext, { rules, ending }: LogRecord): string {
  const opening = `${GUARD_PREFIX} time=${new Date().toISOString()} door=${door} mode=${isAudit ? "audit" : "enforce"}`;
  return opening + rules + nameField("agent", author.agent) + nameField("session", author.session) + ending;
}

/** A decision as the log will hold it. */
export interface LogRecord {
  /** The lines in the form of Forge's own hook. */
  lines: string[];
  /** The `rule=` and `warned=` of the guard's line. */
  rules: string;
  /** The end of the guard's line, which may be free text. */
  ending: string;
  /** When enforcing, an allowed change is logged only once it has landed. */
  isAllowed?: boolean;
}

/** When enforcing, only blocks, warnings and overrides are logged. */
function isLogged({ blocks, warnings, overridden }: Judgement, isAudit: boolean): boolean {
  return isAudit || blocks.length > 0 || warnings.length > 0 || overridden.length > 0;
}

/** A block's reasons are on the decision's line, and those of an allowed change end the guard's line. */
function endingOf({ blocks, warnings, overridden }: Judgement): string {
  if (blocks.length > 0) return "";
  if (overridden.length > 0) return `${rulesField("forced", overridden)} reason=${reasonsOf(overridden)}`;
  return warnings.length > 0 ? ` reason=${reasonsOf(warnings)}` : "";
}

/** `subject` is the first line's `subcmd=… entity=… payload=…`. `decisionIfAllowed` is used unless there is a block. */
function recordOf(subject: string, judgement: Judgement, decisionIfAllowed: string): LogRecord {
  const { blocks, warnings } = judgement;
  const decision = blocks.length > 0 ? `would-block reason=${reasonsOf(blocks)}` : decisionIfAllowed;
  const lines = [`${FORGE_PREFIX} ${subject}`, `${FORGE_PREFIX} decision=${decision}`];
  const rules = rulesField("rule", blocks) + rulesField("warned", warnings);
  return { lines, rules, ending: endingOf(judgement), isAllowed: blocks.length === 0 };
}

/** Returns undefined for a call that is not logged. */
export function verdictRecord(verdict: Verdict, isAudit: boolean): LogRecord | undefined {
  const { call, change, lookupFailed } = verdict;
  // The hook allows for a word such as $FLAG being --force. Only a literal --force is logged as an override.
  const judgement = call.argv.includes("--force") ? verdict : { ...verdict, overridden: [] };
  if (!isLogged(judgement, isAudit)) return undefined;
  const entity = showName(change?.kind ?? call.args.entity ?? "none");
  const decisionIfAllowed = lookupFailed
    ? `lookup-failed entity=${entity} entityId=${showName(call.args.id ?? "")}`
    : "would-allow";
  return recordOf(`subcmd=${call.name} entity=${entity} payload=${payloadOf(call)}`, judgement, decisionIfAllowed);
}

/** The record for a change that no store-cli call made, such as an edit. `origin` is logged in place of a verb. */
export function changeRecord(origin: string, judgement: Judgement, isAudit: boolean): LogRecord | undefined {
  if (!isLogged(judgement, isAudit)) return undefined;
  const { kind = "none", file } = judgement.change ?? {};
  const subject = `subcmd=${origin.replace(/\s/g, "_")} entity=${kind} payload=${JSON.stringify(file ? [file] : [])}`;
  return recordOf(subject, judgement, "would-allow");
}

export function faultRecord(message: string): LogRecord {
  return { lines: [], rules: "", ending: ` fault=${clip(message, LONGEST_FAULT)}` };
}

export function writeLog(context: LogContext, record: LogRecord | undefined): void {
  if (record) append(context.project, [...record.lines, guardLine(context, record)]);
}

/** A batch may have a record for each of its calls, and opening the log for each would slow it. */
const LINES_IN_A_WRITE = 300;

function writeRecords(
  project: Project,
  door: Door,
  records: Iterable<LogRecord>,
  isChosen: (record: LogRecord) => boolean,
): void {
  let context: LogContext | undefined;
  const lines: string[] = [];
  for (const record of records) {
    if (!isChosen(record)) continue;
    context ??= { project, door, isAudit: isAuditMode(process.env), author: currentAuthor(process.env) };
    lines.push(...record.lines, guardLine(context, record));
    if (lines.length >= LINES_IN_A_WRITE) append(project, lines.splice(0));
  }
  if (lines.length > 0) append(project, lines);
}

/** Blocks are logged at once, and in audit mode every decision is. Any other waits until its change has been made. */
function isLoggedAtOnce({ isAllowed }: LogRecord): boolean {
  return !isAllowed || isAuditMode(process.env);
}

export function logDecisions(project: Project, door: Door, records: Iterable<LogRecord>): void {
  writeRecords(project, door, records, isLoggedAtOnce);
}

/** Logs the warnings and overrides of a change that has been made. */
export function logCompleted(project: Project, door: Door, records: Iterable<LogRecord>): void {
  writeRecords(project, door, records, (record) => !isLoggedAtOnce(record));
}
