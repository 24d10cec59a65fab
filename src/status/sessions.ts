// Sums up what each session did, from the histories, and what it had blocked, from the logs.

import path from "node:path";
import { statOf } from "../base/paths.ts";
import { LOG_FILE } from "../forge/project.ts";
import type { Author } from "../history/author.ts";
import { linkedLogs } from "../history/git-links.ts";
import { isWhollyUndone } from "../history/timeline.ts";
import { readLogEntries } from "../report/log-entries.ts";
import { outcomeOf } from "../report/log-summary.ts";
import type { RecentEntry } from "./activity.ts";
import type { Worktree } from "./worktrees.ts";

export interface Session extends Author {
  /** Both times are in milliseconds since 1970. */
  start: number;
  end: number;
  worktrees: Set<Worktree>;
  /** Its entries. The next two counts are among these. */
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

/** A log and its link in git's folder are one file, which must be read only once. */
function unreadLogs({ base, history }: Worktree, since: number, seen: Set<string>): string[] {
  const log = path.join(base, LOG_FILE);
  // A new worktree may have the path of a removed one.
  const ownFiles = history.removedAt === undefined ? [`${log}.1`, log] : [];
  return [...ownFiles, ...linkedLogs(history)].filter((file) => {
    const stats = statOf(file);
    const identity = `${stats?.dev} ${stats?.ino}`;
    if (!stats?.isFile() || stats.mtimeMs < since || seen.has(identity)) return false;
    seen.add(identity);
    return true;
  });
}

export async function readSessions(
  worktrees: readonly Worktree[],
  entries: readonly RecentEntry[],
  since: number,
): Promise<Sessions> {
  const byAuthor = new Map<string, Session>();
  const noteActivity = ({ agent, session: id }: Author, time: number, worktree: Worktree): Session => {
    const key = JSON.stringify([agent, id]);
    const session = byAuthor.get(key) ?? {
      agent,
      session: id,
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
    session.start = Math.min(session.start, time);
    session.end = Math.max(session.end, time);
    session.worktrees.add(worktree);
    byAuthor.set(key, session);
    return session;
  };

  for (const entry of entries) {
    const session = noteActivity(entry, entry.time, entry.madeIn);
    session.changes += 1;
    if (entry.changes.some(({ isForced }) => isForced)) session.forced += 1;
    if (isWhollyUndone(entry)) session.undone += 1;
  }

  const faults = new Map<Worktree, number>();
  const seenLogs = new Set<string>();
  for (const worktree of worktrees) {
    for await (const logged of readLogEntries(unreadLogs(worktree, since, seenLogs))) {
      // Forge's own hook logs neither a time nor a session.
      if (logged.time === undefined || logged.time < since) continue;
      if (!logged.decision) {
        countIn(faults, [worktree]);
        continue;
      }
      const session = noteActivity(logged, logged.time, worktree);
      const outcome = outcomeOf(logged);
      if (outcome === "blocked") session.blocked += 1;
      else if (outcome === "would-block") session.wouldBlock += 1;
      else if (logged.warned) {
        session.warnings += 1;
        countIn(session.warningsByRule, logged.warned);
      }
      countIn(session.blocksByRule, logged.rules);
    }
  }
  return { sessions: [...byAuthor.values()].sort((one, other) => one.start - other.start), faults };
}
