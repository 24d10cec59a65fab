// Words the findings of a scan in three forms: a line for each, a group for each cause with one command that mends all
// of its records, and the annotations that GitHub Actions shows beside the files of a pull request.

import path from "node:path";
import { isFailure, isTerminal, STDOUT } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { counted, escapeControls, listed, toLines, withFullStop, wrap } from "../base/text.ts";
import { matchingRecords, readSetWords } from "../batch/set.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import type { Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { CONFIG_FILE } from "../forge/project.ts";
import { patchWords, setTarget } from "../report/as-set.ts";
import type { Line } from "../report/block.ts";
import { groupedBy } from "../report/causes.ts";
import { type Paint, paintFor } from "../report/display.ts";
import { mendWith, remedyIn, type ScanFinding, type Scanned } from "./findings.ts";

export interface FindingGroup {
  findings: Findings;
  /** There is one remedy for the whole group, unless each record needs a value of its own. */
  remedies: string[];
}

type Findings = [ScanFinding, ...ScanFinding[]];

/** A command names up to this many records by their ids. For more, it uses --where if it can. */
const MOST_IDS = 4;

/** The condition of `set --where` that records with this problem meet: a field is absent, is present, or has a value. */
function conditionOf({ code, path = [], value }: Problem): string {
  const field = path.join(".");
  if (code === "missing-field") return `no:${field}`;
  if (code === "unknown-field") return `has:${field}`;
  return value === "" ? `no:${field}` : `${field}=${value}`;
}

/** The --where option that matches these files and no others, if there is one. */
function whereOptionFor(
  [{ problem }]: Findings,
  entity: string,
  words: string[],
  files: ReadonlySet<string>,
  view: ProjectView,
): string[] | undefined {
  const where = ["--where", conditionOf(problem)];
  try {
    const matched = matchingRecords(readSetWords([entity, ...where, ...words]), view, []);
    return matched.size === files.size && [...files].every((file) => matched.has(file)) ? where : undefined;
  } catch (error) {
    if (isFailure(error)) return undefined;
    throw error;
  }
}

interface FixOffer {
  /** Whether `scan --fix` may be the remedy. It mends stored records, so it is of no use for a commit. */
  mayFix: boolean;
}

/** The one remedy for findings that all need the same change. */
function remedyOfAll(findings: Findings, view: ProjectView, { mayFix }: FixOffer): string {
  const [{ change, remedy }] = findings;
  if (change?.isSafe && mayFix) return mendWith(["store-guard", "scan", "--fix"]);
  if (!change || findings.length === 1) return remedy;
  const files = new Set(findings.flatMap((finding) => finding.change?.file ?? []));
  const entity = setTarget(change.file)?.[0] ?? "";
  const words = patchWords(change.patch) ?? [];
  const where = files.size > MOST_IDS ? whereOptionFor(findings, entity, words, files, view) : undefined;
  const selection = where ?? [...files].flatMap((file) => setTarget(file)?.[1] ?? []);
  return mendWith(["store-guard", "set", entity, ...selection, ...words]);
}

/** The groups of faults come before those of warnings. Within each level, the largest group comes first. */
export function groupFindings(
  findings: readonly ScanFinding[],
  view: ProjectView,
  { mayFix }: FixOffer,
): FindingGroup[] {
  const listing = view.withFullListings();
  // Records share a command only if they hold the same wrong value. Otherwise it would erase their difference.
  const remedyKey = ({ change, remedy, problem }: ScanFinding): string => {
    if (!change) return remedy;
    return change.isSafe && mayFix ? "" : JSON.stringify([change.patch, problem.value]);
  };
  const groupKey = ({ level, cause, change, isAllowed }: ScanFinding): string =>
    JSON.stringify([level, cause, !!change, !!change?.isSafe, !!isAllowed]);
  return groupedBy(findings, groupKey)
    .sort((one, other) => one.items[0].level.localeCompare(other.items[0].level) || other.count - one.count)
    .map(({ items }) => ({
      findings: items,
      remedies: groupedBy(items, remedyKey).map((alike) => remedyOfAll(alike.items, listing, { mayFix })),
    }));
}

const INDENT = 9;
const FILES_SHOWN = 3;

/** `remedyFolder` is the folder that the remedy's command must run in, where the reader may be in another. */
export function findingLine({ file, level, rule, reason, remedy }: ScanFinding, remedyFolder?: string): string {
  return toLines([
    withoutCommands(`${file}: ${level}: ${withFullStop(reason)} ${remedyIn(remedyFolder, remedy)} [${rule}]`),
  ]);
}

