// Picks items of the history by who made them, on which branch and when, and joins the histories of several worktrees.

import { Failure } from "../base/output.ts";
import { listed, quote, showName } from "../base/text/message.ts";
import type { Author } from "./author.ts";
import type { HistoryItem } from "./items.ts";
import { type HistoryQuery, readEntries } from "./read.ts";

export interface Filter extends Author {
  branch?: string;
  /** In milliseconds since 1970. */
  since?: number;
}

export function isByAuthor({ agent, session }: Author, made: Author): boolean {
  return (agent === undefined || agent === made.agent) && (session === undefined || session === made.session);
}

/** A change made outside at an unknown time passes `since`. */
export function passesFilter(
  filter: Filter,
  made: Pick<HistoryItem, "agent" | "session" | "branch" | "time">,
): boolean {
  const { branch = made.branch, since = -Infinity } = filter;
  return isByAuthor(filter, made) && branch === made.branch && (made.time ?? Infinity) >= since;
}

/**
 * A user may give only the start of a session's id. This returns the filter with the whole id, and throws a Failure if
 * several sessions start that way.
 */
export function withWholeSession(filter: Filter, histories: readonly HistoryQuery[]): Filter {
  const { session: start } = filter;
  if (start === undefined) return filter;
  const found = new Set<string>();
  for (const history of histories) {
    for (const { session } of readEntries({ ...history, wants: () => false })) {
      if (session === start) return filter;
      if (session?.startsWith(start)) found.add(session);
    }
  }
  if (found.size > 1)
    throw new Failure(
      `several sessions start with ${quote(start)}: ${listed([...found].map(showName), 5)}. Give more of the id.`,
    );
  return { ...filter, session: [...found][0] ?? start };
}

/** A timeline that is being read, with the item that it gives next. */
interface Cursor {
  items: Generator<HistoryItem>;
  next: HistoryItem | undefined;
}

/** An item with no time counts as the newest, and a timeline that has ended as the oldest. */
function timeOfNext({ next }: Cursor): number {
  return next ? (next.time ?? Infinity) : -Infinity;
}

/** Joins timelines, newest first. Each keeps its own order, even where a clock was set back. */
export function* interleave(timelines: readonly Generator<HistoryItem>[]): Generator<HistoryItem> {
  const cursors = timelines.map((items): Cursor => ({ items, next: items.next().value }));
  for (;;) {
    const newest = cursors.reduce((one, other) => (timeOfNext(other) > timeOfNext(one) ? other : one));
    if (!newest.next) return;
    yield newest.next;
    newest.next = newest.items.next().value;
  }
}
