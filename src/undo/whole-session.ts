// Refuses the undo of a session or an agent whose first entries the history has dropped. Such an undo would seem to
// succeed, and leave the first changes in place.

import { Failure } from "../base/output.ts";
import { DROPPED_LIST, entriesListedIn } from "../history/dropped.ts";
import { type Filter, passesFilter } from "../history/filter.ts";
import { historyFiles } from "../history/format.ts";
import { historyFolder } from "../history/git-links.ts";
import type { HistoryItem } from "../history/items.ts";
import { type HistoryQuery, readEntries } from "../history/read.ts";

/** A session that first shows this long after an unlisted cut is taken to have begun after it. */
const LONGEST_PAUSE_MS = 86_400_000;

/** `first` is the oldest kept entry that passes the filter. */
export function requireBeginning(query: HistoryQuery, filter: Filter, first: HistoryItem | undefined): void {
  const folder = historyFolder(query.store);
  const [oldestKept] = entriesListedIn(historyFiles(folder).at(-1) ?? "");
  if (!oldestKept || oldestKept.entry === 1) return;
  const refuse = (verb: string): never => {
    const since = first?.time && new Date(first.time).toISOString();
    const advice = since ? ` To take back only the entries that are kept, run this again with --since ${since}` : "";
    throw new Failure(`the history ${verb} dropped the first of these entries, so nothing was undone.${advice}`);
  };
  const dropped = entriesListedIn(`${folder}/${DROPPED_LIST}`).filter(({ entry }) => entry < oldestKept.entry);
  if (dropped.some((one) => passesFilter(filter, one))) refuse("has");

  // Releases before 2.0.0 dropped entries without listing them. All that is known is who was at work just afterwards.
  const afterCut = dropped[0] ?? oldestKept;
  if (!first?.id || afterCut.entry === 1 || (filter.since ?? -Infinity) >= afterCut.time) return;
  if (filter.session === undefined) refuse("may have");
  if ((first.time ?? 0) > afterCut.time + LONGEST_PAUSE_MS) return;
  for (const { entry, session } of readEntries({ ...query, wants: () => false }))
    if (entry >= first.id && session !== undefined && session === afterCut.session) refuse("may have");
  query.warn(`the entries before ${afterCut.entry} have been dropped. If this session made any, their changes stay.`);
}
