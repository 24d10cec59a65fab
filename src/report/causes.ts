// Keeps a report of many problems short enough for an agent's context. A batch, the hook and the checks of commits all
// do it in one way: the problems are grouped by cause, each cause is shown once for as long as there is room, and the
// whole report is saved in a file.

import fs from "node:fs";
import { newReportFile } from "../base/cache.ts";
import { debugFault, printAll } from "../base/output.ts";
import { clip, counted, escapeControls, listed, shellLine } from "../base/text.ts";
import type { Judgement, Problem } from "../check/judge.ts";
import { type Line, renderLines } from "./block.ts";
import { type Paint, PLAIN } from "./display.ts";

/** The bytes that a report's problems may take. With its closing lines and what git adds, it stays under 4 KB. */
export const REPORT_ROOM = 3000;

// These are in bytes too. They are chosen so that the first cause always fits, with its command.
const ROOM_FOR_PROSE = 1100;
const ROOM_FOR_COMMANDS = 1000;
const LONGEST_PROSE_LINE = 450;
const ROOM_FOR_PLACES = 160;

/** A key that is equal for the same mistake in two records of one kind. */
export function causeOf(kind: string | undefined, { rule, code, path: field = [], value, fix }: Problem): string {
  const move = code === "illegal-move" ? value : undefined;
  const lostSummaries = rule === "summaries" ? fix?.map((edit) => edit.path) : undefined;
  return JSON.stringify([kind, rule, code, field, move, lostSummaries]);
}

/** A key that is equal for two calls or edits that are blocked for the same mistakes. */
export function blockCause({ blocks, change }: Pick<Judgement, "blocks" | "change">): string {
  return [...new Set(blocks.map((problem) => causeOf(change?.kind, problem)))].join();
}

interface Group<Item> {
  /** The group's first items, in their order. */
  items: [Item, ...Item[]];
  /** How many items it has in all. */
  count: number;
}

/**
 * The groups are in the order of their first items. The limits bound the memory, since a batch may have 100,000
 * problems: a group only counts its items beyond `mostItems`, and no group is started beyond `mostGroups`.
 */
export function groupedBy<Item>(
  items: Iterable<Item>,
  keyOf: (item: Item) => string,
  mostItems: number = Infinity,
  mostGroups: number = Infinity,
): Group<Item>[] {
  const groups = new Map<string, Group<Item>>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) {
      group.count += 1;
      if (group.items.length < mostItems) group.items.push(item);
    } else if (groups.size < mostGroups) groups.set(key, { items: [item], count: 1 });
  }
  return [...groups.values()];
}

/** Whether the texts together take at most `room` bytes. No more of them are read once the answer is no. */
export function fitsIn(room: number, texts: Iterable<string>): boolean {
  let left = room;
  for (const text of texts) {
    left -= Buffer.byteLength(text);
    if (left < 0) return false;
  }
  return true;
}

/** Cuts a text so that it takes at most `room` bytes when printed. */
export function clipToBytes(text: string, room: number): string {
  const printed = escapeControls(text);
  let length = room;
  while (!fitsIn(room, [clip(printed, length)])) length -= 1;
  return clip(printed, length);
}

/**
 * The lines of one cause that fit its room, and one that counts the others. Prose may be cut. A command that is cut
 * would not work, so it is shown whole or left out.
 */
function shortLines(lines: readonly Line[]): Line[] {
  const left = { prose: ROOM_FOR_PROSE, command: ROOM_FOR_COMMANDS };
  const shown = lines.flatMap(([label, text]): Line[] => {
    if (label === "rule" || label === "more") return [[label, text]];
    const kind = label === "fix" || label === "example" ? "command" : "prose";
    if (left[kind] < 0) return [];
    const line: Line = [label, kind === "command" ? text : clipToBytes(text, LONGEST_PROSE_LINE)];
    left[kind] -= Buffer.byteLength(renderLines([line], PLAIN));
    return left[kind] >= 0 ? [line] : [];
  });
  const rest = lines.length - shown.length;
  return rest > 0 ? [...shown, ["more", `The whole report has ${counted(rest, "more line")} on this.`]] : shown;
}

/**
 * Saves a whole report in the cache, and returns the sentence that says how to read it. Telling the reader to run
 * the command again would not do: by then a batch has been applied, or the index of `git commit -a` is gone.
 */
function saveWholeReport(texts: Iterable<string>): string {
  try {
    const file = newReportFile();
    if (!file) throw new Error("no cache folder can be written");
    const descriptor = fs.openSync(file, "w");
    try {
      printAll(descriptor, texts);
    } finally {
      fs.closeSync(descriptor);
    }
    return `To read the whole report, run: ${shellLine(["cat", file])}`;
  } catch (error) {
    debugFault(error);
    return "The whole report could not be saved. Set TMPDIR to a folder that can be written.";
  }
}

/** What a report says of all the problems with one cause. */
interface Cause {
  lines: readonly Line[];
  /** How many problems the lines stand for. */
  count: number;
  render(lines: readonly Line[]): string;
}

/** The text of the first causes, as many as fit, and the sentences that close it. `total` counts all the problems. */
export function shortReport(
  causes: Iterable<Cause>,
  total: number,
  whole: Iterable<string>,
  room: number = REPORT_ROOM,
): { text: string; closing: string } {
  let text = "";
  let rest = total;
  for (const { lines, count, render } of causes) {
    const longer = text + render(shortLines(lines));
    if (!fitsIn(room, [longer])) break;
    text = longer;
    rest -= count;
  }
  const opening = rest > 0 ? `Not shown: ${counted(rest, "problem")} with other causes.` : "Each cause is shown once.";
  return { text, closing: `${opening} ${saveWholeReport(whole)}` };
}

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

const CALLS_NAMED = 6;
const MOST_CAUSES = 200;

/** Such as "2 more like this: line 4, line 9." */
function othersText({ items, count }: Group<CallMessage>): string {
  const others = `${count - 1} more like this`;
  const places = [...new Set(items.slice(1).flatMap(({ place }) => place ?? []))];
  if (places.length === 0) return `${others}.`;
  return `${others}${places.length < count - 1 ? ", such as" : ":"} ${clipToBytes(listed(places), ROOM_FOR_PLACES)}.`;
}

/** Each cause has the lines of its first call. `label` starts the line that counts the others, and `gap` follows it. */
function causesOf(messages: CallMessages, label: "more" | "warning", gap: string, paint: Paint): Cause[] {
  return groupedBy(messages.read(), ({ cause }) => cause, CALLS_NAMED, MOST_CAUSES).map((group) => {
    const { items, count } = group;
    const others: Line[] = count > 1 ? [[label, othersText(group)]] : [];
    return { lines: [...items[0].lines, ...others], count, render: (lines) => renderLines(lines, paint) + gap };
  });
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

  const causes = [...causesOf(blocks, "more", gap, paint), ...causesOf(warnings, "warning", "", paint)];
  const { text, closing } = shortReport(causes, blocks.count + warnings.count, inFull(blocks, warnings, gap, PLAIN));
  return text + renderLines([[blocks.count > 0 ? "more" : "warning", closing]], paint);
}

/** The text of warnings that belong to no call, such as those on what one of Forge's other tools wrote. */
export function manyWarningsText(warnings: readonly Problem[]): string {
  const messages = warnings.map(
    (warning): CallMessage => ({ lines: [["warning", warning.reason]], cause: causeOf(undefined, warning) }),
  );
  return manyCallsText(NO_MESSAGES, { count: messages.length, read: () => messages }, "", PLAIN);
}
