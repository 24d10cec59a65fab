// Works out how to bring each record back to what its newest entry on a branch left.

import path from "node:path";
import { Failure } from "../base/failure.ts";
import { isSameValue } from "../base/json/value.ts";
import { linkStatOf, readBytesIfFile, realPathOf } from "../base/paths.ts";
import { mapped } from "../base/spool.ts";
import { showName } from "../base/text/escape.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import type { ProjectView } from "../check/project-view.ts";
import { PROGRESS_LOG, placeOf } from "../forge/entities.ts";
import { isInStore } from "../forge/project.ts";
import { findCheckout } from "../git/checkout.ts";
import { openIndexFolder } from "../git/tree.ts";
import { interleave } from "../history/filter.ts";
import { worktreeHistories } from "../history/git-links.ts";
import { historyOf } from "../history/read.ts";
import { outsideMoment, timeline } from "../history/timeline.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { soundRecord } from "../store/source.ts";
import type { Reversal } from "./reverse.ts";

interface LastSeen {
  /** The file's content, or for a log its pieces, last one first. */
  pieces: (Buffer | undefined)[];
  /** False while only additions to a log have been met. */
  isWhole: boolean;
}

function isSameRecord(one: Buffer | undefined, other: Buffer | undefined): boolean {
  if (isSameContent(one, other)) return true;
  const record = soundRecord(one);
  return record !== undefined && isSameValue(record, soundRecord(other));
}

/** A record that has no entry, and is gone, has an earlier version only in git's index. */
function missingTrackedRecords(store: string, seen: ReadonlyMap<string, LastSeen>): FileChange[] {
  const checkout = findCheckout(store);
  if (!checkout) return [];
  const index = openIndexFolder(checkout.top, path.relative(checkout.top, realPathOf(store)));
  const files = [...index.entries.keys()].filter(
    (file) => placeOf(file) && !seen.has(file) && !linkStatOf(`${store}/${file}`),
  );
  index.fetch(files);
  return files.map((file) => ({ file, before: undefined, after: index.read(file) })).filter(({ after }) => after);
}

/** `branch` is null on a detached HEAD, and undefined outside git. */
export function reverseOutside(
  view: ProjectView,
  branch: string | null | undefined,
  since: number = -Infinity,
): Reversal {
  const { project } = view;
  const histories = worktreeHistories(project);
  const seen = new Map<string, LastSeen>();
  // A change made outside is known by the newest entry of this worktree that came before it.
  const newestEntries = new Map<string, number>();
  const otherBranches = new Set<string>();
  const timelines = histories.map(({ folder, store }, at) =>
    mapped(timeline({ ...historyOf(view), store, folder }), (moment) => ({
      ...moment,
      worktree: at === 0 ? undefined : store,
    })),
  );
  for (const moment of interleave(timelines)) {
    const isOwn = moment.worktree === undefined;
    const isOnBranch = isOwn
      ? branch === undefined || moment.branch === undefined || moment.branch === branch
      : !!branch && moment.branch === branch;
    if (!isOnBranch && moment.branch) otherBranches.add(moment.branch);
    for (const { file, after, isAppend } of moment.changes) {
      if (isOwn && !newestEntries.has(file)) newestEntries.set(file, moment.self.entry);
      if (!isOnBranch || seen.get(file)?.isWhole) continue;
      const isTooOld = !seen.has(file) && (moment.time ?? 0) < since;
      const pieces = seen.get(file)?.pieces ?? [];
      if (!isTooOld) pieces.push(after);
      seen.set(file, { pieces, isWhole: isTooOld || !isAppend });
    }
  }

  const restored = [...seen].flatMap(([file, { pieces }]): FileChange[] => {
    const before = readBytesIfFile(`${project.store}/${file}`);
    // A log that is still there may have lines that no entry has.
    const isKeptLog = before !== undefined && path.basename(file) === PROGRESS_LOG;
    if (pieces.length === 0 || isKeptLog || !isInStore(project, path.resolve(project.store, file))) return [];
    const after = pieces[0] && Buffer.concat(pieces.toReversed().flatMap((piece) => piece ?? []));
    return isSameRecord(before, after) ? [] : [{ file, before, after }];
  });
  const changes = since === -Infinity ? restored.concat(missingTrackedRecords(project.store, seen)) : restored;
  if (changes.length === 0) {
    const [other] = otherBranches;
    const advice = other
      ? ` For the entries made on ${showName(other)}, run: ${shellLine(["store-guard", "undo", "--outside", `--branch=${other}`])}`
      : "";
    throw new Failure(
      `there is nothing to undo: each record is as its newest entry${branch ? ` on ${showName(branch)}` : ""} left it.${advice}`,
    );
  }
  const undoes = changes.map(({ file }) => ({ entry: newestEntries.get(file) ?? 0, file, outside: true }));
  return {
    changes,
    conflicts: [],
    missing: [],
    moments: [outsideMoment({ entry: 0, outside: true }, [], null)],
    undoes,
  };
}
