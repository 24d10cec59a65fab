// Groups problems by their cause, and keeps a report of many problems short enough for an agent's context.

import fs from "node:fs";
import { newReportFile } from "../base/cache.ts";
import { debugFault, printAll } from "../base/output.ts";
import { clip, escapeControls, shellLine } from "../base/text/message.ts";
import type { Judgement, Problem } from "../check/judge.ts";

/** The bytes that a report's problems may take. With its closing lines and what git adds, it stays under 4 KB. */
export const REPORT_ROOM = 3000;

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

export interface Group<Item> {
  /** The group's first items, in their order. */
  items: [Item, ...Item[]];
  /** How many items it has in all. */
  count: number;
}

/** These bound the memory that grouping takes, since a batch may have 100,000 problems. */
export interface GroupLimits {
  /** A group keeps this many items, and only counts the rest. */
  mostItems: number;
  /** An item that would start a further group is left out. */
  mostGroups: number;
}

const NO_LIMITS: GroupLimits = { mostItems: Infinity, mostGroups: Infinity };

/** The groups are in the order of their first items. */
export function groupedBy<Item>(
  items: Iterable<Item>,
  keyOf: (item: Item) => string,
  { mostItems, mostGroups }: GroupLimits = NO_LIMITS,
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

/** Cuts a text so that it takes at most `room` bytes when printed. A command must not be cut, or it would not work. */
export function clipToBytes(text: string, room: number): string {
  const printed = escapeControls(text);
  let length = room;
  while (!fitsIn(room, [clip(printed, length)])) length -= 1;
  return clip(printed, length);
}

/** What a short report says of one cause. */
export interface Section {
  text: string;
  /** How many problems it stands for. */
  count: number;
}

/** The text of the first sections, as many as fit, and how many problems those stand for. */
export function fittingSections(sections: Iterable<Section>, room: number): Section {
  const shown = { text: "", count: 0 };
  for (const { text, count } of sections) {
    if (!fitsIn(room, [shown.text, text])) break;
    shown.text += text;
    shown.count += count;
  }
  return shown;
}

/**
 * Saves a whole report in the cache, and returns the sentence that says how to read it. Telling the reader to run
 * the command again would not do: by then a batch has been applied, or the index of `git commit -a` is gone.
 */
export function saveWholeReport(texts: Iterable<string>): string {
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
