// Words the findings of a scan in three forms: a line for each, a group for each cause with one command that mends all
// of its records, and the annotations that GitHub Actions shows beside the files of a pull request.

import { isFailure } from "../base/output.ts";
import { wrap } from "../base/text/layout.ts";
import { counted, escapeControls, toLines, withFullStop } from "../base/text/message.ts";
import { matchingRecords } from "../batch/set/match.ts";
import { readSetWords } from "../batch/set/words.ts";
import type { Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { patchWords, setTarget } from "../report/as-set.ts";
import { clipToBytes, fitsIn, groupedBy } from "../report/causes.ts";
import type { Paint } from "../report/paint.ts";
import { mendWith, remedyIn, type ScanFinding } from "./findings.ts";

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
const REMEDIES_IN_SHORT_GROUP = 3;

// These are in bytes. They are chosen so that a short report always has room for its first group.
const LONGEST_REASON = 450;
const LONGEST_FILE = 300;
const ROOM_FOR_FILES = 600;
const ROOM_FOR_REMEDIES = 1000;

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

/** A group names its first few files. One that has consent names all, so that a reviewer can spot an unintended one. */
function filesToName({ findings }: FindingGroup): string[] {
  const files = distinctFiles(findings);
  return findings[0].isAllowed ? files : files.slice(0, FILES_SHOWN);
}

function distinctFiles(findings: readonly ScanFinding[]): string[] {
  return [...new Set(findings.map(({ file }) => file))];
}

/** The lines for the files that are shown, and one that counts the rest of the group's files. */
function fileLines({ findings }: FindingGroup, shown: string[]): string[] {
  const rest = distinctFiles(findings).length - shown.length;
  return rest > 0 ? [...shown, `and ${counted(rest, "more file")}`] : shown;
}

/** As many of the first lines as fit in `room` bytes once they are indented. */
function firstThatFit(lines: readonly string[], room: number): string[] {
  const shown: string[] = [];
  for (const line of lines) {
    if (!fitsIn(room, [indented([...shown, line])])) break;
    shown.push(line);
  }
  return shown;
}

function indented(lines: readonly string[]): string {
  return toLines(lines.map((line) => withoutCommands(" ".repeat(INDENT) + line)));
}

/**
 * A heading with the level and the reason, and the details below it. Those are not wrapped, so a command can be
 * copied.
 */
function layOut({ findings }: FindingGroup, reason: string, details: readonly string[], paint: Paint): string {
  const [{ level, rule }] = findings;
  const count = findings.length > 1 ? `${findings.length} like this: ` : "";
  const heading = toLines(wrap(withoutCommands(`${count}${reason} [${rule}]`), level.padEnd(INDENT)));
  return `${heading.replace(level, paint(level === "fault" ? "red" : "yellow", level))}${indented(details)}\n`;
}

/** The text of one group: the reason of its first finding, its files, and all of its remedies. */
export function groupText(group: FindingGroup, remedyFolder: string | undefined, paint: Paint): string {
  const remedies = group.remedies.map((remedy) => remedyIn(remedyFolder, remedy));
  return layOut(group, group.findings[0].reason, [...fileLines(group, filesToName(group)), ...remedies], paint);
}

/** Like groupText, but of a bounded length. A command that is cut short would not work, so a long one is left out. */
export function shortGroupText(group: FindingGroup, remedyFolder: string | undefined, paint: Paint): string {
  const first = group.remedies.slice(0, REMEDIES_IN_SHORT_GROUP).map((remedy) => remedyIn(remedyFolder, remedy));
  const remedies = firstThatFit(first, ROOM_FOR_REMEDIES);
  const rest = group.remedies.length - remedies.length;
  if (remedies.length === 0) remedies.push("What to do is too long to show here, and is in the whole report.");
  else if (rest > 0) remedies.push(`The whole report has ${counted(rest, "more line")} like these.`);
  const reason = clipToBytes(group.findings[0].reason, LONGEST_REASON);
  const files = filesToName(group).map((file) => clipToBytes(file, LONGEST_FILE));
  return layOut(group, reason, [...fileLines(group, firstThatFit(files, ROOM_FOR_FILES)), ...remedies], paint);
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
export function withoutCommands(line: string): string {
  return line.replaceAll("##[", "##\\u005b");
}
