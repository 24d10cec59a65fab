// Drops the oldest files of a large history, and keeps a list of whose entries were in them. An undo of a session
// needs that list to know whether the history still has all of the session.

import fs from "node:fs";
import { objectFrom } from "../base/json/value.ts";
import { modeForWriters, readTextIfFile, shareLikeParent, statOf } from "../base/paths.ts";
import { type ClosingLine, entryClosedBy, fullHistories, SNAPSHOT_DOOR } from "./format.ts";

export const DROPPED_LIST = "dropped.jsonl";
const ALWAYS_KEPT_MS = 30 * 86_400_000;

export type DroppedEntry = Pick<ClosingLine, "entry" | "time" | "agent" | "session" | "branch">;

/** Reads a history file or the list, oldest entry first. A snapshot changed nothing, so its author is left out. */
export function entriesListedIn(file: string): DroppedEntry[] {
  const lines = (readTextIfFile(file) ?? "").split("\n").filter(entryClosedBy);
  return lines.flatMap((line) => {
    const closing = objectFrom(line) as ClosingLine | undefined;
    if (!closing) return [];
    const { entry, time, agent, session, branch, door } = closing;
    return door === SNAPSHOT_DOOR ? { entry, time } : { entry, time, agent, session, branch };
  });
}

/** Lists the first entry, which shows whether any before it are unaccounted for, and each author's last on each branch. */
function addToList(list: string, entries: readonly DroppedEntry[]): void {
  const lastOfAuthors = new Map(entries.map((one) => [JSON.stringify([one.agent, one.session, one.branch]), one]));
  const listed = new Set([...entries.slice(0, 1), ...lastOfAuthors.values()]);
  fs.appendFileSync(list, [...listed].map((one) => `\n${JSON.stringify(one)}`).join(""));
  shareLikeParent(list, modeForWriters);
}

/** Deletes full files until they fit in `mostBytes`. The newest stays, and so does any with an entry of the last 30 days. */
export function dropOldest(folder: string, mostBytes: number): void {
  const files = fullHistories(folder).map(({ file }) => ({ file, size: statOf(file)?.size ?? 0 }));
  let total = files.reduce((sum, { size }) => sum + size, 0);
  for (const { file, size } of files.slice(1).reverse()) {
    if (total <= mostBytes) return;
    const entries = entriesListedIn(file);
    if (entries.some(({ time }) => time > Date.now() - ALWAYS_KEPT_MS)) return;
    addToList(`${folder}/${DROPPED_LIST}`, entries);
    fs.unlinkSync(file);
    total -= size;
  }
}
