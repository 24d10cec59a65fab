// The status command: what needs a person, what each session did, and each record's net change.
// The report is one screen of text, or JSON. Only the JSON has every item.

import { EXIT_BLOCKED, Failure, oneOf, print, printWarnings, STDERR, STDOUT } from "../base/output.ts";
import {
  clip,
  counted,
  escapeControls,
  listed,
  padToWidth,
  shellLine,
  showName,
  widthOf,
  wrap,
  wrapParts,
} from "../base/text.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import { OPERATOR_ONLY } from "../check/consent.ts";
import type { ProjectView } from "../check/project-view.ts";
import { ENTITIES } from "../forge/entities.ts";
import { type Author, currentAuthor, isAgent } from "../history/author.ts";
import { isNamedBy } from "../lost/find.ts";
import { changeJson, subjectOfFile, takeBackLines } from "../report/changes.ts";
import { type Display, displayFor } from "../report/display.ts";
import { authorName, localTime, timeJson } from "../report/history.ts";
import { KIND_OF_TOPIC, type Need } from "../status/need.ts";
import { dismissalOf, findNeeds } from "../status/needs.ts";
import { type NetChange, type Period, readOverview, type Session, type StatusReport } from "../status/overview.ts";
import { commandIn, inWorktree, openWorktrees } from "../status/worktrees.ts";
import { statusIn } from "../store/source.ts";
import { applyFileChanges } from "../transaction/apply.ts";
import {
  type Invocation,
  noteUnfinishedBatch,
  openHistory,
  ownCommand,
  printJson,
  printLines,
  printNotices,
  requireRecording,
  startTime,
} from "./command.ts";

const DEFAULT_SINCE = "7d";

function dismiss(view: ProjectView, { words: [word, ...ids], switches }: Invocation): number {
  if (ids.length === 0) throw new Failure("give an entity and its ids, as in: store-guard status --dismiss task T1 T2");
  const entity = oneOf("entity", word, ENTITIES);
  if (isAgent(currentAuthor(process.env))) {
    print(
      STDERR,
      `block: true\nreason: an agent's session cannot dismiss what status lists.\nhint: ${OPERATOR_ONLY}\n`,
    );
    return EXIT_BLOCKED;
  }
  requireRecording(view, "a dismissal");
  const worktrees = openWorktrees(view);
  const { needs } = findNeeds(worktrees);
  const chosen = ids.flatMap((id) => {
    const found = needs.flatMap((need) =>
      need.files.filter((file) => isNamedBy(file, { entity, id })).map((file) => ({ need, file })),
    );
    if (found.length > 0) return found;
    throw new Failure(`status lists nothing for ${entity} ${showName(id)}, so nothing was dismissed.`);
  });
  const settled = dismissalOf(worktrees, needs, new Set(chosen.map(({ file }) => file)));
  const work = { door: "status", name: "dismissal", command: ownCommand() } as const;
  const { entry } = applyFileChanges(view, work, () => ({ isRefused: false, changes: [], settled }));
  const problems = [...new Set(chosen.map(({ need }) => need))].map(({ problem }) => problem);
  if (switches.has("json")) printJson({ dismissed: problems, entry, warnings: [...view.notices] });
  else {
    const opening = `Dismissed ${counted(problems.length, "item")}, and changed no record:`;
    printLines([opening, ...problems.map((problem) => `    ${problem}`), ...takeBackLines(entry)]);
    printNotices(view);
  }
  return 0;
}

export async function status(invocation: Invocation): Promise<number> {
  const { switches, words, values } = invocation;
  const { since } = values;
  const period = { since: startTime(since ?? DEFAULT_SINCE), sinceFlag: since === undefined ? [] : ["--since", since] };
  const view = openHistory();
  if (switches.has("dismiss")) return dismiss(view, invocation);
  if (words.length > 0)
    throw new Failure("status takes a record only with --dismiss. For its changes, see store-guard history.");
  noteUnfinishedBatch(view);
  if (!view.config.keepsHistory)
    view.notices.add(`${GUARD_CONFIG} turns the history off, so new changes are missing from this report.`);

  const overview = await readOverview(view, period);
  overview.warnings = [...new Set([...view.notices, ...overview.warnings])];
  if (switches.has("json")) printJson(statusJson(overview, period));
  else {
    print(STDOUT, `${statusLines(overview, period, displayFor(STDOUT)).join("\n")}\n`);
    printWarnings(overview.warnings);
  }
  return 0;
}