export function countsLine(records: number, noun: string, findings: readonly ScanFinding[]): string {
  const faults = findings.filter(({ level }) => level === "fault").length;
  const warnings = findings.length - faults;
  return toLines([`Checked ${counted(records, noun)}: ${counted(faults, "fault")}, ${counted(warnings, "warning")}.`]);
}

/**
 * The reason of a group's first finding, its first few files, and all of its remedies. A group that has consent names
 * all of its files, so that a reviewer can spot an unintended one.
 */
export function groupLines({ findings, remedies }: FindingGroup, remedyFolder: string | undefined): Line[] {
  const [{ reason, isAllowed }] = findings;
  const files = [...new Set(findings.map(({ file }) => file))];
  const named = isAllowed ? files : files.slice(0, FILES_SHOWN);
  const lines: Line[] = [["reason", reason], ...named.map((file): Line => ["file", file])];
  if (files.length > named.length) lines.push(["more", `and ${counted(files.length - named.length, "more file")}`]);
  return lines.concat(remedies.map((remedy): Line => ["fix", remedyIn(remedyFolder, remedy)]));
}

/** The first of the lines is the heading, and the rest go below it. Those are not wrapped, so a command can be copied. */
export function groupText({ findings }: FindingGroup, lines: readonly Line[], paint: Paint): string {
  const [{ level, rule }] = findings;
  const [reason, ...details] = lines.map(([, text]) => withoutCommands(text));
  const count = findings.length > 1 ? `${findings.length} like this: ` : "";
  const heading = toLines(wrap(`${count}${reason} [${rule}]`, level.padEnd(INDENT)));
  const indented = toLines(details.map((detail) => " ".repeat(INDENT) + detail));
  return `${heading.replace(level, paint(level === "fault" ? "red" : "yellow", level))}${indented}\n`;
}

/** The findings as stdout shows them: in groups on a terminal, and otherwise one on each line. */
export function findingsText({ findings, view }: Scanned, offer: FixOffer, remedyFolder?: string): Iterable<string> {
  if (!isTerminal(STDOUT)) return mapped(findings, (finding) => findingLine(finding, remedyFolder));
  const paint = paintFor(STDOUT);
  return mapped(groupFindings(findings, view, offer), (group) =>
    groupText(group, groupLines(group, remedyFolder), paint),
  );
}

/** The characters that a workflow command takes only in percent encoding. */
const SPECIAL_IN_PROPERTY = /[%:,]/g;
const SPECIAL_IN_MESSAGE = /%/g;

function escaped(text: string, special: RegExp): string {
  return escapeControls(text).replace(special, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** `file` is relative to the repository's top. */
export function annotation({ level, rule, reason, remedy }: ScanFinding, file: string): string {
  const command = level === "fault" ? "error" : "warning";
  const title = escaped(`store-guard: ${rule}`, SPECIAL_IN_PROPERTY);
  const message = escaped(`${withFullStop(reason)} ${remedy}`, SPECIAL_IN_MESSAGE);
  return `::${command} file=${escaped(file, SPECIAL_IN_PROPERTY)},title=${title}::${message}`;
}

/** GitHub's runner takes `##[` anywhere in a line for a command, so a record's text must not print it as it is. */
function withoutCommands(line: string): string {
  return line.replaceAll("##[", "##\\u005b");
}

/** The view's notices, and anything in the project's settings that makes a scan check less than a reader expects. */
export function noticesOf({ notices, levels, project: { configProblem, store } }: ProjectView): string[] {
  const all = [...notices];
  if (configProblem) all.push(`${CONFIG_FILE} ${configProblem}, so ${store} was scanned.`);
  const rulesOff = Object.entries(levels).flatMap(([rule, level]) => (level === "off" ? rule : []));
  if (rulesOff.length > 0) all.push(`${GUARD_CONFIG} turns these rules off: ${listed(rulesOff)}.`);
  return all;
}

/** The findings as commands for GitHub Actions. It is empty anywhere else. */
export function annotationsOf({ findings, view }: Scanned, top: string): string {
  if (process.env.GITHUB_ACTIONS !== "true") return "";
  return toLines(
    findings.map((finding) => annotation(finding, path.relative(top, path.resolve(view.project.base, finding.file)))),
  );
}
