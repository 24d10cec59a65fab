// Works out how to bring each record back to what its newest entry on a branch left.

import path from "node:path";
import { Failure } from "../base/failure.ts";
import { linkStatOf, readBytesIfFile } from "../base/paths.ts";
import { mapped } from "../base/spool.ts";
import { showName } from "../base/text/escape.ts";
import { listed } from "../base/text/phrases.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import type { ProjectView } from "../check/project-view.ts";
import { PROGRESS_LOG, placeOf } from "../forge/entities.ts";
import { isInStore } from "../forge/project.ts";
import { type Filter, interleave } from "../history/filter.ts";
import { worktreeHistories } from "../history/git-links.ts";
import { historyOf } from "../history/read.ts";
import { outsideItem, timeline } from "../history/timeline.ts";
import { subjectOfFile } from "../report/changes.ts";
import type { FileChange } from "../store/file-change.ts";
import { isSameRecord } from "../store/source.ts";
import { openCommits, type StoreCommits } from "./newer-work.ts";
import type { UndoEffects } from "./reverse.ts";

const MOST_NAMED = 5;

interface LastSeen {
  /** The file's content, or for a log its pieces, last one first. */
  pieces: (Buffer | undefined)[];
  /** False while only additions to a log have been met. */
  isWhole: boolean;
  commit: string | undefined;
}

interface Survey {
  seen: Map<string, LastSeen>;
  /** Each file's newest entry in this worktree. A change made outside is known by it. */
  newest: Map<string, { entry: number; after: Buffer | undefined; otherBranch?: string | null }>;
  otherBranches: Set<string>;
}

function surveyHistories(view: ProjectView, branch: string | null | undefined, since: number): Survey {
  const { seen, newest, otherBranches }: Survey = { seen: new Map(), newest: new Map(), otherBranches: new Set() };
  const timelines = worktreeHistories(view.project).map(({ folder, store }, at) =>
    mapped(timeline({ ...historyOf(view), store, folder }), (item) => ({
      ...item,
      worktree: at === 0 ? undefined : store,
    })),
  );
  for (const item of interleave(timelines)) {
    const isOwn = item.worktree === undefined;
    const isOnBranch = isOwn
      ? branch === undefined || item.branch === undefined || item.branch === branch
      : !!branch && item.branch === branch;
    const otherBranch = isOnBranch ? undefined : item.branch;
    if (otherBranch) otherBranches.add(otherBranch);
    for (const { file, after, isAppend } of item.changes) {
      if (isOwn && !newest.has(file)) newest.set(file, { entry: item.undoMark.entry, after, otherBranch });
      if (!isOnBranch) continue;
      const isTooOld = !seen.has(file) && (item.time ?? 0) < since;
      const last = seen.get(file) ?? { pieces: [], isWhole: isTooOld, commit: item.commit };
      if (!last.isWhole) last.pieces.push(after);
      last.isWhole ||= !isAppend;
      seen.set(file, last);
    }
  }
  return { seen, newest, otherBranches };
}

/** `isApart` says that the entries are of another branch than the files. */
function restoredRecords(
  { project, notices }: ProjectView,
  { seen }: Survey,
  commits: StoreCommits | undefined,
  isApart: boolean,
): FileChange[] {
  const merged: string[] = [];
  const changes = [...seen].flatMap(([file, { pieces, commit }]): FileChange[] => {
    const before = readBytesIfFile(`${project.store}/${file}`);
    // A log that is still there may have lines that no entry has.
    const isKeptLog = before !== undefined && path.basename(file) === PROGRESS_LOG;
    if (pieces.length === 0 || isKeptLog || !isInStore(project, path.resolve(project.store, file))) return [];
    const left = pieces[0] && Buffer.concat(pieces.toReversed().flatMap((piece) => piece ?? []));
    if (before && isSameRecord(before, left)) return [];
    const after = commits ? commits.withNewerWork(file, left, commit, isApart ? before : undefined) : left;
    if (!isSameRecord(after, left)) merged.push(subjectOfFile(file));
    return isSameRecord(before, after) ? [] : [{ file, before, after }];
  });
  if (merged.length > 0)
    notices.add(
      `${isApart ? "this branch has" : "commits have"} other changes to ${listed(merged, MOST_NAMED)}. Those are kept, also where an entry changed the same field.`,
    );
  return changes;
}

/** A record that has no entry, and is gone, has an earlier version only in git's index. */
function missingTrackedRecords(store: string, { seen }: Survey, commits: StoreCommits): FileChange[] {
  const index = commits.version();
  const files = [...index.entries.keys()].filter(
    (file) => placeOf(file) && !seen.has(file) && !linkStatOf(`${store}/${file}`),
  );
  index.fetch(files);
  return files.map((file) => ({ file, before: undefined, after: index.read(file) })).filter(({ after }) => after);
}

function adviceOn(branch: string): string {
  return `For the entries made on ${showName(branch)}, run: ${shellLine(["store-guard", "undo", "--outside", `--branch=${branch}`])}`;
}

/** Uncommitted changes follow a switch of branches, so a wipe may have taken those of another branch's entries. */
function noteOtherBranch(
  { project: { store }, notices }: ProjectView,
  { newest }: Survey,
  commits: StoreCommits,
): void {
  for (const [file, { after, otherBranch }] of newest) {
    if (!otherBranch || !after || !placeOf(file)) continue;
    if (isSameRecord(readBytesIfFile(`${store}/${file}`), after) || commits.isOnSomeBranch(after)) continue;
    notices.add(`no commit has the last change to ${subjectOfFile(file)}. ${adviceOn(otherBranch)}`);
    return;
  }
}

/** `here` is the current branch: null on a detached HEAD, and undefined outside git. */
export function reverseOutside(view: ProjectView, here: string | null | undefined, filter: Filter): UndoEffects {
  const { store } = view.project;
  const { branch = here, since = -Infinity } = filter;
  const [survey, commits] = [surveyHistories(view, branch, since), openCommits(store)];
  const restored = restoredRecords(view, survey, commits, branch !== here);
  const changes =
    commits && since === -Infinity ? restored.concat(missingTrackedRecords(store, survey, commits)) : restored;
  if (changes.length === 0) {
    const [other] = survey.otherBranches;
    const state = `as its newest entry${branch ? ` on ${showName(branch)}` : ""} left it${commits ? ", or has newer work" : ""}`;
    throw new Failure(`there is nothing to undo: each record is ${state}.${other ? ` ${adviceOn(other)}` : ""}`);
  }
  if (commits && branch === here) noteOtherBranch(view, survey, commits);
  return {
    changes,
    conflicts: [],
    missing: [],
    items: [outsideItem({ entry: 0, outside: true }, [], null)],
    undoes: changes.map(({ file }) => ({ entry: survey.newest.get(file)?.entry ?? 0, file, outside: true })),
  };
}
