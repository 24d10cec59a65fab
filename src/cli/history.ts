import os from "node:os";
import { Failure } from "../base/failure.ts";
import { isTerminal, printAll, printWarnings, STDOUT } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { clip, escapeControls, quote, showName, toLines } from "../base/text/escape.ts";
import { oneOf } from "../base/words.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import type { ProjectView } from "../check/project-view.ts";
import { ENTITIES } from "../forge/entities.ts";
import { changeJson, changesText } from "../report/file-change.ts";
import type { Paint } from "../report/paint.ts";
import { paintFor } from "../report/paint.ts";
import { unnamedUser } from "../store/history/format.ts";
import type { Reading } from "../store/history/read.ts";
import type { Moment } from "../store/history/timeline.ts";
import { recordTimeline, timeline } from "../store/history/timeline.ts";
import type { Invocation } from "./command.ts";
import { noteUnfinishedBatch, openProject, printJson, requireProject } from "./command.ts";
import { startTime } from "./since.ts";

/** On a terminal only: a pipe and JSON get everything. */
const ENTRIES_ON_A_SCREEN = 20;
const FILES_ON_A_SCREEN = 10;

export function readingOf({ project, notices }: ProjectView): Reading {
  return { store: project.store, warn: (warning) => void notices.add(warning) };
}

function ownName(): string {
  try {
    return os.userInfo().username;
  } catch {
    // A container often runs under a user id that has no name.
    return unnamedUser();
  }
}

let knownName: string | undefined;

function named(user: string | null): string | null {
  if (user !== unnamedUser()) return user;
  knownName ??= ownName();
  return knownName;
}

function momentJson({ id, time, user, door, command, changes, undoes, undoneBy }: Moment): object {
  const marks = { undoes: undoes && !undoes.outside ? undoes.entry : null, undoneBy: undoneBy ?? null };
  return {
    id,
    time: time === null ? null : new Date(time).toISOString(),
    user: named(user),
    door,
    command,
    changes: changes.map(changeJson),
    ...marks,
  };
}

function localTime(time: number): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace("T", " ");
}

export function momentHeading(
  { id, time, user, door, command, undoes, undoneBy, changes }: Moment,
  paint: Paint,
): string {
  const marks = [
    undoes && (undoes.outside ? "undoes a change made outside" : `undoes ${undoes.entry}`),
    undoneBy && `undone by ${undoneBy}`,
    changes.some(({ isForced }) => isForced) && "forced",
  ].filter(Boolean);
  const facts = escapeControls([door, named(user), time && localTime(time)].filter(Boolean).join(", "));
  const mark = marks.length > 0 ? ` ${paint("cyan", escapeControls(`[${marks.join(", ")}]`))}` : "";
  return `${paint("yellow", String(id ?? "-"))} ${escapeControls(clip(command, 100))}${mark} ${paint("dim", `(${facts})`)}\n`;
}

function limitOf(text: string | undefined): number | undefined {
  if (text !== undefined && !/^\s*[1-9]\d*\s*$/.test(text))
    throw new Failure(`--limit takes a whole number from 1, not ${quote(text)}.`);
  return text === undefined ? undefined : Number(text);
}

function* chosen(moments: Iterable<Moment>, start: number, limit: number): Generator<Moment> {
  let count = 0;
  for (const moment of moments) {
    const isOlder = moment.time !== null && moment.time < start;
    if (isOlder && moment.id !== null) return;
    if (!isOlder) yield moment;
    if (!isOlder && ++count >= limit) return;
  }
}

function* asText(moments: Iterable<Moment>, fitsScreen: boolean, whenNone: string): Generator<string> {
  const paint = paintFor(STDOUT);
  let count = 0;
  for (const moment of moments) {
    if (fitsScreen && count === ENTRIES_ON_A_SCREEN)
      return yield "There are older entries. See them with --limit, --since or a pipe.\n";
    count += 1;
    yield momentHeading(moment, paint);
    yield* changesText(moment.changes, paint, fitsScreen ? FILES_ON_A_SCREEN : Infinity);
  }
  if (count === 0) yield toLines([whenNone]);
}

export function history({ words: [entity, id], switches, values }: Invocation): number {
  const [start, limit] = [values.since === undefined ? -Infinity : startTime(values.since), limitOf(values.limit)];
  const { view } = openProject();
  requireProject(view);
  noteUnfinishedBatch(view);
  if (!view.config.keepsHistory)
    view.notices.add(`${GUARD_CONFIG} turns the history off, so new changes are not recorded.`);
  if (entity !== undefined && id === undefined)
    throw new Failure("give an entity and an id, such as: store-guard history task T1");
  const all =
    id === undefined
      ? timeline(readingOf(view))
      : recordTimeline(readingOf(view), oneOf("entity", entity, ENTITIES), id);
  const moments = chosen(all, start, limit ?? Infinity);
  const whenNone = `The history has no change${id === undefined ? "" : ` to ${entity} ${showName(id)}`}${values.since ? " in that time" : ""}.`;
  if (switches.has("json")) printJson({ entries: mapped(moments, momentJson) });
  else printAll(STDOUT, asText(moments, limit === undefined && !values.since && isTerminal(STDOUT), whenNone));
  printWarnings([...view.notices]);
  return 0;
}
