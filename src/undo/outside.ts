// Works out how to bring each record back to what its newest entry on a branch left.

import path from "node:path";
import { Failure } from "../base/failure.ts";
import { isSameValue } from "../base/json/value.ts";
import { linkStatOf, readBytesIfFile, realPathOf } from "../base/paths.ts";
import { mapped } from "../base/spool.ts";
import { showName } from "../base/text/escape.ts";
import { listed } from "../base/text/phrases.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import type { ProjectView } from "../check/project-view.ts";
import { PROGRESS_LOG, placeOf } from "../forge/entities.ts";
import { isInStore } from "../forge/project.ts";
import { findCheckout } from "../git/checkout.ts";
import { committedIn, openGitFolder, openIndexFolder } from "../git/tree.ts";
import { interleave } from "../history/filter.ts";
import { worktreeHistories } from "../history/git-links.ts";
import { historyOf } from "../history/read.ts";
import { outsideMoment, timeline } from "../history/timeline.ts";
import { subjectOfFile } from "../report/changes.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { soundRecord } from "../store/source.ts";
import type { Reversal } from "./reverse.ts";

interface LastSeen {
  /** The file's content, or for a log its pieces, last one first. */
  pieces: (Buffer | undefined)[];
  /** False while only additions to a log have been met. */
  isWhole: boolean;
  /** What the entries found in the file. */
  found: (Buffer | undefined)[];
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

/** Where an entry's result was committed and later commits built on it, going back to it would take their work too. */
function keepingLaterCommits(
  changes: FileChange[],
  seen: ReadonlyMap<string, LastSeen>,
  { project: { store }, notices }: ProjectView,
): FileChange[] {
  const checkout = findCheckout(store);
  if (!checkout) return changes;
  const place = path.relative(checkout.top, realPathOf(store));
  const [head, wasCommitted] = [openGitFolder(checkout.top, "HEAD", [place]), committedIn(checkout.top, place)];
  head.fetch(changes.map(({ file }) => file));
  const newer = changes.flatMap(({ file, after }) => {
    const latest = head.read(file);
    const isKnown = [after, ...(seen.get(file)?.found ?? [])].some((version) => isSameRecord(version, latest));
    return soundRecord(latest) && !isKnown && (!after || wasCommitted(after)) ? file : [];
  });
  if (newer.length > 0)
    notices.add(`later commits have changed ${listed(newer.map(subjectOfFile), 5)}, so HEAD's version is kept.`);
  const newerFiles = new Set(newer);
  return changes.map((change) => (newerFiles.has(change.file) ? { ...change, after: head.read(change.file) } : change));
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
    for (const { file, before, after, isAppend } of moment.changes) {
      if (isOwn && !newestEntries.has(file)) newestEntries.set(file, moment.self.entry);
      if (!isOnBranch) continue;
      const isTooOld = !seen.has(file) && (moment.time ?? 0) < since;
      const last = seen.get(file) ?? { pieces: [], isWhole: isTooOld, found: [] };
      if (!last.isWhole) last.pieces.push(after);
      last.isWhole ||= !isAppend;
      last.found.push(before);
      seen.set(file, last);
    }
  }

  const restored = [...seen].flatMap(([file, { pieces }]): FileChange[] => {
    const before = readBytesIfFile(`${project.store}/${file}`);
    // A log that is still there may have lines that no entry has.
    const isKeptLog = before !== undefined && path.basename(file) === PROGRESS_LOG;
    if (pieces.length === 0 || isKeptLog || !isInStore(project, path.resolve(project.store, file))) return [];
    const after = pieces[0] && Buffer.concat(pieces.toReversed().flatMap((piece) => piece ?? []));
    return before && isSameRecord(before, after) ? [] : [{ file, before, after }];
  });
  const unseen = since === -Infinity ? missingTrackedRecords(project.store, seen) : [];
  const changes = keepingLaterCommits(restored, seen, view)
    .filter(({ before, after }) => !isSameRecord(before, after))
    .concat(unseen);
  if (changes.length === 0) {
    const [other] = otherBranches;
    const advice = other
      ? ` For the entries made on ${showName(other)}, run: ${shellLine(["store-guard", "undo", "--outside", `--branch=${other}`])}`
      : "";
    throw new Failure(
      `there is nothing to undo: each record is as its newest entry${branch ? ` on ${showName(branch)}` : ""} left it${branch === undefined ? "" : ", or as a later commit did"}.${advice}`,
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
