// Changes the advice of a block when the blocked record has lost work. Suppose that `git reset --hard` wiped a task's
// move to `planned`, so that the agent's next move is illegal. The usual advice would have the agent do the lost work
// again, so it is replaced by a hint to run `store-guard recover`.

import { debugFault } from "../base/output.ts";
import { programsOnPath } from "../base/paths.ts";
import { packagePath } from "../base/runtime.ts";
import { hasControls, messageOf, shellLine } from "../base/text.ts";
import { isBlocked, type Judgement } from "../check/judge.ts";
import { ProjectView } from "../check/project-view.ts";
import { withGitTimeLimit } from "../git/run.ts";
import { isCreation } from "../history/format.ts";
import { worktreeHistories } from "../history/git-links.ts";
import { type EncodedEntry, encodedEntries, type HistoryQuery, historyOf } from "../history/read.ts";
import type { VerdictJson } from "../report/block.ts";
import { recordArguments } from "../report/changes.ts";
import { filesWithDoubtfulGaps, gapsIn, readPresent } from "../timeline/gaps.ts";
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
    for (const { file } of entry.changes.filter(isCreation)) uncreated.delete(file);
    if (uncreated.size === 0 || entry.closing.time < Date.now() - RECENT_MS) return;
  }
}

/** A block must be quick, so only a file with a recent entry and a doubtful gap gets the full search. */
function candidatesAmong(view: ProjectView, files: ReadonlySet<string>): Set<string> {
  const { store } = view.project;
  const histories = worktreeHistories(view.project).filter(({ removedAt }, at) => at === 0 || removedAt !== undefined);
  const candidates = histories.flatMap((history) => {
    const entries = recentEntries(historyOf(view, history), files);
    const gaps = gapsIn(entries, (file) => readPresent(store, file));
    return filesWithDoubtfulGaps(gaps, history, store);
  });
  return new Set(candidates);
}

/** Those of the files that `store-guard recover` would change. Throws a Failure where git takes too long. */
function filesWithLostWork({ project, sources }: ProjectView, blocked: ReadonlySet<string>): string[] {
  // A view of its own keeps the notices about the history out of the caller's message.
  const view = new ProjectView(project, sources);
  return withGitTimeLimit(MOST_GIT_MS, () => {
    const files = candidatesAmong(view, blocked);
    return files.size > 0 ? findLostWork(view, { files }).changes.map(({ file }) => file) : [];
  });
}

/** How a shell can start store-guard. The preload and the hook also work where it is not on PATH. */
export function guardProgram(isOnPath: boolean = programsOnPath("store-guard", process.env.PATH).length > 0): string {
  return isOnPath ? "store-guard" : packagePath("shims/store-guard");
}

function hintFor(file: string, command: string): string {
  // An id with control characters cannot be printed as it is, so the command then recovers every record.
  const record = hasControls(file) ? [] : recordArguments(file);
  const recovery = shellLine([command, "recover", ...record]);
  return `This record has lost work. Bring it back, or add --dismiss if it was dropped on purpose, and then try again. Run: ${recovery}`;
}

/**
 * The hint for each of the blocked files that has lost work. Call this without the lock, since it may ask git.
 * A fault here becomes a notice, because a fault that reached the caller would let the blocked call run.
 */
export function recoveryHints(
  view: ProjectView,
  files: ReadonlySet<string>,
  command: string = guardProgram(),
): Map<string, string> {
  try {
    const lost = files.size > 0 && view.config.keepsHistory ? filesWithLostWork(view, files) : [];
    return new Map(lost.map((file) => [file, hintFor(file, command)]));
  } catch (error) {
    debugFault(error);
    view.notices.add(`cannot tell whether work was lost (${messageOf(error)}). See store-guard recover --dry-run.`);
    return new Map();
  }
}

/** Undefined unless the verdict blocks a change to a record that has lost work. */
export function recoveryHint(view: ProjectView, verdict: Judgement | undefined): string | undefined {
  const file = verdict && isBlocked(verdict) ? verdict.change?.file : undefined;
  return file === undefined ? undefined : recoveryHints(view, new Set([file])).get(file);
}

/** Does for the JSON of a block what linesWithRecovery in block.ts does for its lines. */
export function jsonWithRecovery<Json extends Pick<VerdictJson, "reasons" | "fix" | "example">>(
  json: Json,
  hint: string | undefined,
): Json {
  if (hint === undefined) return json;
  const reasons = json.reasons.map(({ rule, reason }) => ({ rule, reason, hint }));
  return { ...json, reasons, fix: null, example: null };
}
