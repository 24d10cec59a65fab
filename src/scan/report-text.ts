// The text of a scan's findings: one line for each, or grouped by cause.

import { toLines } from "../base/text/escape.ts";
import { wrap } from "../base/text/layout.ts";
import { counted, withFullStop } from "../base/text/phrases.ts";
import { clipToBytes, fitsIn } from "../report/causes.ts";
import type { Paint } from "../report/paint.ts";
import { withoutCommands } from "./annotation.ts";
import type { FindingGroup } from "./groups.ts";
import { remedyIn, type ScanFinding } from "./remedies.ts";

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

/** Every file that consent let through is named, so that a reviewer can see one that was not meant. */
function fileLines({ findings }: FindingGroup, room: number): string[] {
  const files = [...new Set(findings.map(({ file }) => file))];
  const wanted = findings[0].isAllowed ? files : files.slice(0, FILES_SHOWN);
  const shown =
    room === Infinity
      ? wanted
      : firstThatFit(
          wanted.map((file) => clipToBytes(file, LONGEST_FILE)),
          room,
        );
  return shown.length < files.length ? [...shown, `and ${counted(files.length - shown.length, "more file")}`] : shown;
}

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

/** The details are not wrapped, so that a command can be copied. */
function layOut({ findings }: FindingGroup, reason: string, details: readonly string[], paint: Paint): string {
  const [{ level, rule }] = findings;
  const count = findings.length > 1 ? `${findings.length} like this: ` : "";
  const heading = toLines(wrap(withoutCommands(`${count}${reason} [${rule}]`), level.padEnd(INDENT)));
  return `${heading.replace(level, paint(level === "fault" ? "red" : "yellow", level))}${indented(details)}\n`;
}

/** One cause, told by its first finding, with all of its remedies. */
export function groupText(group: FindingGroup, remedyFolder: string | undefined, paint: Paint): string {
  const remedies = group.remedies.map((remedy) => remedyIn(remedyFolder, remedy));
  return layOut(group, group.findings[0].reason, [...fileLines(group, Infinity), ...remedies], paint);
}

/** As groupText, in a bounded length. A command that is cut short would not work, so a long one is left out. */
export function shortGroupText(group: FindingGroup, remedyFolder: string | undefined, paint: Paint): string {
  const first = group.remedies.slice(0, REMEDIES_IN_SHORT_GROUP).map((remedy) => remedyIn(remedyFolder, remedy));
  const remedies = firstThatFit(first, ROOM_FOR_REMEDIES);
  const rest = group.remedies.length - remedies.length;
  if (remedies.length === 0) remedies.push("What to do is too long to show here, and is in the whole report.");
  else if (rest > 0) remedies.push(`The whole report has ${counted(rest, "more line")} like these.`);
  const reason = clipToBytes(group.findings[0].reason, LONGEST_REASON);
  return layOut(group, reason, [...fileLines(group, ROOM_FOR_FILES), ...remedies], paint);
}
