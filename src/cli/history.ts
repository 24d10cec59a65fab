import { Failure } from "../base/failure.ts";
import { isTerminal, printAll, printWarnings, STDOUT } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { quote, showName, toLines } from "../base/text/escape.ts";
import { oneOf } from "../base/text/words.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import { ENTITIES } from "../forge/entities.ts";
import { historyOf } from "../history/read.ts";
import { type Moment, recordTimeline, timeline } from "../history/timeline.ts";
import { changesText } from "../report/changes.ts";
import { momentHeading, momentJson } from "../report/history.ts";
import { paintFor } from "../report/paint.ts";
import { startTime } from "./arguments.ts";
import { type Invocation, noteUnfinishedBatch, openProject, printJson, requireProject } from "./command.ts";

/** On a terminal only: a pipe and JSON get everything. */
const ENTRIES_ON_A_SCREEN = 20;
const FILES_ON_A_SCREEN = 10;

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
      ? timeline(historyOf(view))
      : recordTimeline(historyOf(view), oneOf("entity", entity, ENTITIES), id);
  const moments = chosen(all, start, limit ?? Infinity);
  const whenNone = `The history has no change${id === undefined ? "" : ` to ${entity} ${showName(id)}`}${values.since ? " in that time" : ""}.`;
  if (switches.has("json")) printJson({ entries: mapped(moments, momentJson) });
  else printAll(STDOUT, asText(moments, limit === undefined && !values.since && isTerminal(STDOUT), whenNone));
  printWarnings([...view.notices]);
  return 0;
}
