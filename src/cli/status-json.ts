// The report of status as JSON. Unlike the screen, it has every item.

import type { Author } from "../history/author.ts";
import { changeJson } from "../report/changes.ts";
import { statusIn } from "../status/activity.ts";
import { KIND_OF_TOPIC, type Need } from "../status/need.ts";
import type { Overview, Period } from "../status/overview.ts";
import type { NetChange } from "../status/records.ts";
import type { Session } from "../status/sessions.ts";
import { commandIn } from "../status/worktrees.ts";

function timeJson(time: number | undefined): string | null {
  return time === undefined ? null : new Date(time).toISOString();
}

function authorJson({ agent, session }: Author = {}): object {
  return { agent: agent ?? null, session: session ?? null };
}

function needJson({ topic, files, worktree, time, author, problem, action, command }: Need): object {
  return {
    kind: KIND_OF_TOPIC[topic],
    topic,
    files,
    worktree: worktree.history.worktree,
    time: timeJson(time),
    ...authorJson(author),
    problem,
    action,
    command: commandIn(worktree, command),
  };
}

function sessionJson(session: Session): object {
  const { changes, forced, undone, blocked, wouldBlock, warnings } = session;
  return {
    ...authorJson(session),
    start: timeJson(session.start),
    end: timeJson(session.end),
    worktrees: [...session.worktrees].map(({ history }) => history.worktree),
    changes,
    forced,
    undone,
    blocked,
    wouldBlock,
    warnings,
    blocksByRule: Object.fromEntries(session.blocksByRule),
    warningsByRule: Object.fromEntries(session.warningsByRule),
  };
}

function recordJson(record: NetChange): object {
  return {
    entity: record.entity,
    id: record.id,
    ...changeJson(record),
    from: statusIn(record.before) ?? null,
    to: statusIn(record.after) ?? null,
    statusHere: record.statusHere ?? null,
    revisions: record.revisions,
    authors: record.authors.map((author) => authorJson(author)),
    editedOutside: record.isEditedOutside,
    worktree: record.worktree.history.worktree,
    time: timeJson(record.time),
  };
}

export function statusJson({ needs, sessions, records, notes, warnings }: Overview, { since }: Period): object {
  return {
    since: timeJson(since),
    needs: needs.map(needJson),
    sessions: sessions.map(sessionJson),
    records: records.map(recordJson),
    notes,
    warnings,
  };
}