const NEEDS_SHOWN = 6;
const SESSIONS_SHOWN = 6;
const RECORDS_SHOWN = 8;
const SHORTEST_SESSION_ID = 8;
const LONGEST_PROBLEM = 240;
const LONGEST_FIELD_LIST = 40;
/** A row names this many rules, fields or authors, and counts any more. */
const NAMED_IN_A_ROW = 2;
/** The width to which the screen is fitted in a pipe, which has none of its own. */
const PIPE_WIDTH = 100;

const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];

/** What the sections have in common. */
interface Screen {
  width: number;
  nameOf(author: Author): string;
  /** The line that ends a section from which `count` items were left out. There is none for 0. */
  restLines(count: number, noun: string): string[];
}

/** The start of an id that no other session shares, so that it can be given to --session. */
function shortId(id: string, allIds: readonly string[]): string {
  let length = SHORTEST_SESSION_ID;
  while (length < id.length && allIds.some((other) => other !== id && other.startsWith(id.slice(0, length))))
    length += 1;
  // An id that is not much longer than its start is easier to recognise whole.
  return id.length <= length + SHORTEST_SESSION_ID ? id : id.slice(0, length);
}

/** Such as "Sat 03-07 09:12". */
function dayAndTime(time: number): string {
  return `${WEEKDAYS[new Date(time).getDay()]} ${localTime(time).slice("2026-".length)}`;
}

/** Such as "Sat 03-07 09:12 to 11:40". The day is given twice only where it differs. */
function timeSpan({ start, end }: Session): string {
  const from = dayAndTime(start);
  const to = dayAndTime(end);
  if (from === to) return from;
  const clockStart = -"09:12".length;
  const isSameDay = from.slice(0, clockStart) === to.slice(0, clockStart);
  return `${from} to ${isSameDay ? to.slice(clockStart) : to}`;
}

interface Row {
  name: string;
  detail: string;
  facts: string[];
}

/** Each row has two aligned cells and then its facts. A line breaks only between two facts. */
function tableLines(rows: readonly Row[], width: number): string[] {
  const escaped = rows.map(({ name, detail, facts }) => ({
    name: escapeControls(name),
    detail: escapeControls(detail),
    parts: facts.map((fact, index) => escapeControls(index < facts.length - 1 ? `${fact},` : fact)),
  }));
  const nameWidth = Math.max(...escaped.map(({ name }) => widthOf(name)));
  const detailWidth = Math.max(...escaped.map(({ detail }) => widthOf(detail)));
  return escaped.flatMap(({ name, detail, parts }) => {
    const opening = `  ${padToWidth(name, nameWidth)}  ${padToWidth(detail, detailWidth)}  `;
    if (parts.every((part) => widthOf(opening + part) <= width)) return wrapParts(parts, opening, width);
    return [opening.trimEnd(), ...wrapParts(parts, " ".repeat(nameWidth + 4), width)];
  });
}

/** A command is never broken, so that it can be copied. */
function adviceLines(indent: string, action: string, command: string, width: number): string[] {
  const oneLine = escapeControls(`${indent}${action}: ${command}`);
  return widthOf(oneLine) <= width ? [oneLine] : [`${indent}${action}:`, escapeControls(`${indent}  ${command}`)];
}

/** The first need of each topic is always among those shown. */
function shownNeeds(needs: readonly Need[]): Need[] {
  const shown = new Set(needs.filter((need, index) => need.topic !== needs[index - 1]?.topic));
  for (const need of needs) if (shown.size < NEEDS_SHOWN) shown.add(need);
  return needs.filter((need) => shown.has(need));
}

