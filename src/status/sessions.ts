// Sums up what each session did, from the histories, and what it had blocked, from the logs.

import path from "node:path";
import { statOf } from "../base/paths.ts";
import { LOG_FILE } from "../forge/project.ts";
import type { Author } from "../history/author.ts";
import { linkedLogs } from "../history/git-links.ts";
import { isWhollyUndone } from "../history/items.ts";
import { type LogEntry, outcomeOf, readLogEntries } from "../report/read-log.ts";
import type { RecentEntry } from "./activity.ts";
import type { Worktree } from "./worktrees.ts";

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

export async function readSessions(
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
