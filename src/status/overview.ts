// Gathers all that status shows: the needs, which needs.ts finds, and what happened in a period. That is what each session
// did, from the histories and the logs, and each record's net change. This only reads, and takes no lock.

import path from "node:path";
import { statOf } from "../base/paths.ts";
import { counted, shellLine } from "../base/text.ts";
import { ALLOW_TRAILER, CONSENT } from "../check/consent.ts";
import type { ProjectView } from "../check/project-view.ts";
import { type RecordName, recordNameOf } from "../forge/entities.ts";
import { LOG_FILE } from "../forge/project.ts";
import type { Author } from "../history/author.ts";
import { SNAPSHOT_DOOR } from "../history/format.ts";
import { linkedLogs } from "../history/git-links.ts";
import { type HistoryItem, isNewWork, isWhollyUndone, itemsOf } from "../history/items.ts";
import { decodedEntry, type Entry, encodedEntries, historyOf } from "../history/read.ts";
import { groupedBy } from "../report/causes.ts";
import { type LogEntry, outcomeOf, readLogEntries } from "../report/read-log.ts";
import { type FileChange, isSameVersion, statusIn } from "../store/source.ts";
import { readPresent } from "../timeline/gaps.ts";
import type { Need } from "./need.ts";
import { findNeeds, type PlacedEdit } from "./needs.ts";
import { commandIn, inWorktree, isLive, type LiveWorktree, openWorktrees, type Worktree } from "./worktrees.ts";

/** An entry of the history that was made in the time that status covers. */
export interface RecentEntry extends HistoryItem {
  time: number;
  madeIn: Worktree;
}

/** One entry's change to a sprint, task, bug or feature. */
export interface RecordChange extends FileChange {
  record: RecordName;
  entry: RecentEntry;
}

export interface Activity {
  /** Oldest first. */
  entries: RecentEntry[];
  /** Each record's changes, oldest first. */
  changesByFile: Map<string, RecordChange[]>;
  /** The session of every entry, however old. A shortened id must differ from all of them. */
  sessionIds: Set<string>;
}

function groupByFile(entries: readonly RecentEntry[]): Map<string, RecordChange[]> {
  const changes = entries.flatMap((entry) =>
    entry.changes.flatMap((change) => {
      const record = recordNameOf(change.file);
      return record ? { ...change, record, entry } : [];
    }),
  );
  return new Map(groupedBy(changes, ({ file }) => file).map(({ items }) => [items[0].file, items]));
}

function readActivity(view: ProjectView, worktrees: readonly Worktree[], since: number): Activity {
  const sessionIds = new Set<string>();
  const entries = worktrees.flatMap((madeIn) => {
    const recent: Entry[] = [];
    for (const entry of encodedEntries(historyOf(view, madeIn.history))) {
      const { time, door, session } = entry.closing;
      if (session !== undefined) sessionIds.add(session);
      if (time >= since && door !== SNAPSHOT_DOOR) recent.push(decodedEntry(entry));
    }
    return [...itemsOf(recent)].reverse().map((item) => ({ ...item, time: item.time ?? 0, madeIn }));
  });
  entries.sort((one, other) => one.time - other.time);
  return { entries, changesByFile: groupByFile(entries), sessionIds };
}

export interface NetChange extends FileChange, RecordName {
  /** When and where it was last changed. */
  time: number;
  worktree: Worktree;
  /** How often a review sent it back. */
  revisions: number;
  authors: Author[];
  isEditedOutside: boolean;
  /** Its status in the user's own worktree, which may lack the change. */
  statusHere: string | undefined;
}

function isRevision({ before, after }: RecordChange): boolean {
  const status = statusIn(after);
  return status?.endsWith("-revision-required") === true && status !== statusIn(before);
}

function authorsOf(changes: readonly RecordChange[]): Author[] {
  const authors = changes.map(({ entry: { agent, session } }) => ({ agent, session }));
  return [...new Map(authors.map((author) => [JSON.stringify(author), author])).values()];
}

/** The version of a record before and after a change or an outside edit. */
type DatedVersions = Pick<NetChange, "before" | "after" | "time" | "worktree">;