function needLines(needs: readonly Need[], { width, nameOf, restLines }: Screen): string[] {
  const shown = shownNeeds(needs);
  const indent = " ".repeat(Math.max(...shown.map(({ topic }) => `  ${topic}  `.length), 0));
  const lines = shown.flatMap(({ topic, problem, author, action, command, worktree }) => {
    const text = clip(problem, LONGEST_PROBLEM) + (author && isAgent(author) ? `, by ${nameOf(author)}` : "");
    const label = `  ${topic.replace(/^./, (letter) => letter.toUpperCase())}`.padEnd(indent.length);
    return [
      ...wrap(escapeControls(text), label, width),
      ...adviceLines(indent, action, commandIn(worktree, command), width),
    ];
  });
  return [...lines, ...restLines(needs.length - shown.length, "more item")];
}

/** Such as "14 blocked (transition, schema)", with the commonest rule first. */
function withRules(count: string, byRule: ReadonlyMap<string, number>): string {
  const rules = [...byRule].sort(([, one], [, other]) => other - one).map(([rule]) => showName(rule));
  return rules.length > 0 ? `${count} (${listed(rules, NAMED_IN_A_ROW)})` : count;
}

/** Such as "partly in worktree ../T4". Undefined for a session that worked only in the user's own worktree. */
function placeOfSession({ worktrees }: Session): string | undefined {
  const [other, ...moreOthers] = [...worktrees].filter(({ isOwn }) => !isOwn);
  if (!other) return undefined;
  if (moreOthers.length > 0) return `in ${counted(worktrees.size, "worktree")}`;
  return worktrees.size > 1 ? `partly${inWorktree(other)}` : inWorktree(other).trim();
}

function sessionFacts(session: Session): string[] {
  const { changes, forced, undone, blocked, wouldBlock, warnings, blocksByRule, warningsByRule } = session;
  const facts = [counted(changes, "change")];
  if (forced > 0) facts.push(`${forced} forced`);
  if (undone > 0) facts.push(`${undone} undone`);
  if (blocked > 0) facts.push(withRules(`${blocked} blocked`, blocksByRule));
  if (wouldBlock > 0) facts.push(withRules(`${wouldBlock} would be blocked`, blocksByRule));
  if (warnings > 0) facts.push(withRules(counted(warnings, "warning"), warningsByRule));
  const place = placeOfSession(session);
  return place ? [...facts, place] : facts;
}

/** Where not all sessions fit, those with the most blocked and forced calls are shown, and then the newest. */
function sessionLines(sessions: readonly Session[], { width, nameOf, restLines }: Screen): string[] {
  if (sessions.length === 0) return [];
  const troubleOf = ({ blocked, wouldBlock, forced }: Session): number => blocked + wouldBlock + forced;
  const ranked = sessions.toSorted((one, other) => troubleOf(other) - troubleOf(one) || other.end - one.end);
  const shown = ranked.slice(0, SESSIONS_SHOWN).sort((one, other) => one.start - other.start);
  const rows = shown.map((session) => ({
    name: nameOf(session),
    detail: timeSpan(session),
    facts: sessionFacts(session),
  }));
  const lines = [...tableLines(rows, width), ...restLines(sessions.length - shown.length, "more session")];
  if (shown.some(({ session, changes }) => session !== undefined && changes > 0))
    lines.push("  To see a session's changes: store-guard history --all --session <id>");
  return lines;
}

