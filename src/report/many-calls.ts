// Joins the blocks and warnings of many calls into one message. Where that would be too long, the calls are grouped by
// cause, only the first call of each group is shown, and the whole report is saved in a file.

import { mapped } from "../base/spool.ts";
import { counted, listed } from "../base/text/message.ts";
import type { Problem } from "../check/judge.ts";
import { type Line, renderLines } from "./block.ts";
import {
  causeOf,
  clipToBytes,
  fitsIn,
  fittingSections,
  type Group,
  type GroupLimits,
  groupedBy,
  REPORT_ROOM,
  type Section,
  saveWholeReport,
} from "./causes.ts";
import { type Paint, PLAIN } from "./paint.ts";

/** One warning, or the block of one call without its `block: true` line. */
export interface CallMessage {
  lines: readonly Line[];
  /** The key by which messages are grouped, from causeOf or blockCause. */
  cause: string;
  /** How the reader finds the call, such as `line 7` or `task T1`. */
  place?: string;
}

export interface CallMessages {
  count: number;
  /** Reads the messages from their start each time, so that they need not all be in memory. */
  read(): Iterable<CallMessage>;
}

export const NO_MESSAGES: CallMessages = { count: 0, read: () => [] };

const LIMITS: GroupLimits = { mostItems: 6, mostGroups: 200 };

// These are in bytes. They are chosen so that the first cause always fits, with its command.
const ROOM_FOR_PROSE = 1100;
const LONGEST_PROSE_LINE = 450;
const LONGEST_COMMAND = 900;
const ROOM_FOR_PLACES = 160;
const ROOM_FOR_WARNINGS_BESIDE_BLOCKS = 600;

/** A command that is cut short would not work, so a long one is left to the whole report. */
function shortened(lines: readonly Line[]): Line[] {
  let left = ROOM_FOR_PROSE;
  return lines.flatMap(([label, text]): Line[] => {
    if (label === "rule") return [[label, text]];
    if (label === "fix" || label === "example") {
      if (fitsIn(LONGEST_COMMAND, [text])) return [[label, text]];
      return [["hint", `Its ${label} is too long to show here, and is in the whole report.`]];
    }
    const short: Line = [label, clipToBytes(text, LONGEST_PROSE_LINE)];
    left -= Buffer.byteLength(renderLines([short], PLAIN));
    return left >= 0 ? [short] : [];
  });
}

/** Such as "2 more like this: line 4, line 9." */
function othersText({ items, count }: Group<CallMessage>): string {
  const others = `${count - 1} more like this`;
  const places = [...new Set(items.slice(1).flatMap(({ place }) => place ?? []))];
  if (places.length === 0) return `${others}.`;
  return `${others}${places.length < count - 1 ? ", such as" : ":"} ${clipToBytes(listed(places), ROOM_FOR_PLACES)}.`;
}

/** `label` starts the lines that count what is not shown, and `gap` follows each cause. */
function byCause(messages: CallMessages, room: number, label: "more" | "warning", gap: string, paint: Paint): string {
  const groups = groupedBy(messages.read(), ({ cause }) => cause, LIMITS);
  const sections = mapped(groups, (group): Section => {
    const lines = shortened(group.items[0].lines);
    if (group.count > 1) lines.push([label, othersText(group)]);
    return { text: renderLines(lines, paint) + gap, count: group.count };
  });
  const shown = fittingSections(sections, room);
  const rest = messages.count - shown.count;
  if (rest === 0) return shown.text;
  const noun = label === "warning" ? "more warning" : "more blocked call";
  return shown.text + renderLines([[label, `and ${counted(rest, noun)}, for other causes.`]], paint);
}

function* inFull(blocks: CallMessages, warnings: CallMessages, gap: string, paint: Paint): Generator<string> {
  for (const { lines } of blocks.read()) yield renderLines(lines, paint) + gap;
  for (const { lines } of warnings.read()) yield renderLines(lines, paint);
}

/** The whole message except for `block: true`, which the caller prints. `gap` is printed after each block. */
export function manyCallsText(blocks: CallMessages, warnings: CallMessages, gap: string, paint: Paint): string {
  // A single block is as long as the shim's for the same call, and its fix is always shown.
  const isSingleBlock = blocks.count === 1 && warnings.count === 0;
  if (isSingleBlock || fitsIn(REPORT_ROOM, inFull(blocks, warnings, gap, PLAIN)))
    return [...inFull(blocks, warnings, gap, paint)].join("");

  const roomForBlocks = warnings.count > 0 ? REPORT_ROOM - ROOM_FOR_WARNINGS_BESIDE_BLOCKS : REPORT_ROOM;
  const blockText = byCause(blocks, roomForBlocks, "more", gap, paint);
  const warningText = byCause(warnings, REPORT_ROOM - Buffer.byteLength(blockText), "warning", "", paint);
  const whole = saveWholeReport(inFull(blocks, warnings, gap, PLAIN));
  const closing: Line = [blocks.count > 0 ? "more" : "warning", `Each cause is shown once. ${whole}`];
  return blockText + warningText + renderLines([closing], paint);
}

/** The text of warnings that belong to no call, such as those on what one of Forge's other tools wrote. */
export function manyWarningsText(warnings: readonly Problem[]): string {
  const messages = warnings.map(
    (warning): CallMessage => ({ lines: [["warning", warning.reason]], cause: causeOf(undefined, warning) }),
  );
  return manyCallsText(NO_MESSAGES, { count: messages.length, read: () => messages }, "", PLAIN);
}
