// Tells which of a few blocked files have lost work. A block must be quick, so the full search is made only for a file
// that has a recent entry, and a gap which may have lost something.

import { ProjectView } from "../check/project-view.ts";
import { withGitTimeLimit } from "../git/run.ts";
import { encodedSides } from "../history/format.ts";
import { worktreeHistories } from "../history/git-links.ts";
import { type EncodedEntry, encodedEntries, type HistoryQuery, historyOf } from "../history/read.ts";
import { filesThatMayHaveLost } from "../timeline/committed-whole.ts";
import { compareWithNext } from "../timeline/gaps.ts";
import { readPresent } from "../timeline/store-files.ts";
import { findLostWork } from "./find.ts";

/** `recover` takes the losses of a week, and the search allows for work that had lain uncommitted for another. */
const RECENT_MS = 14 * 86_400_000;
/** An agent gives its hook ten seconds, and runs the command if no denial has come by then. */
const MOST_GIT_MS = 3000;

/** Stops where the history is too old to matter, or where each of the files was created. */
function* recentEntries(query: HistoryQuery, files: ReadonlySet<string>): Generator<EncodedEntry> {
  const uncreated = new Set(files);
  for (const entry of encodedEntries({ ...query, onlyAbout: files, wants: (file) => uncreated.has(file) })) {
    yield entry;
    for (const { file, line } of entry.changes) if (encodedSides(line)?.before === "null") uncreated.delete(file);
    if (uncreated.size === 0 || entry.closing.time < Date.now() - RECENT_MS) return;
  }
}

function candidatesAmong(view: ProjectView, files: ReadonlySet<string>): Set<string> {
  const { store } = view.project;
  const histories = worktreeHistories(view.project).filter(({ removedAt }, at) => at === 0 || removedAt !== undefined);
  const candidates = histories.flatMap((history) => {
    const entries = recentEntries({ ...historyOf(view), folder: history.folder }, files);
    const gaps = [...compareWithNext(entries, (file) => readPresent(store, file))].filter(({ gap }) => gap);
    return filesThatMayHaveLost(gaps, history, store);
  });
  return new Set(candidates);
}

/** Those of the files that `store-guard recover` would change. Throws a Failure where git takes too long. */
export function filesWithLostWork({ project, sources }: ProjectView, blocked: ReadonlySet<string>): string[] {
  // A view of its own keeps the notices about the history out of the caller's message.
  const view = new ProjectView(project, sources);
  return withGitTimeLimit(MOST_GIT_MS, () => {
    const files = candidatesAmong(view, blocked);
    return files.size > 0 ? findLostWork(view, { files }).changes.map(({ file }) => file) : [];
  });
}