function netChangeText(record: NetChange): string {
  const from = statusIn(record.before);
  const to = statusIn(record.after);
  if (!record.after) return "deleted";
  if (!record.before) return to === undefined ? "created" : `created, now ${showName(to)}`;
  if (from !== undefined && to !== undefined && from !== to) return `${showName(from)} → ${showName(to)}`;
  // A nested field such as `summaries.plan` is named by its first part.
  const fields = new Set(changeJson(record).fields.map(({ field }) => field.replace(/[.[].*/s, "")));
  return clip(`changed ${listed([...fields], NAMED_IN_A_ROW)}`, LONGEST_FIELD_LIST);
}

/** Says how the user's own copy differs from what the record's last change left. It is empty where they agree. */
function ownCopyFacts({ before, after, statusHere, worktree }: NetChange): string[] {
  if (statusHere === statusIn(after)) return [];
  const isUnchanged = statusHere === statusIn(before);
  if (worktree.isOwn) {
    if (statusHere === undefined) return ["but it is now missing or unreadable"];
    return [`but it is now ${isUnchanged ? "back at " : ""}${showName(statusHere)}`];
  }
  const place = inWorktree(worktree).trim();
  if (statusHere === undefined) return [place, "but your worktree does not have it"];
  return [place, `but your worktree ${isUnchanged ? "still " : ""}has it as ${showName(statusHere)}`];
}

function recordFacts(record: NetChange, { nameOf }: Screen): string[] {
  const { authors, isEditedOutside, revisions } = record;
  const facts = authors.length > NAMED_IN_A_ROW ? [counted(authors.length, "session")] : authors.map(nameOf);
  if (isEditedOutside) facts.push("edited outside");
  if (revisions > 0) facts.push(counted(revisions, "revision"));
  return [...facts, ...ownCopyFacts(record)];
}

function recordLines(records: readonly NetChange[], screen: Screen): string[] {
  const shown = records.slice(0, RECORDS_SHOWN);
  const rows = shown.map((record) => ({
    name: subjectOfFile(record.file),
    detail: netChangeText(record),
    facts: recordFacts(record, screen),
  }));
  rows.sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
  return [...tableLines(rows, screen.width), ...screen.restLines(records.length - shown.length, "more record")];
}

function headline({ needs, sessions, records, warnings }: StatusReport, { since }: Period): string {
  const activity = `Since ${localTime(since)}: ${counted(sessions.length, "session")}, ${counted(records.length, "record")} changed.`;
  if (needs.length > 0)
    return `${activity} ${counted(needs.length, "item")} ${needs.length > 1 ? "need" : "needs"} you.`;
  return warnings.length > 0 ? `${activity} See the warnings below.` : `${activity} Nothing needs you.`;
}

/** The lines are escaped already, and may have colours. */
function statusLines(overview: StatusReport, period: Period, { paint, width }: Display): string[] {
  const { needs, sessions, records, notes } = overview;
  const sessionIds = [...overview.sessionIds, ...sessions.flatMap(({ session }) => session ?? [])];
  const wholeReport = escapeControls(shellLine(["store-guard", "status", ...period.sinceFlag, "--json"]));
  const screen: Screen = {
    width: width === Infinity ? PIPE_WIDTH : width,
    nameOf: ({ agent, session }) => authorName({ agent, session: session && shortId(session, sessionIds) }),
    restLines: (count, noun) => (count > 0 ? [`  and ${counted(count, noun)}; to see all: ${wholeReport}`] : []),
  };
  const section = (title: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? ["", paint("cyan", title), ...lines] : [];
  return [
    ...wrap(headline(overview, period), "", screen.width),
    ...section("Needs you", needLines(needs, screen)),
    ...section("Sessions", sessionLines(sessions, screen)),
    ...section("Records", recordLines(records, screen)),
    ...section(
      "Notes",
      notes.map((note) => `  ${escapeControls(note)}`),
    ),
  ];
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
    authors: record.authors.map(authorJson),
    editedOutside: record.isEditedOutside,
    worktree: record.worktree.history.worktree,
    time: timeJson(record.time),
  };
}

function statusJson({ needs, sessions, records, notes, warnings }: StatusReport, { since }: Period): object {
  return {
    since: timeJson(since),
    needs: needs.map(needJson),
    sessions: sessions.map(sessionJson),
    records: records.map(recordJson),
    notes,
    warnings,
  };
}