/**
 * An outside edit has no entry, but its undo has one. Where that undo is a record's first change, it starts from the
 * edited version, and would show as a change to a record that is only back where it was.
 */
function withoutOpeningRepair(changes: readonly RecordChange[]): readonly RecordChange[] {
  const [first, ...rest] = changes;
  const isRepair = first?.entry.undoes.some(({ file, outside }) => outside && file === first.file);
  return isRepair ? rest : changes;
}

function netChangeOf(
  own: LiveWorktree,
  file: string,
  changes: readonly RecordChange[],
  edit: PlacedEdit | undefined,
): NetChange | undefined {
  const versions: DatedVersions[] = changes.map(({ before, after, entry }) => ({
    before,
    after,
    time: entry.time,
    worktree: entry.madeIn,
  }));
  if (edit) versions.push(edit);
  const [first] = versions;
  const last = versions.at(-1);
  const name = recordNameOf(file);
  if (!name || !first || !last || isSameVersion(first.before, last.after)) return undefined;
  const work = changes.filter(({ entry }) => isNewWork(entry, file));
  return {
    ...name,
    file,
    before: first.before,
    after: last.after,
    time: last.time,
    worktree: last.worktree,
    revisions: work.filter(isRevision).length,
    authors: authorsOf(work.length > 0 ? work : changes),
    isEditedOutside: edit !== undefined,
    statusHere: statusIn(readPresent(own.view.project.store, file)),
  };
}

/** The most recently changed come first. A record that ends as it began is left out. */
function netChanges(own: LiveWorktree, { changesByFile }: Activity, edits: readonly PlacedEdit[]): NetChange[] {
  const editsByFile = new Map(edits.map((edit) => [edit.file, edit]));
  const files = new Set([...changesByFile.keys(), ...editsByFile.keys()]);
  const records = [...files].flatMap((file) => {
    const changes = withoutOpeningRepair(changesByFile.get(file) ?? []);
    return netChangeOf(own, file, changes, editsByFile.get(file)) ?? [];
  });
  return records.sort((one, other) => other.time - one.time);
}

export interface Session extends Author {
  /** Both times are in milliseconds since 1970. */
  start: number;
  end: number;
  worktrees: Set<Worktree>;
  /** How many entries it made. `forced` and `undone` count some of these same entries. */
  changes: number;
  forced: number;
  undone: number;
  blocked: number;
  /** The calls that only audit mode let through. */
  wouldBlock: number;
  warnings: number;
  /** How many calls each rule blocked or would block, and how many it warned of. */
  blocksByRule: Map<string, number>;
  warningsByRule: Map<string, number>;
}

export interface Sessions {
  /** In the order in which they began. */
  sessions: Session[];
  /** How many faults of the guard each worktree's log has. */
  faults: Map<Worktree, number>;
}

function countIn<Key>(counts: Map<Key, number>, keys: readonly Key[] = []): void {
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
}

/**
 * The worktree's logs that were written since that time. A log and its hard link in git's folder are one file, which
 * must be read only once, so `seen` collects the files that have been returned.
 */
function unreadLogs({ base, history }: Worktree, since: number, seen: Set<string>): string[] {
  const log = path.join(base, LOG_FILE);
  // The log at a removed worktree's path belongs to a new worktree there, if to any.
  const ownFiles = history.removedAt === undefined ? [`${log}.1`, log] : [];
  return [...ownFiles, ...linkedLogs(history)].filter((file) => {
    const stats = statOf(file);
    const identity = `${stats?.dev} ${stats?.ino}`;
    if (!stats?.isFile() || stats.mtimeMs < since || seen.has(identity)) return false;
    seen.add(identity);
    return true;
  });
}

function emptySession({ agent, session }: Author, time: number): Session {
  return {
    agent,
    session,
    start: time,
    end: time,
    worktrees: new Set(),
    changes: 0,
    forced: 0,
    undone: 0,
    blocked: 0,
    wouldBlock: 0,
    warnings: 0,
    blocksByRule: new Map(),
    warningsByRule: new Map(),
  };
}

function countEntry(session: Session, entry: RecentEntry): void {
  session.changes += 1;
  if (entry.changes.some(({ isForced }) => isForced)) session.forced += 1;
  if (isWhollyUndone(entry)) session.undone += 1;
}

