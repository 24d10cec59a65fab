// The text of a scan's findings: one line for each, or grouped by cause.

import { wrap } from "../base/text/layout.ts";
import { counted, toLines, withFullStop } from "../base/text/message.ts";
import { clipToBytes, fitsIn } from "../report/causes.ts";
import type { Paint } from "../report/paint.ts";
import { withoutCommands } from "./annotation.ts";
import type { ScanFinding } from "./findings.ts";
import type { FindingGroup } from "./groups.ts";
import { remedyIn } from "./remedies.ts";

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