function countLoggedCall(session: Session, logged: LogEntry): void {
  const outcome = outcomeOf(logged);
  if (outcome === "blocked") session.blocked += 1;
  else if (outcome === "would-block") session.wouldBlock += 1;
  else if (logged.warned) {
    session.warnings += 1;
    countIn(session.warningsByRule, logged.warned);
  }
  countIn(session.blocksByRule, logged.rules);
}

async function readSessions(
  worktrees: readonly Worktree[],
  entries: readonly RecentEntry[],
  since: number,
): Promise<Sessions> {
  const byAuthor = new Map<string, Session>();
  /** Returns the author's session, widened to take in this time and this worktree. */
  const sessionActiveAt = (author: Author, time: number, worktree: Worktree): Session => {
    const key = JSON.stringify([author.agent, author.session]);
    const session = byAuthor.get(key) ?? emptySession(author, time);
    session.start = Math.min(session.start, time);
    session.end = Math.max(session.end, time);
    session.worktrees.add(worktree);
    byAuthor.set(key, session);
    return session;
  };

  for (const entry of entries) countEntry(sessionActiveAt(entry, entry.time, entry.madeIn), entry);

  const faults = new Map<Worktree, number>();
  const seenLogs = new Set<string>();
  for (const worktree of worktrees) {
    for await (const logged of readLogEntries(unreadLogs(worktree, since, seenLogs))) {
      // Forge's own hook logs neither a time nor a session.
      if (logged.time === undefined || logged.time < since) continue;
      if (logged.decision) countLoggedCall(sessionActiveAt(logged, logged.time, worktree), logged);
      else countIn(faults, [worktree]);
    }
  }
  return { sessions: [...byAuthor.values()].sort((one, other) => one.start - other.start), faults };
}

/** The time that the sections on sessions and records cover. */
export interface Period {
  /** When it starts, in milliseconds since 1970. */
  since: number;
  /** The user's --since and its value, for the commands that are suggested. It is empty for the default. */
  sinceFlag: readonly string[];
}

export interface StatusReport {
  needs: Need[];
  sessions: Session[];
  records: NetChange[];
  /** Every session that the histories know, however old. */
  sessionIds: ReadonlySet<string>;
  /** What is worth knowing, though it is no need. */
  notes: string[];
  /** What could not be read. Needs may then be missing. */
  warnings: string[];
}

function faultNote(worktree: Worktree, count: number, { sinceFlag }: Period): string {
  const problem = `The guard itself failed ${counted(count, "time")}${inWorktree(worktree)}.`;
  const command = commandIn(worktree, shellLine(["store-guard", "log", ...sinceFlag]));
  return isLive(worktree) ? `${problem} To see why, run: ${command}` : problem;
}

/** An agent that reads status is not handed the command that gives consent. */
function withoutConsent(need: Need): Need {
  const givesConsent = need.command.includes(CONSENT) || need.command.includes(ALLOW_TRAILER);
  const action = "Only an operator may decide this, and sees how in their own terminal";
  return givesConsent ? { ...need, action, command: "store-guard status" } : need;
}

export async function readOverview(project: ProjectView, period: Period): Promise<StatusReport> {
  const worktrees = openWorktrees(project);
  const [own] = worktrees;
  const { needs, edits } = findNeeds(worktrees);
  const activity = readActivity(own.view, worktrees, period.since);
  const { sessions, faults } = await readSessions(worktrees, activity.entries, period.since);
  const recentEdits = edits.filter(({ time }) => time >= period.since);
  const notes = [...faults].map(([worktree, count]) => faultNote(worktree, count, period));
  if (needs.filter(({ topic, worktree }) => topic === "lost" && worktree.isOwn).length > 1)
    notes.push("To bring back all that was lost in the last week at once, run: store-guard recover");
  return {
    needs: project.sources.isForAgent() ? needs.map(withoutConsent) : needs,
    sessions,
    records: netChanges(own, activity, recentEdits),
    sessionIds: activity.sessionIds,
    notes,
    warnings: [...new Set(worktrees.filter(isLive).flatMap(({ view }) => [...view.notices]))],
  };
}
